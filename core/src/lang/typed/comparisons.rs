//! Tests that spell out no value: of a flag, of two arguments, of the caller's id and of the clock.

use super::condition::Condition;
use super::item::{Content, Item};
use super::lexicon::Class;
use super::mention::{self, Mention, Precision};
use super::scan::{Scan, Topic};
use super::subject::{Subject, is_present};
use super::vocabulary::Parameter;
use super::{Miss, Outcome};
use crate::catalog::{Category, Kind};
use crate::lang::syntax::typed::{Comparison, Part};

impl<'a> Scan<'a> {
    /// A test that takes no value, such as `is true` or `are the same`.
    pub(super) fn predicate(&mut self, item: &Item) -> Outcome<()> {
        let is_opposite = self.subject.as_ref().is_some_and(|subject| subject.mention.is_opposite);
        let (argument, condition) = match item.part {
            Part::Truth(is_true) => {
                let (flag, is_negated) = self.tested(item, |it| it.kind == Kind::Bool)?;
                (
                    flag,
                    Condition::test(&flag.written, "is", ["true".to_owned()])
                        .negated_if((is_true == is_opposite) != is_negated),
                )
            }
            Part::Present(is_there) => {
                let (argument, is_negated) = self.tested(item, |_| true)?;
                (argument, is_present(argument).negated_if(is_there == is_negated))
            }
            Part::Future(is_ahead) => {
                let date = self.date_argument(item)?;
                (date, Condition::test(&date.written, if is_ahead { "is in the future" } else { "is in the past" }, []))
            }
            _ => {
                let partner = self
                    .partner
                    .take()
                    .ok_or_else(|| item.miss("this compares two arguments, and they are not named"))?;
                let (first, (second, is_negated)) = (self.one(&partner.arguments), self.tested(item, |_| true)?);
                let is_same = Condition::test(&first.written, equality(first), [format!("the {}", second.written)]);
                (first, is_same.negated_if((item.part == Part::Mutual(Comparison::Different)) != is_negated))
            }
        };
        self.add(condition, item, Topic::Argument(argument.path.clone()))
    }

