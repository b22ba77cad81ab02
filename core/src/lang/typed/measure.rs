//! What a number measures: an argument, the length of one, or calls.

use super::item::Item;
use super::lexicon::Class;
use super::mention::{self, Precision};
use super::scan::{Scan, Topic};
use super::tools::Fit;
use super::vocabulary::Parameter;
use super::{Miss, Outcome, units};
use crate::catalog::Category;
use crate::lang::syntax::typed::{Comparison, Part, Unit};

/// `refund: 3 per hour` counts calls. A larger number with no unit could as well be a budget.
const MOST_CALLS_WITH_NO_NOUN: i64 = 20;

/// Likewise for `200 transfers per hour`, where the tool takes a number.
const MOST_CALLS_BY_A_NOUN: i64 = 100;

pub(super) enum Measure<'a> {
    Calls,
    Value(&'a Parameter),
    /// Their lengths, added up.
    Length(Vec<&'a Parameter>),
}

impl<'a> Scan<'a> {
    /// What a number measures: by the noun after it, by the subject before it, or by its unit.
    pub(super) fn measure(
        &mut self,
        item: &Item,
        unit: Option<Unit>,
        comparison: Option<Comparison>,
        is_tally: bool,
    ) -> Outcome<Measure<'a>> {
        if item.part == Part::Times {
            self.settle()?;
            return Ok(Measure::Calls);
        }
        let is_length = unit == Some(Unit::Characters)
            || unit.is_none()
                && self
                    .items
                    .iter()
                    .any(|it| it.word.means("length") && mention::find(self.entry, std::slice::from_ref(it)).is_none())
            || unit.is_none()
                && matches!(comparison, Some(Comparison::Longer | Comparison::Shorter | Comparison::NoLonger));
        let takes = |it: &Parameter| match unit {
            _ if is_length => {
                it.is_free_text() && !it.is_many || it.is_number() && it.description.contains("character")
            }
            Some(unit) => it.is_number() && (units::suits(unit, it) || it.unit.is_none() && !it.is_identifier()),
            None => it.is_number() || it.is_list,
        };
        if let Some(measure) = self.counted(unit, is_tally, &takes)? {
            return Ok(measure);
        }
        let subject = self.subject.clone().filter(|it| {
            !it.is_tested
                || self.found.tests.last().is_some_and(|last| {
                    it.mention.arguments.iter().any(|it| last.topic == Topic::Argument(it.path.clone()))
                })
        });
        let is_plainly =
            subject.as_ref().is_some_and(|it| !it.is_incidental && it.mention.precision >= Precision::Whole);
        let is_meant = |it: &&Parameter| {
            takes(it)
                && (!is_length || it.is_prose() || is_plainly || it.says("name"))
                && (is_plainly || !it.is_identifier())
        };
        let named: Vec<_> =
            subject.iter().flat_map(|it| it.mention.arguments.iter().copied()).filter(is_meant).collect();
        let is_strong = subject.as_ref().is_some_and(|it| {
            !it.is_tested && !it.is_incidental && it.mention.precision == Precision::Exact && it.is_linked
        });
        // In `files over 5`, the files are not counted.
        let is_counted =
            |it: &&Parameter| it.is_list && !is_strong && subject.as_ref().is_some_and(|it| it.is_incidental);
        if !named.is_empty() && !named.iter().any(is_counted) {
            self.subject.iter_mut().for_each(|subject| subject.is_tested = true);
            let argument = self.one(&named);
            return Ok(if argument.is_number() { Measure::Value(argument) } else { Measure::Length(vec![argument]) });
        }
        if is_strong {
            return Err(item.miss("the argument before this is no number"));
        }
        self.settle()?;
        self.subject = None;
        self.inferred(item, unit, is_length, comparison, is_tally)
    }

    /// What the noun after a number says that it measures, if one follows.
    fn counted(
        &mut self,
        unit: Option<Unit>,
        is_tally: bool,
        takes: &dyn Fn(&Parameter) -> bool,
    ) -> Outcome<Option<Measure<'a>>> {
        let gap = usize::from(unit.is_some() && matches!(self.part(0), Some(Part::Of | Part::In)));
        let rest = &self.rest()[gap..];
        let Some(noun) = rest.first().filter(|noun| noun.plain().is_some() || noun.part == Part::Tool) else {
            return Ok(None);
        };
        let word = &*noun.word;
        let is_own = noun.part == Part::Tool
            || self.fit != Fit::Argument && self.entry.is_called(word)
            || word.is(Class::Generic);
        let mention = mention::find(self.entry, rest);
        let mut arguments: Vec<_> = mention
            .iter()
            .flat_map(|it| it.arguments.iter().copied())
            .filter(|it| takes(it) && !(it.is_number() && it.is_identifier() && is_own))
            .collect();
        // `months` is closer to `term_months` than to `monthly_rent`.
        if arguments.iter().any(|it| it.says(&word.folded)) {
            arguments.retain(|it| it.says(&word.folded));
        }
        let mut length = mention.as_ref().map_or(1, |mention| mention.length);
        let is_adjective =
            !is_own && arguments.is_empty() && rest.get(1).is_some_and(|next| self.entry.is_called(&next.word));
        // One call to `purge_messages` takes many, so `300 messages` is a total of its `count`.
        let is_thing = self.entry.noun.as_ref().is_some_and(|own| word.fits(own))
            && noun.part != Part::Tool
            && rest.get(1).and_then(Item::plain).is_none_or(|next| !self.entry.is_named(next));
        let makes_one = self.entry.verb.as_ref().is_some_and(|verb| verb.is(Class::Producing));
        let counts = self.entry.those(|it| {
            it.is_number()
                && !it.is_identifier()
                && (it.words.iter().any(|own| word.fits(own)) && it.has_word(Class::Limit)
                    || !makes_one && (it.says("quantity count") || it.path == "limit"))
        });
        if is_tally
            && unit.is_none()
            && is_thing
            && (!counts.is_empty()
                || !makes_one
                    && self
                        .entry
                        .has_any(|it| it.is_list && it.is_required && it.category != Some(Category::Recipient)))
        {
            let count = counts.first().filter(|_| counts.len() == 1 && counts[0].is_required);
            let count = count
                .ok_or_else(|| noun.miss("one call can take several of these; write `calls`, or name the argument"))?;
            self.settle()?;
            self.at += 1;
            return Ok(Some(Measure::Value(count)));
        }
        // `2 ETH` and `500 credits` are amounts of what a tool sends, and no numbers of calls.
        let amounts = self.entry.those(|it| it.is_number() && it.unit.is_none() && it.says("amount quantity"));
        let number =
            self.items[..self.at].iter().rev().find_map(Item::amount).map_or(1.into(), |amount| amount.number.clone());
        if unit.is_none()
            && is_own
            && noun.part != Part::Tool
            && !word.is(Class::Generic)
            && !amounts.is_empty()
            && arguments.is_empty()
            && number != 1.into()
        {
            if !word.is_plural() && rest.get(1).is_none_or(|next| next.plain().is_none()) {
                self.settle()?;
                self.at += 1;
                return Ok(Some(Measure::Value(self.one(&amounts))));
            } else if is_tally && number > MOST_CALLS_WITH_NO_NOUN.into() && !word.is(Class::Verb) {
                return Err(
                    noun.miss("this could be a number of calls or an amount; write `calls`, or name the argument")
                );
            }
        }
        let is_argument = mention.as_ref().is_some_and(|it| it.precision >= Precision::Whole)
            && arguments.iter().any(|it| it.is_number());
        let has_numbers = self.entry.has_any(|it| it.is_number() && !it.is_identifier());
        if unit.is_none() && is_tally && is_thing && !is_argument && has_numbers && number > MOST_CALLS_BY_A_NOUN.into()
        {
            return Err(noun.miss("this could be a number of calls or an amount; write `calls`, or name the argument"));
        }
        if unit.is_none()
            && is_tally
            && !is_argument
            && (is_own || is_adjective)
            && (mention.as_ref().is_some_and(|it| it.precision <= Precision::Category)
                || !arguments.iter().any(|it| it.is_list || !self.entry.is_called(word)))
        {
            self.settle()?;
            return Ok(Some(Measure::Calls));
        }
        let field = rest
            .get(length + 1..)
            .map(|rest| &rest[usize::from(rest.first().is_some_and(|it| it.part == Part::The))..]);
        let field = field
            .filter(|_| matches!(rest[length].part, Part::In | Part::Of))
            .and_then(|rest| mention::find(self.entry, rest));
        let subject =
            self.subject.as_ref().filter(|it| !it.is_tested && !it.is_incidental).map(|it| it.mention.clone());
        let is_generic = word.is(Class::Results) || word.is(Class::Recipient) || word.means("quantity");
        let list = field
            .into_iter()
            .chain(subject)
            .find(|it| it.precision >= Precision::Partial && it.arguments.iter().all(|it| it.is_list));
        if let Some(list) = list.filter(|_| unit.is_none() && (is_generic || is_own || !arguments.is_empty())) {
            (arguments, length) = (list.arguments, 1);
        } else if arguments.is_empty() && unit.is_none() {
            let numbers = |fits: &dyn Fn(&Parameter) -> bool| self.entry.those(|it| it.is_number() && fits(it));
            let lists = self.entry.those(|it| it.is_list && !it.is_nested && (is_own || is_generic) && it.is_required);
            let choices = [
                numbers(&|it| !is_own && it.described.iter().any(|own| word.fits(own))),
                numbers(&|it| {
                    (word.is(Class::Results) || is_own && self.entry.tool.only_reads()) && it.has_word(Class::Limit)
                }),
                numbers(&|it| {
                    (is_generic || is_own)
                        && it
                            .words
                            .iter()
                            .any(|own| own.means("quantity") || own.means("count") || own.is_among("audience party"))
                }),
                lists,
            ];
            (arguments, length) = (choices.into_iter().find(|it| !it.is_empty()).unwrap_or_default(), 1);
            if arguments.is_empty() && is_own {
                return Ok(Some(Measure::Calls));
            }
        }
        if arguments.is_empty()
            || unit.is_some_and(|unit| unit != Unit::Characters && !arguments.iter().any(|it| units::suits(unit, it)))
        {
            return Ok(None);
        }
        self.subject = self
            .subject
            .take()
            .filter(|it| !it.mention.arguments.iter().any(|own| arguments.iter().any(|it| it.path == own.path)));
        self.settle()?;
        self.at += gap + length;
        if let Some(mention) = mention.filter(|it| it.precision == Precision::Exact) {
            let zone = noun.zone;
            self.subject = Some(super::subject::Subject {
                mention,
                is_negated: false,
                is_given: false,
                is_incidental: false,
                is_object: false,
                is_tested: true,
                is_linked: false,
                zone,
            });
        }
        // `in the to field` says which list, and is no second subject.
        let field = self.rest().iter().take(3).position(|it| arguments.iter().any(|own| own.path == it.word.folded));
        self.at += field.filter(|_| matches!(self.part(0), Some(Part::In | Part::Of))).map_or(0, |at| at + 1);
        let is_recipients = arguments.iter().all(|it| it.is_list && it.category == Some(Category::Recipient));
        Ok(Some(match if is_recipients { arguments[0] } else { self.one(&arguments) } {
            _ if is_recipients => Measure::Length(arguments),
            argument if argument.is_number() => Measure::Value(argument),
            argument => Measure::Length(vec![argument]),
        }))
    }

    /// The one argument that could take a number which no word names an argument for.
    fn inferred(
        &mut self,
        item: &Item,
        unit: Option<Unit>,
        is_length: bool,
        comparison: Option<Comparison>,
        is_tally: bool,
    ) -> Outcome<Measure<'a>> {
        let numbers = self.entry.those(|it| it.is_number() && !it.is_identifier());
        let is_total = self.items.iter().any(|other| {
            other.part == Part::Total
                || other.span.start < item.span.start
                    && self.found.tests.is_empty()
                    && other.plain().is_some_and(|word| word.is(Class::Money) && !self.entry.is_called(word))
        });
        if is_tally && unit.is_none() && (!is_total || numbers.is_empty()) {
            let is_small =
                item.amount().is_none_or(|it| it.number.as_i64().is_some_and(|count| count <= MOST_CALLS_WITH_NO_NOUN));
            return match is_small || !numbers.iter().any(|it| it.is_money()) {
                true => Ok(Measure::Calls),
                false => Err(item.miss("this could be a number of calls or an amount; write `calls`, or `in total`")),
            };
        }
        let is_bare_limit = unit.is_none()
            && comparison.is_none()
            && !is_tally
            && self.attempt.traits.get().is_cap
            && !self.attempt.traits.get().caps_a_value;
        if is_bare_limit
            && self
                .items
                .iter()
                .any(|it| it.part == Part::Tool || it.plain().is_some_and(|word| word.text == self.entry.tool.name()))
        {
            return Err(item.miss("this could be a number of calls, or the value of an argument"));
        }
        let mut arguments: Vec<_> = match unit {
            _ if is_length => self.entry.those(|it| it.is_prose() && !it.is_many),
            Some(unit) => numbers.iter().copied().filter(|it| units::suits(unit, it)).collect(),
            None if self.fit == Fit::Argument => Vec::new(),
            None if is_total && numbers.iter().any(|it| it.is_money()) => {
                numbers.iter().copied().filter(|it| it.is_money()).collect()
            }
            None => numbers,
        };
        // Of a refund's amounts, the one with no other word in its name is the refund's own.
        let is_own_amount = |it: &Parameter| {
            it.words.first().is_some_and(|word| word.means("amount"))
                && it.words.iter().skip(1).all(|word| units::of_argument(&word.folded, "").is_some())
        };
        if unit.is_some() && arguments.iter().all(|it| it.is_money()) && arguments.iter().any(|it| is_own_amount(it)) {
            arguments.retain(|it| is_own_amount(it));
        }
        // The length of a message is that of its text, and not of its subject.
        if is_length && arguments.iter().any(|it| it.says("body text content message")) {
            arguments.retain(|it| it.says("body text content message"));
        }
        if arguments.is_empty() {
            return Err(Miss::no_argument(item, self.entry));
        }
        let argument = self.one(&arguments);
        Ok(if is_length { Measure::Length(vec![argument]) } else { Measure::Value(argument) })
    }
}
