//! What a number bounds: an argument, the length of one, or the calls of a period.

use super::condition::{Condition, Items};
use super::item::{Amount, Item, Zone};
use super::measure::Measure;
use super::mention::Precision;
use super::scan::{Role, Scan, Topic};
use super::{Miss, Outcome, units};
use crate::catalog::Kind;
use crate::lang::syntax::typed::{Comparison, Part, Unit};
use crate::value::Number;

/// A bound on the calls of a period.
#[derive(Debug, Clone)]
pub(super) struct Tally {
    /// `the number of calls`, or `the total of` an argument.
    pub(super) total_of: Option<String>,
    pub(super) comparison: Option<Comparison>,
    pub(super) number: Number,
    pub(super) in_currency: Option<Condition>,
    pub(super) item: Item,
}

/// The operator that compares two numbers so.
pub(super) fn verb(comparison: Comparison) -> Option<&'static str> {
    Some(match comparison {
        Comparison::Equal | Comparison::Different => "is",
        Comparison::Over | Comparison::Longer => "is over",
        Comparison::AtLeast => "is at least",
        Comparison::Under | Comparison::Shorter => "is under",
        Comparison::AtMost | Comparison::Within | Comparison::NoLonger => "is at most",
        Comparison::Between | Comparison::Outside => "is between",
        _ => return None,
    })
}

impl<'a> Scan<'a> {
    /// Whether the clause bounds the calls of a period, and not each call.
    pub(super) fn has_tally(&self) -> bool {
        let counts = |item: &Item| matches!(item.part, Part::Period | Part::Times | Part::Recent);
        let has_key = self.items.iter().any(|item| item.part == Part::Total)
            && self
                .items
                .iter()
                .any(|item| item.part == Part::Per || item.part == Part::By && item.says("por") || item.says("each"));
        matches!(self.role, Role::Restriction | Role::Grant) && (self.items.iter().any(counts) || has_key)
    }

    /// Whether the amount at hand is that bound, where the clause has others too.
    fn is_tally(&self) -> bool {
        let amounts: Vec<_> =
            (0..self.items.len()).filter(|at| matches!(self.items[*at].part, Part::Amount | Part::Times)).collect();
        let counts_calls = |at: &&usize| {
            let noun = self
                .items
                .get(**at + 1)
                .filter(|noun| noun.part == Part::Tool || noun.plain().is_some_and(|word| self.entry.is_called(word)));
            self.items[**at].part == Part::Times
                || noun.is_some() && self.items[**at].amount().is_some_and(|it| it.unit.is_none())
        };
        let period = self.items.iter().position(|item| matches!(item.part, Part::Period | Part::Recent));
        let nearest = period.and_then(|period| amounts.iter().min_by_key(|at| at.abs_diff(period)));
        let chosen = amounts.iter().find(counts_calls).or(nearest).or(amounts.first());
        let is_counted_by_key =
            self.items.iter().any(|item| matches!(item.part, Part::Per | Part::Same) || item.says("por"))
                && amounts.iter().any(|at| counts_calls(&at));
        (self.has_tally() || is_counted_by_key && self.role == Role::Restriction)
            && chosen.is_none_or(|at| *at == self.at)
    }

    pub(super) fn amount_of_one(&mut self, comparison: Comparison) -> Outcome<()> {
        self.bound(Some(comparison), &Amount { number: 1.into(), unit: None, may_be_decimal: false })
    }

    pub(super) fn amount(&mut self, comparison: Option<Comparison>) -> Outcome<()> {
        let item = &self.items[self.at];
        self.bound(comparison, item.amount().ok_or_else(|| Miss::unknown(item))?)
    }

