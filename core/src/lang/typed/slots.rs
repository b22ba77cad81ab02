//! What the slots of a phrase hold: numbers, units, periods, roles and approvers.

use super::condition::listed;
use super::item::{Amount, Content, Item, Zone};
use super::vocabulary::{Presence, written};
use super::{Attempt, Outcome, clock};
use crate::lang::syntax::typed::{Part, Unit, leaves};
use crate::lang::syntax::{Form, Language, Node, Token, fold, numerals};
use crate::value::Number;

impl Attempt<'_> {
    pub(super) fn add_phrase(&self, phrase: &Node, words: &[Token<'_>], items: &mut Vec<Item>) -> Outcome<()> {
        let Form::Part(part) = phrase.form else { return Ok(()) };
        let own = &words[phrase.tokens.clone()];
        let text: Vec<_> =
            own.iter().map(|word| if word.folded.is_empty() { word.text } else { &word.folded }).collect();
        let (word, _) = self.vocabulary.word(&text.join(" "), self.language);
        let span = own[0].span.start..own[own.len() - 1].span.end;
        let item = Item {
            part,
            span,
            word,
            presence: Presence::Nowhere,
            is_quoted: false,
            is_grammar: false,
            follows_verb: false,
            content: Content::None,
            zone: Zone::Scope,
        };
        let once = Amount { number: 1.into(), unit: None, may_be_decimal: false };
        let content = match part {
            Part::Filler => return Ok(()),
            Part::Ask | Part::WithApproval | Part::WithoutApproval => Content::Text(self.approvers(phrase, &item)?),
            Part::Roles | Part::OtherRoles | Part::HasRole | Part::LacksRole => {
                Content::Names(self.roles(phrase, &item)?)
            }
            Part::NamedAgent => Content::Text(phrase.child(0).text.clone()),
            // In `longer than an hour`, the last words are a length.
            Part::Period
                if item.says("a an")
                    && own.len() == 2
                    && items.last().is_some_and(|last| matches!(last.part, Part::Compare(_))) =>
            {
                items.push(item.implied(Part::Amount, Content::Amount(Amount { unit: units(phrase).pop(), ..once })));
                return Ok(());
            }
            // In `3 posts in 24 hours`, the second number is a period.
            Part::Amount
                if matches!(units(phrase)[..], [Unit::Milliseconds(_)])
                    && items.last().is_some_and(|it| it.says("in within en"))
                    && items.iter().any(|it| it.amount().is_some()) =>
            {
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
            Part::Clock(comparison) => {
                Content::Clock(clock::Test::new(comparison, phrase).map_err(|cause| item.miss(cause))?)
            }
            Part::Mandatory | Part::KeepOut => {
                let parts = if part == Part::KeepOut {
                    [Part::Never, Part::Anything]
                } else {
                    [Part::Must, Part::Present(true)]
                };
                items.extend(parts.map(|part| item.implied(part, Content::None)));
                return Ok(());
            }
            Part::After
                if item.says("once vez")
                    && !item.says("que")
                    && items.last().is_some_and(|last| matches!(last.part, Part::Compare(_))) =>
            {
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
        if item.says("and y e")
            && (is_spelt_out || item.says("or o u") || item.part != Part::Roles && item.part != Part::OtherRoles)
        {
            return Err(item.miss("this could mean either role, or both; join them with `or`"));
        }
        let name = |role: &Node| {
            let leaf = role.child(0);
            let noun = leaves::role(&leaf.text, self.language).filter(|_| !is_spelt_out);
            let is_vague = leaf.form == Form::Word && self.vocabulary.word(&leaf.text, self.language).0.is_vague();
            noun.map(str::to_owned)
                .or((!is_vague).then(|| leaf.text.clone()))
                .ok_or_else(|| item.miss("this names no role"))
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
        let people =
            find(phrase, Part::People).first().map(|people| self.number(&people.child(0).text, item)).transpose()?;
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
        let is_grouped =
            self.language == Language::Spanish && digits.rfind(['.', ',']).is_some_and(|at| at + 4 == digits.len());
        if self.language == Language::English
            && digits
                .split_once('.')
                .is_some_and(|(whole, rest)| whole != "0" && rest.len() == 3 && rest.ends_with('0'))
        {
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
    inner_parts(phrase)
        .into_iter()
        .filter_map(|(part, _)| if let Part::Unit(unit) = part { Some(unit) } else { None })
        .collect()
}