    /// The date that is the subject, or else the one that the tool requires.
    pub(super) fn date_argument(&mut self, item: &Item) -> Outcome<&'a Parameter> {
        if self.subject.as_ref().is_some_and(|it| it.mention.arguments.iter().any(|it| it.is_date())) {
            let (date, is_negated) = self.tested(item, Parameter::is_date)?;
            return if is_negated { Err(item.miss("it is not clear what the negative is about")) } else { Ok(date) };
        }
        self.settle()?;
        let dates = self.entry.those(|it| it.is_date() && it.is_required);
        if dates.is_empty() { Err(Miss::no_argument(item, self.entry)) } else { Ok(self.one(&dates)) }
    }

    pub(super) fn comparison(&mut self, item: &'a Item, comparison: Comparison) -> Outcome<()> {
        self.at += 1;
        // `isn't` and `other than` negate whichever test follows.
        if comparison == Comparison::Different && item.says("isn't aren't other") && !self.starts_operand() {
            self.subject.iter_mut().for_each(|subject| subject.is_linked = true);
            return self
                .negative
                .replace(item)
                .map_or(Ok(()), |_| Err(item.miss("two negatives read more than one way")));
        }
        let start = self.at;
        self.skip(&[Part::The, Part::Any, Part::Of, Part::Is, Part::Colon, Part::Total, Part::It]);
        let operand = self.rest().first().ok_or_else(|| item.miss("nothing follows this comparison"))?;
        let is_negative = comparison == Comparison::Different;
        // In `up to an amount of 3000`, the subject comes after the comparison.
        if let Some(mention) = mention::find(self.entry, self.rest())
            .filter(|it| self.part(it.length) == Some(Part::Of) && self.part(it.length + 1) == Some(Part::Amount))
        {
            self.name(mention, false)?;
            self.at += 1;
            return self.amount(Some(comparison));
        }
        match operand.part {
            Part::Amount | Part::Times => self.amount(Some(comparison)),
            Part::Clock(_) if matches!(comparison, Comparison::Outside | Comparison::Within) => {
                self.clock(operand, comparison == Comparison::Outside)
            }
            Part::OwnId if matches!(comparison, Comparison::Equal | Comparison::Different | Comparison::Matches) => {
                self.own_id(operand, is_negative)
            }
            Part::Truth(_) if comparison == Comparison::Equal => Ok(()),
            Part::Truth(is_true) if is_negative => {
                self.at += 1;
                self.predicate(&operand.implied(Part::Truth(!is_true), Content::None))
            }
            // `at most one` is spelt `un` in Spanish, and `max per day: 5` has its number later.
            _ if self.at > start
                && self.items[self.at - 1].says("un una")
                && matches!(comparison, Comparison::Over | Comparison::AtMost | Comparison::AtLeast) =>
            {
                self.at -= 1;
                self.amount_of_one(comparison)
            }
            _ => self.other_argument(item, comparison).unwrap_or_else(|| self.values(Some(comparison))),
        }
    }

    fn starts_operand(&self) -> bool {
        self.rest()
            .iter()
            .find(|item| !matches!(item.part, Part::The | Part::Any))
            .is_some_and(|item| matches!(item.part, Part::Word | Part::Amount | Part::OwnId | Part::Truth(_)))
    }

    /// A comparison of the subject with another argument, if one is named here.
    pub(super) fn other_argument(&mut self, item: &Item, comparison: Comparison) -> Option<Outcome<()>> {
        let other = mention::find(self.entry, self.rest())?;
        // In `A refund can't be over the order total`, the subject is the tool's other amount.
        let amounts = self
            .entry
            .those(|it| it.is_money() && other.arguments.iter().all(|own| own.is_money() && own.path != it.path));
        if amounts.len() == 1 && self.subject.as_ref().is_none_or(|it| it.is_incidental && !it.is_negated) {
            let mention = Mention { arguments: amounts, precision: Precision::Partial, ..other };
            self.subject = Some(Subject {
                mention,
                is_negated: false,
                is_given: false,
                is_incidental: false,
                is_object: false,
                is_tested: false,
                is_linked: false,
                zone: item.zone,
            });
        }
        let subject = self
            .subject
            .as_ref()
            .filter(|subject| !subject.is_tested && subject.mention.precision >= Precision::Partial)?;
        let other = mention::find(self.entry, self.rest()).filter(|it| {
            it.precision >= Precision::Partial && !self.rest()[0].is_quoted
                || it.precision == Precision::Exact && self.rest()[0].word.shape != super::word::Shape::Plain
        })?;
        let is_alike = |a: &Parameter, b: &Parameter| {
            a.path != b.path && !b.is_many && (a.kind == b.kind || a.is_number() && b.is_number())
        };
        let others: Vec<_> = other
            .arguments
            .iter()
            .copied()
            .filter(|it| subject.mention.arguments.iter().any(|own| is_alike(own, it)))
            .collect();
        if others.is_empty() || self.rest().get(other.length).is_some_and(|next| self.starts_value(next)) {
            return None;
        }
        let second = self.one(&others);
        let verb = match (comparison, second.is_number()) {
            (Comparison::Equal | Comparison::Different | Comparison::Matches, _) => equality(second),
            (Comparison::Before | Comparison::Under, false) if second.is_date() => "is before",
            (Comparison::After | Comparison::Over, false) if second.is_date() => "is after",
            (_, true) => super::amounts::verb(comparison)?,
            _ => return None,
        };
        self.at += other.length;
        Some(self.tested(item, |own| is_alike(own, second)).and_then(|(first, is_negated)| {
            let test = Condition::on(first, verb, &[""])
                .changed(&|test| test.operands = vec![format!("the {}", second.written)]);
            self.add(
                test.negated_if((comparison == Comparison::Different) != is_negated),
                item,
                Topic::Argument(first.path.clone()),
            )
        }))
    }

    /// `user_id is the caller's id`, `with the caller's id as user_id`, or `to themselves`.
    pub(super) fn own_id(&mut self, item: &'a Item, is_different: bool) -> Outcome<()> {
        self.at += 1;
        let after = (self.part(0) == Some(Part::With)).then(|| mention::find(self.entry, &self.rest()[1..])).flatten();
        let is_named = self.subject.as_ref().is_some_and(|it| {
            !it.is_tested
                && !it.is_incidental
                && (self.preposition.is_none() || it.is_given)
                && it.mention.arguments.iter().any(|it| it.is_free_text())
        });
        let (arguments, is_negated) = match after {
            Some(mention) => {
                self.settle()?;
                self.at += 1 + mention.length;
                (mention.arguments, false)
            }
            None if is_named => {
                (self.subject.iter().flat_map(|it| it.mention.arguments.clone()).collect(), self.take_subject())
            }
            None => {
                self.settle()?;
                (
                    self.entry.those(|it| {
                        it.is_free_text() && it.says("user employee assignee grantee owner member username")
                    }),
                    false,
                )
            }
        };
        if arguments.is_empty() {
            return Err(Miss::no_argument(item, self.entry));
        }
        let argument = self.one(&arguments);
        let test =
            Condition::on(argument, "is", &[""]).changed(&|test| test.operands = vec!["the agent's id".to_owned()]);
        self.add(test.negated_if(is_different != is_negated), item, Topic::Argument(argument.path.clone()))
    }

    pub(super) fn clock(&mut self, item: &'a Item, is_outside: bool) -> Outcome<()> {
        let Content::Clock(test) = &item.content else { return Err(Miss::unknown(item)) };
        // `Never book on Sundays` may be about the day of the booking, and not that of the call.
        let is_about_call = self
            .items
            .iter()
            .any(|item| matches!(item.part, Part::Tool | Part::Anything) || item.word.is(Class::Using));
        let is_named =
            self.subject.as_ref().is_some_and(|it| !it.is_tested && it.mention.arguments.iter().all(|it| it.is_date()));
        let is_dated =
            self.entry.has_any(|it| it.is_date() && it.is_required && (test.part != "time" || it.path != "date"))
                && !self.entry.tool.only_reads();
        if is_named || is_dated && !is_about_call {
            return Err(item.miss("this could be about the time of the call, or about a date in it"));
        }
        self.settle()?;
        let zones: Vec<_> = self.items.iter().filter(|item| item.part == Part::Zone).collect();
        if let Some(other) = zones.iter().find(|zone| zone.text() != zones[0].text()) {
            return Err(other.miss("this is a second time zone"));
        }
        self.at += 1;
        self.add(
            test.in_zone(zones.first().map_or("", |zone| zone.text())).negated_if(is_outside),
            item,
            Topic::Clock(test.part),
        )
    }
}

/// The fixed grammar compares two paths as text only if it is told to.
fn equality(argument: &Parameter) -> &'static str {
    if argument.category == Some(Category::Path) { "is exactly" } else { "is" }
}
