//! A sentence as a row of items: each is a phrase of the grammar, a tool's name or some other word.

use std::rc::Rc;

use super::condition::listed;
use super::lexicon::{ABBREVIATIONS, COMPOUNDS, Class, lists};
use super::vocabulary::{Presence, written};
use super::word::{Shape, Word};
use super::{Attempt, Miss, Outcome, clock};
use crate::lang::syntax::typed::{Part, Phrases, Unit, leaves};
use crate::lang::syntax::{Form, Language, Node, Span, Token, TokenKind, fold, numerals};
use crate::value::Number;

/// Words that keep their place in the grammar, though a name in the catalog has them too.
const GRAMMAR_WORDS: &str = "a an the to from in on at of for by with as is are be has have if or and not no any all per \
    it my me can may must only than up out you this that never one same between \
    el la los las un una de del al en con para por si y o es se que solo sin mas";

#[derive(Debug, Clone)]
pub(super) struct Item {
    pub(super) part: Part,
    pub(super) span: Span,
    /// For a phrase of several words, all of them.
    pub(super) word: Rc<Word>,
    pub(super) presence: Presence,
    pub(super) is_quoted: bool,
    /// Whether it is a word of the grammar that is taken for a name, which it must then fit closely.
    pub(super) is_grammar: bool,
    /// Whether `must`, `may not` or the like stood just before it.
    pub(super) follows_verb: bool,
    pub(super) content: Content,
    pub(super) zone: Zone,
}

/// What the slots of a phrase held.
#[derive(Debug, Clone)]
pub(super) enum Content {
    None,
    /// Words of the fixed grammar: a period, the people who approve, a time zone.
    Text(String),
    Names(Vec<String>),
    Amount(Amount),
    Tools(Vec<usize>),
    Clock(clock::Test),
}

#[derive(Debug, Clone)]
pub(super) struct Amount {
    pub(super) number: Number,
    pub(super) unit: Option<Unit>,
    /// Whether it is written as `1.000`, which in Spanish is a thousand only where decimals make no sense.
    pub(super) may_be_decimal: bool,
}

/// What a test does for its sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Zone {
    /// It says which calls the sentence is about.
    Scope,
    /// Those calls must meet it.
    Required,
    /// Calls that meet it are spared.
    Exception,
}

impl Item {
    pub(super) fn text(&self) -> &str {
        if let Content::Text(text) = &self.content { text } else { "" }
    }

    pub(super) fn names(&self) -> &[String] {
        if let Content::Names(names) = &self.content { names } else { &[] }
    }

    pub(super) fn amount(&self) -> Option<&Amount> {
        if let Content::Amount(amount) = &self.content { Some(amount) } else { None }
    }

    pub(super) fn tools(&self) -> &[usize] {
        if let Content::Tools(tools) = &self.content { tools } else { &[] }
    }

    /// A word of the language, as against a value that is spelt out.
    pub(super) fn plain(&self) -> Option<&Word> {
        (self.part == Part::Word && !self.is_quoted).then_some(&*self.word)
    }

    /// Whether it could be naming a tool.
    pub(super) fn names_tool(&self) -> bool {
        matches!(self.part, Part::Tool | Part::ReadOnlyTools | Part::WritingTools)
            || self.plain().is_some() && self.presence == Presence::InTools
    }

    /// Whether it is part of a test, and so shows that an `only` is not about the choice of tools.
    pub(super) fn is_in_test(&self) -> bool {
        use Part::*;
        !(self.names_tool() || self.word.is(Class::Using) || self.word.is(Class::Tool))
            && !matches!(self.part, Agent | May | Allow | Only | The | Any | And | Or | Comma | To | Is)
    }

    pub(super) fn says(&self, list: &str) -> bool {
        self.word.folded.split(' ').any(|word| lists(list, word))
    }

    /// An item that stands where this one does, for words that a phrase implies.
    pub(super) fn implied(&self, part: Part, content: Content) -> Self {
        Self { part, content, ..self.clone() }
    }

    pub(super) fn miss(&self, cause: impl Into<String>) -> Miss {
        Miss::new(self.span.clone(), cause)
    }
}

