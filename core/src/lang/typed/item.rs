//! A sentence as a row of items: each is a phrase of the grammar, a tool's name or some other word.

use std::rc::Rc;

use super::lexicon::{Class, lists};
use super::synonyms::{ABBREVIATIONS, COMPOUNDS};
use super::vocabulary::Presence;
use super::word::{Shape, Word};
use super::{Attempt, Miss, Outcome, clock};
use crate::lang::syntax::typed::{Part, Phrases, Unit, leaves};
use crate::lang::syntax::{Form, Language, Span, Token, TokenKind};
use crate::value::Number;

/// Words that keep their place in the grammar, though a name in the catalog has them too.
const GRAMMAR_WORDS: &str = "a an the to from in on at of for by with as is are be has have if or and not no any all \
    per it my me can may must only than up out you this that never one same between el la los las un una de del al \
    en con para por si y o es se que solo sin mas";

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
        let is_frame = matches!(self.part, Agent | May | Allow | Only | The | Any | And | Or | Comma | To | Is);
        !(is_frame || self.names_tool() || self.word.is(Class::Using) || self.word.is(Class::Tool))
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
                self.splits_a_phrase.set(
                    self.splits_a_phrase.get()
                        || phrase.is_some_and(|it| {
                            if it.form == Form::Part(Part::Roles) {
                                items.iter().all(|item| matches!(item.part, Part::Only | Part::Allow))
                            } else {
                                it.tokens.len() > 1
                                    && !(it.tokens.end == name + 1
                                        && it.tokens.end < end
                                        && self.vocabulary.has_argument(words[name].text))
                            }
                        }),
                );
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
                    items.last_mut().into_iter().for_each(|item| {
                        item.is_grammar = is_grammar && leaves::role(&item.word.text, self.language).is_none()
                    });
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
            own.len() <= words.len()
                && own.iter().zip(words).all(|(own, token)| word(token).likeness(own) == super::word::Likeness::Same)
        });
        let common = || {
            let starts = |(phrase, _): &&(&str, &str)| {
                phrase.split(' ').enumerate().all(|(at, word)| words.get(at).is_some_and(|token| token.folded == word))
            };
            COMPOUNDS
                .iter()
                .chain(&ABBREVIATIONS)
                .find(starts)
                .map(|(phrase, meant)| (phrase.split(' ').count(), *meant))
        };
        own.map(|(own, meant)| (own.len(), meant.as_str())).or_else(common)
    }

    fn word_item(&self, text: &str, span: Span, is_quoted: bool, is_first: bool) -> Item {
        // The capital that starts a sentence makes no name of a word.
        let small = (is_first && !is_quoted && Word::is_capitalised(text)).then(|| text.to_lowercase());
        let (word, presence) = self.vocabulary.word(small.as_deref().unwrap_or(text), self.language);
        let is_name = is_quoted || word.shape != Shape::Plain && !text.chars().all(char::is_uppercase);
        let tools = if is_name && !text.starts_with("*.") { self.vocabulary.named(text) } else { Vec::new() };
        let (part, content) =
            if tools.is_empty() { (Part::Word, Content::None) } else { (Part::Tool, Content::Tools(tools)) };
        Item {
            part,
            span,
            word,
            presence,
            is_quoted,
            is_grammar: false,
            follows_verb: false,
            content,
            zone: Zone::Scope,
        }
    }

    fn add_word(&self, token: &Token<'_>, is_first: bool, items: &mut Vec<Item>) -> Outcome<()> {
        if let TokenKind::Bad(cause) = &token.kind {
            return Err(Miss::new(token.span.clone(), cause));
        }
        // The `s` of `no borres` makes no plural.
        let is_command = self.language == Language::Spanish
            && items.last().is_some_and(|last| {
                last.word.is_among("no nunca jamas ni") || last.says("motivo concepto circunstancia")
            });
        let verb = token
            .text
            .strip_suffix('s')
            .filter(|verb| is_command && verb.ends_with(['a', 'e']) && token.kind == TokenKind::Word);
        let is_verb = |verb: &&str| {
            [Class::Verb, Class::Making].iter().any(|class| self.vocabulary.word(verb, self.language).0.is(*class))
        };
        let item = |text: &str| self.word_item(text, token.span.clone(), token.kind == TokenKind::Quoted, is_first);
        let whole = item(verb.filter(is_verb).unwrap_or(token.text));
        // `force-push` is two words of the catalog, and `kube-system` is one value.
        let is_compound = whole.plain().is_some() && token.text.contains(['-', '.']);
        let pieces: Vec<_> = token.text.split(['-', '.']).filter(|_| is_compound).map(item).collect();
        let is_known = |piece: &Item| piece.word.shape == Shape::Plain && piece.presence != Presence::Nowhere;
        // `refund.amount` is a tool and its argument.
        let qualified = token.text.rsplit_once('.').map(|(tool, argument)| (self.vocabulary.named(tool), argument));
        if let Some((tools, argument)) = qualified.filter(|(tools, argument)| {
            whole.part == Part::Word
                && matches!(tools[..], [only] if self.vocabulary.tools[only].has_any(|it| it.path == *argument))
        }) {
            items.extend([whole.implied(Part::Tool, Content::Tools(tools)), item(argument)]);
            return Ok(());
        }
        let initials = (whole.plain().is_some() && whole.presence != Presence::InTools)
            .then(|| self.vocabulary.spelt_out(token.text))
            .flatten();
        if let Some(words) = initials.filter(|_| whole.presence == Presence::Nowhere || self.choose(2) == 0) {
            items.extend(words.iter().map(|word| item(word)));
        } else if is_compound && pieces.iter().all(is_known) && self.choose(2) == 1 {
            items.extend(pieces);
        } else {
            items.push(whole);
        }
        Ok(())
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
            Part::Never
                if is_in_clause && (items[at].says("does doesn't") || items[at].says("do don't dont") && is_test) =>
            {
                Part::Not
            }
            Part::Not if at == 0 && items[at].says("neither") => Part::No,
            Part::Which
                if items[at].says("that")
                    && matches!(before, Some(Part::For | Part::In | Part::Of | Part::To | Part::With)) =>
            {
                Part::Same
            }
            part => part,
        };
    }
}