    fn bound(&mut self, comparison: Option<Comparison>, amount: &Amount) -> Outcome<()> {
        let (item, is_tally) = (&self.items[self.at], self.is_tally());
        self.at += 1;
        let is_range = |joiner: &Item| {
            joiner.part == Part::To
                || joiner.word.text == "-"
                || joiner.part == Part::And && comparison == Some(Comparison::Between)
        };
        let end = self.rest().get(1).and_then(Item::amount).filter(|_| {
            is_range(&self.rest()[0]) && !is_tally && comparison.is_none_or(|it| verb(it) == Some("is between"))
        });
        self.at += 2 * usize::from(end.is_some());
        let unit = amount.unit.or(end.and_then(|end| end.unit));
        let mut comparison = end.map_or(comparison, |_| comparison.or(Some(Comparison::Between)));
        self.trailing(&mut comparison, item)?;
        if let (Some(Unit::Milliseconds(_)), Some(Part::Ahead)) = (unit, self.part(0)) {
            return self.ahead(item, comparison, amount);
        }
        let measure = self.measure(item, unit, comparison, is_tally)?;
        self.trailing(&mut comparison, item)?;
        let is_negated =
            self.subject.as_mut().filter(|it| it.is_tested).is_some_and(|it| std::mem::take(&mut it.is_negated));

        let number = |amount: &Amount| self.in_own_unit(amount, amount.unit.or(unit), &measure, item);
        let (first, last) = (number(amount)?, end.map(number).transpose()?);
        let in_currency = match (&measure, unit) {
            (Measure::Value(_), Some(unit)) => {
                units::in_currency(unit, self.entry, self.attempt.language).map_err(|cause| item.miss(cause))?
            }
            _ => None,
        };
        if is_tally {
            let total_of = match measure {
                Measure::Calls => None,
                Measure::Value(argument) => Some(argument.written.clone()),
                Measure::Length(_) => return Err(item.miss("the items of a list cannot be added up over calls")),
            };
            if is_negated || self.negative.is_some() || item.zone == Zone::Exception {
                return Err(item.miss("it is not clear whether this is a least or a most"));
            }
            self.found.is_telling |= total_of.is_some();
            self.found.tally = Some(Tally { total_of, comparison, number: first, in_currency, item: item.clone() });
            self.preposition = None;
            return Ok(());
        }
        let (subject, items, path) = match &measure {
            Measure::Calls => {
                return Err(item.miss("a number of calls needs a period, such as `per session` or `per day`"));
            }
            Measure::Value(argument) => {
                (argument.written.clone(), if argument.is_many { Items::Strict } else { Items::None }, &argument.path)
            }
            Measure::Length(lists) => {
                let lengths: Vec<_> = lists.iter().map(|list| format!("the length of {}", list.written)).collect();
                (lengths.join(" plus "), Items::None, &lists[0].path)
            }
        };
        let is_again = self.found.tests.last().is_some_and(|last| last.topic == Topic::Argument(path.clone()));
        let is_said = !is_again
            && (self.preposition.is_some_and(|it| matches!(it.part, Part::To | Part::Of | Part::Word))
                || self.subject.as_ref().is_some_and(|it| it.is_tested));
        let comparison = comparison
            .or((self.attempt.traits.get().is_cap && item.zone == Zone::Required).then_some(Comparison::AtMost));
        let comparison = comparison
            .or(is_said.then_some(Comparison::Equal))
            .ok_or_else(|| item.miss("no word says whether this is a least or a most"))?;
        let verb = verb(comparison)
            .filter(|verb| (*verb == "is between") == last.is_some())
            .ok_or_else(|| item.miss("a number cannot be tested so"))?;
        let operand = last.map_or(first.to_string(), |last| format!("{first} and {last}"));
        let test = Condition::test(subject, verb, [operand]).over(items);
        let test = test.negated_if(matches!(comparison, Comparison::Different | Comparison::Outside) != is_negated);
        // A call in another currency may be over the bound or under it, so it gets no benefit of the doubt.
        let test = in_currency.map_or(test.clone(), |is_in| {
            let stops = Condition::Any(vec![test.clone(), Condition::Not(Box::new(is_in.clone()))]);
            Condition::sided(stops, Condition::All(vec![test, is_in]))
        });
        self.add(test, item, Topic::Argument(path.clone()))
    }

    /// Reads an `or more`, or the `up` of `from 50 up`.
    fn trailing(&mut self, comparison: &mut Option<Comparison>, item: &Item) -> Outcome<()> {
        let is_last = self.rest().get(1).is_none_or(|next| next.amount().is_none());
        let trailing = match self.rest().first() {
            Some(Item { part: Part::Trailing(trailing), .. }) => *trailing,
            Some(Item { part: Part::Compare(trailing @ (Comparison::AtMost | Comparison::AtLeast)), .. })
                if is_last && comparison.is_none() =>
            {
                *trailing
            }
            Some(next) if next.word.folded == "up" && self.preposition.is_some_and(|it| it.part == Part::From) => {
                Comparison::AtLeast
            }
            _ => return Ok(()),
        };
        self.at += 1;
        match comparison.replace(trailing) {
            Some(first) if first != trailing && first != Comparison::Equal => {
                Err(item.miss("this number has two comparisons"))
            }
            _ => Ok(()),
        }
    }

    /// `more than 30 days ahead`.
    fn ahead(&mut self, item: &Item, comparison: Option<Comparison>, amount: &Amount) -> Outcome<()> {
        let (Some(Unit::Milliseconds(length)), Some(count)) = (amount.unit, amount.number.as_i64()) else {
            return Err(Miss::unknown(item));
        };
        self.at += 1;
        let date = self.date_argument(item)?;
        let seconds = i128::from(count) * i128::from(length / 1_000);
        let is_far = Condition::test(&date.written, "is at least", [format!("{seconds} seconds from now")]);
        let is_near = match comparison {
            Some(Comparison::AtLeast | Comparison::Over) => false,
            Some(Comparison::AtMost | Comparison::Under | Comparison::Within) => true,
            _ => return Err(item.miss("no word says whether this is a least or a most")),
        };
        self.add(is_far.negated_if(is_near), item, Topic::Argument(date.path.clone()))
    }

    fn in_own_unit(&self, amount: &Amount, unit: Option<Unit>, measure: &Measure<'_>, item: &Item) -> Outcome<Number> {
        let Measure::Value(argument) = measure else { return Ok(amount.number.clone()) };
        if amount.may_be_decimal && argument.kind != Kind::Integer && !argument.is_money() {
            return Err(item
                .miss("in Spanish this could be thousands or decimals; write it with no mark, or with two decimals"));
        }
        let is_named = self.subject.as_ref().is_some_and(|it| it.is_tested && it.mention.precision == Precision::Exact);
        match unit {
            Some(Unit::Money(_)) if is_named && argument.path == "cents" => Err(item.miss(
                "this amount has a currency sign or unit, and `cents` names another; write the bare number of cents",
            )),
            Some(unit) => units::converted(&amount.number, unit, argument).map_err(|cause| item.miss(cause)),
            None if argument.unit == Some(Unit::Cents) && !is_named && amount.number != 0.into() => Err(item.miss(
                format!("`{}` counts cents, so this number could be either; write its unit, as in `$5`", argument.path),
            )),
            None => Ok(amount.number.clone()),
        }
    }
}