impl Attempt<'_> {
    /// The items of a sentence. Where a word is in a phrase and in the catalog too, that is a choice.
    pub(super) fn items(&self, words: &[Token<'_>], phrases: &mut Phrases<'_>) -> Outcome<Vec<Item>> {
        let (mut items, mut at, end) = (Vec::new(), 0, words.len() - 2);
        while at < end {
            let next = &words[at..end];
            let is_value = next[0].kind == TokenKind::Quoted;
            if let Some((length, meant)) = self.own_word(next).filter(|_| !is_value) {
                let span = next[0].span.start..next[length - 1].span.end;
                items.extend(meant.split(' ').map(|word| self.word_item(word, span.clone(), false, false)));
                if let Some((item, role)) = items.last_mut().zip(leaves::role(meant, Language::English))
                    && item.presence == Presence::Nowhere
                {
                    *item = item.implied(Part::Roles, Content::Names(vec![role.to_owned()]));
                }
                at += length;
                continue;
            }
            let (mut phrase, mut is_grammar) = (phrases.longest(at, end), false);
            let is_name = |at: &usize| {
                let word = &words[*at];
                let is_open = word.folded.starts_with(char::is_alphabetic) && !lists(GRAMMAR_WORDS, &word.folded);
                is_open && self.vocabulary.word(word.text, self.language).1 != Presence::Nowhere
            };
            if let Some(name) = phrase.as_ref().and_then(|phrase| phrase.tokens.clone().find(is_name))
                && self.choose(2) == 1
            {
                self.splits_a_phrase.set(self.splits_a_phrase.get() || phrase.is_some_and(|it| if it.form == Form::Part(Part::Roles) { items.iter().all(|item| matches!(item.part, Part::Only | Part::Allow)) } else { it.tokens.len() > 1 && !(it.tokens.end == name + 1 && it.tokens.end < end && self.vocabulary.has_argument(words[name].text)) }));
                phrase = phrases.longest(at, name);
                is_grammar = name == at;
            }
            match phrase {
                Some(phrase) => {
                    self.add_phrase(&phrase, words, &mut items)?;
                    at = phrase.tokens.end;
                }
                None => {
                    self.add_word(&words[at], at == 0, &mut items)?;
                    items.last_mut().into_iter().for_each(|item| item.is_grammar = is_grammar && leaves::role(&item.word.text, self.language).is_none());
                    at += 1;
                }
            }
        }
        settle_by_neighbours(&mut items);
        Ok(items)
    }

    /// How many words at the start are one of the author's own or a common compound, and what they stand for.
    fn own_word(&self, words: &[Token<'_>]) -> Option<(usize, &str)> {
        let word = |token: &Token<'_>| self.vocabulary.word(token.text, self.language).0;
        let own = self.synonyms.iter().find(|(own, _)| {
            own.len() <= words.len() && own.iter().zip(words).all(|(own, token)| word(token).likeness(own) == super::word::Likeness::Same)
        });
        let common = || {
            let starts = |(phrase, _): &&(&str, &str)| {
                phrase.split(' ').enumerate().all(|(at, word)| words.get(at).is_some_and(|token| token.folded == word))
            };
            COMPOUNDS.iter().chain(&ABBREVIATIONS).find(starts).map(|(phrase, meant)| (phrase.split(' ').count(), *meant))
        };
        own.map(|(own, meant)| (own.len(), meant.as_str())).or_else(common)
    }

    fn word_item(&self, text: &str, span: Span, is_quoted: bool, is_first: bool) -> Item {
        // The capital that starts a sentence makes no name of a word.
        let small = (is_first && !is_quoted && Word::is_capitalised(text)).then(|| text.to_lowercase());
        let (word, presence) = self.vocabulary.word(small.as_deref().unwrap_or(text), self.language);
        let is_name = is_quoted || word.shape != Shape::Plain && !text.chars().all(char::is_uppercase);
        let tools = if is_name && !text.starts_with("*.") { self.vocabulary.named(text) } else { Vec::new() };
        let (part, content) = if tools.is_empty() { (Part::Word, Content::None) } else { (Part::Tool, Content::Tools(tools)) };
        Item { part, span, word, presence, is_quoted, is_grammar: false, follows_verb: false, content, zone: Zone::Scope }
    }

    fn add_word(&self, token: &Token<'_>, is_first: bool, items: &mut Vec<Item>) -> Outcome<()> {
        if let TokenKind::Bad(cause) = &token.kind {
            return Err(Miss::new(token.span.clone(), cause));
        }
        // The `s` of `no borres` makes no plural.
        let is_command = self.language == Language::Spanish && items.last().is_some_and(|last| last.word.is_among("no nunca jamas ni") || last.says("motivo concepto circunstancia"));
        let verb = token.text.strip_suffix('s').filter(|verb| is_command && verb.ends_with(['a', 'e']) && token.kind == TokenKind::Word);
        let is_verb = |verb: &&str| [Class::Verb, Class::Making].iter().any(|class| self.vocabulary.word(verb, self.language).0.is(*class));
        let item = |text: &str| self.word_item(text, token.span.clone(), token.kind == TokenKind::Quoted, is_first);
        let whole = item(verb.filter(is_verb).unwrap_or(token.text));
        // `force-push` is two words of the catalog, and `kube-system` is one value.
        let is_compound = whole.plain().is_some() && token.text.contains(['-', '.']);
        let pieces: Vec<_> = token.text.split(['-', '.']).filter(|_| is_compound).map(item).collect();
        let is_known = |piece: &Item| piece.word.shape == Shape::Plain && piece.presence != Presence::Nowhere;
        // `refund.amount` is a tool and its argument.
        let qualified = token.text.rsplit_once('.').map(|(tool, argument)| (self.vocabulary.named(tool), argument));
        if let Some((tools, argument)) = qualified.filter(|(tools, argument)| whole.part == Part::Word && matches!(tools[..], [only] if self.vocabulary.tools[only].has_any(|it| it.path == *argument))) {
            items.extend([whole.implied(Part::Tool, Content::Tools(tools)), item(argument)]);
            return Ok(());
        }
        let initials = (whole.plain().is_some() && whole.presence != Presence::InTools).then(|| self.vocabulary.spelt_out(token.text)).flatten();
        if let Some(words) = initials.filter(|_| whole.presence == Presence::Nowhere || self.choose(2) == 0) {
            items.extend(words.iter().map(|word| item(word)));
        } else if is_compound && pieces.iter().all(is_known) && self.choose(2) == 1 {
            items.extend(pieces);
        } else {
            items.push(whole);
        }
        Ok(())
    }

    fn add_phrase(&self, phrase: &Node, words: &[Token<'_>], items: &mut Vec<Item>) -> Outcome<()> {
        let Form::Part(part) = phrase.form else { return Ok(()) };
        let own = &words[phrase.tokens.clone()];
        let text: Vec<_> = own.iter().map(|word| if word.folded.is_empty() { word.text } else { &word.folded }).collect();
        let (word, _) = self.vocabulary.word(&text.join(" "), self.language);
        let span = own[0].span.start..own[own.len() - 1].span.end;
        let item = Item { part, span, word, presence: Presence::Nowhere, is_quoted: false, is_grammar: false, follows_verb: false, content: Content::None, zone: Zone::Scope };
        let once = Amount { number: 1.into(), unit: None, may_be_decimal: false };
        let content = match part {
            Part::Filler => return Ok(()),
            Part::Ask | Part::WithApproval | Part::WithoutApproval => Content::Text(self.approvers(phrase, &item)?),
            Part::Roles | Part::OtherRoles | Part::HasRole | Part::LacksRole => Content::Names(self.roles(phrase, &item)?),
            Part::NamedAgent => Content::Text(phrase.child(0).text.clone()),
            // In `longer than an hour`, the last words are a length.
            Part::Period if item.says("a an") && own.len() == 2 && items.last().is_some_and(|last| matches!(last.part, Part::Compare(_))) => {
                items.push(item.implied(Part::Amount, Content::Amount(Amount { unit: units(phrase).pop(), ..once })));
                return Ok(());
            }
            // In `3 posts in 24 hours`, the second number is a period.
            Part::Amount if matches!(units(phrase)[..], [Unit::Milliseconds(_)]) && items.last().is_some_and(|it| it.says("in within en")) && items.iter().any(|it| it.amount().is_some()) => {
                items.pop();
                items.push(item.implied(Part::Period, Content::Text(format!("per {}", self.length(phrase, &item)?))));
                return Ok(());
            }
            Part::Amount | Part::Times => Content::Amount(self.amount(phrase, &item)?),
            Part::Period => Content::Text(match find(phrase, Part::Ever).is_empty() {
                true => format!("per {}", self.length(phrase, &item)?),
                false => "ever".to_owned(),
            }),
            Part::Recent => Content::Text(self.length(phrase, &item)?),
            Part::Zone => Content::Text(phrase.child(0).text.clone()),
            Part::Clock(comparison) => Content::Clock(clock::Test::new(comparison, phrase).map_err(|cause| item.miss(cause))?),
            Part::Mandatory | Part::KeepOut => {
                let parts = if part == Part::KeepOut { [Part::Never, Part::Anything] } else { [Part::Must, Part::Present(true)] };
                items.extend(parts.map(|part| item.implied(part, Content::None)));
                return Ok(());
            }
            Part::After if item.says("once vez") && !item.says("que") && items.last().is_some_and(|last| matches!(last.part, Part::Compare(_))) => {
                items.push(item.implied(Part::Times, Content::Amount(once)));
                return Ok(());
            }
            Part::Gap => {
                items.push(item.implied(Part::LimitedTo, Content::None));
                items.push(item.implied(Part::Times, Content::Amount(once)));
                items.push(item.implied(Part::Period, Content::Text(format!("per {}", self.length(phrase, &item)?))));
                return Ok(());
            }
            _ => Content::None,
        };
        items.push(Item { content, ..item });
        Ok(())
    }

    fn roles(&self, phrase: &Node, item: &Item) -> Outcome<Vec<String>> {
        let is_spelt_out = item.says("role roles rol perfil");
        if item.says("and y e") && (is_spelt_out || item.says("or o u") || item.part != Part::Roles && item.part != Part::OtherRoles) {
            return Err(item.miss("this could mean either role, or both; join them with `or`"));
        }
        let name = |role: &Node| {
            let leaf = role.child(0);
            let noun = leaves::role(&leaf.text, self.language).filter(|_| !is_spelt_out);
            let is_vague = leaf.form == Form::Word && self.vocabulary.word(&leaf.text, self.language).0.is_vague();
            noun.map(str::to_owned).or((!is_vague).then(|| leaf.text.clone())).ok_or_else(|| item.miss("this names no role"))
        };
        let names = |role: &Node| match &role.children[..] {
            // Nothing says how the two words are joined in the role's name.
            [rank, noun] => {
                let noun = leaves::role(&noun.text, self.language).unwrap_or_default();
                Ok(["_", "-", " "].map(|joiner| format!("{}{joiner}{noun}", fold(&rank.text))).into())
            }
            _ => name(role).map(|name| vec![name]),
        };
        Ok(find(phrase, Part::Role).into_iter().map(names).collect::<Outcome<Vec<_>>>()?.concat())
    }

    /// What follows `approval` in the fixed grammar.
    fn approvers(&self, phrase: &Node, item: &Item) -> Outcome<String> {
        let roles: Vec<_> = self.roles(phrase, item)?.iter().map(|role| written(role)).collect();
        let people = find(phrase, Part::People).first().map(|people| self.number(&people.child(0).text, item)).transpose()?;
        Ok(match (people, listed(&roles, "or")) {
            (Some((people, _)), roles) if roles.is_empty() => format!(" from {people} people"),
            (Some((people, _)), roles) => format!(" from {people} people with role {roles}"),
            (None, roles) if !roles.is_empty() => format!(" from role {roles}"),
            (None, _) if find(phrase, Part::SomeoneElse).is_empty() => String::new(),
            (None, _) => " from someone else".to_owned(),
        })
    }

    /// A number, and whether it may have been meant as a decimal.
    fn number(&self, text: &str, item: &Item) -> Outcome<(Number, bool)> {
        let digits = leaves::figure(&fold(text), self.language).unwrap_or(text);
        let read = |digits: &str| numerals::read(digits, self.language, false);
        let is_grouped = self.language == Language::Spanish && digits.rfind(['.', ',']).is_some_and(|at| at + 4 == digits.len());
        if self.language == Language::English && digits.split_once('.').is_some_and(|(whole, rest)| whole != "0" && rest.len() == 3 && rest.ends_with('0')) {
            return Err(item.miss("this could be thousands or decimals; write it with no mark, or with fewer decimals"));
        }
        match read(digits) {
            Err(_) if is_grouped => read(&digits.replace(['.', ','], "")).map(|number| (number, true)),
            number => number.map(|number| (number, false)),
        }
        .map_err(|cause| item.miss(cause.message))
    }

    fn amount(&self, phrase: &Node, item: &Item) -> Outcome<Amount> {
        let digits = find(phrase, Part::Number).first().map_or(phrase.child(0), |number| number.child(0)).text.clone();
        let (mut number, may_be_decimal) = self.number(&digits, item)?;
        let mut unit = None;
        for found in units(phrase) {
            match (found, unit) {
                (Unit::Scale(scale), _) => number = number.times(&i64::try_from(scale).unwrap_or_default().into()),
                (_, None | Some(Unit::Money("$"))) => unit = Some(found),
                _ => return Err(item.miss("this amount has two units")),
            }
        }
        Ok(Amount { number, unit, may_be_decimal })
    }

    /// A session or a length of time, as the fixed grammar writes it.
    fn length(&self, phrase: &Node, item: &Item) -> Outcome<String> {
        let name = match units(phrase).first() {
            None => return Ok("session".to_owned()),
            Some(Unit::Milliseconds(1_000)) => "second",
            Some(Unit::Milliseconds(60_000)) => "minute",
            Some(Unit::Milliseconds(3_600_000)) => "hour",
            Some(Unit::Milliseconds(86_400_000)) => "day",
            Some(Unit::Milliseconds(604_800_000)) => "week",
            Some(_) => return Err(item.miss("a period is at least a second long")),
        };
        match find(phrase, Part::Number).first() {
            Some(number) => Ok(format!("{} {name}s", self.number(&number.child(0).text, item)?.0)),
            None => Ok(name.to_owned()),
        }
    }
}

/// Tells the `does not` of a test from that of a prohibition, and the `that` of `for that zone` from that of a clause.
fn settle_by_neighbours(items: &mut [Item]) {
    for at in 0..items.len() {
        let clause = items[..at].iter().rev().take_while(|item| item.part != Part::Comma);
        let is_in_clause = clause.clone().any(|item| matches!(item.part, Part::If | Part::Unless | Part::Which));
        let (before, next) = (clause.map(|item| item.part).next(), items.get(at + 1).map(|item| item.part));
        let is_test = before == Some(Part::Which) || matches!(next, Some(Part::Compare(_) | Part::Has));
        items[at].part = match items[at].part {
            Part::Never if is_in_clause && (items[at].says("does doesn't") || items[at].says("do don't dont") && is_test) => Part::Not,
            Part::Not if at == 0 && items[at].says("neither") => Part::No,
            Part::Which if items[at].says("that") && matches!(before, Some(Part::For | Part::In | Part::Of | Part::To | Part::With)) => Part::Same,
            part => part,
        };
    }
}

/// The nodes of one part in a phrase, in the order of their words.
pub(super) fn find(phrase: &Node, part: Part) -> Vec<&Node> {
    let mut found = Vec::new();
    phrase.find(Form::Part(part), &mut found);
    found
}

/// All the parts in a phrase, in the order of their words.
pub(super) fn inner_parts(phrase: &Node) -> Vec<(Part, &Node)> {
    let own = if let Form::Part(part) = phrase.form { Some((part, phrase)) } else { None };
    own.into_iter().chain(phrase.children.iter().flat_map(inner_parts)).collect()
}

fn units(phrase: &Node) -> Vec<Unit> {
    inner_parts(phrase).into_iter().filter_map(|(part, _)| if let Part::Unit(unit) = part { Some(unit) } else { None }).collect()
}
