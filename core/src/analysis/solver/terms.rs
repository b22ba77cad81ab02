//! Real calls in which a term that the gate works out has a wanted value, for the solver's examples.

use jiff::civil;

use super::encoding::{self, Encoding};
use crate::catalog::{Argument, Kind};
use crate::lang::ir::{Clock, ClockPart, Filter, Quantifier, Term, Test};
use crate::prove::cells;
use crate::prove::sample::Sample;
use crate::time::Time;
use crate::truth::Truth;
use crate::value::{Number, Value};

pub(super) const LONGEST_LIST: usize = 1_000;
pub(super) const LONGEST_VALUE: usize = 100_000;

/// The items that are kept of those which meet each test of a list's `where`.
const MOST_ITEMS: usize = 8;

/// Calls that differ from `base` in what a test works out. `truths` are what all the call's tests should come to.
pub(super) fn near(encoding: &Encoding<'_>, test: &Test, truths: &[(&Test, Truth)], base: &Sample) -> Vec<Sample> {
    let (Some(subject), Some(predicate)) = (test.claim.subject(), test.claim.predicate()) else { return Vec::new() };
    if let Term::Clock(clock) = subject {
        let shown = predicate.operands().filter_map(Term::constant).flat_map(|it| predicate.op.samples(it, None));
        let times = shown.flat_map(|shown| times_showing(clock, shown.as_text().unwrap_or_default(), base.past.now));
        return times.map(|time| base.with(|sample| sample.past.now = time)).collect();
    }
    let mut near = Vec::new();
    let values = encoding.comparisons().values(truths);
    if values.iter().any(|(term, _)| test.claim.terms().any(|own| own == term)) {
        near.push(base.with(|sample| values.iter().for_each(|(term, value)| set(encoding, sample, term, value))));
    }
    if matches!(subject, Term::Sum(_) | Term::Matching { .. }) {
        let values =
            encoding::limits(test).flat_map(|limit| [limit.clone(), limit.plus(&1.into()), limit.minus(&1.into())]);
        near.extend(values.map(|value| base.with(|sample| set(encoding, sample, subject, &value))));
    }
    near
}

/// Times around `now` at which a clock shows this. The days of a week come along, since other tests may ask for one.
fn times_showing(clock: &Clock, shown: &str, now: Time) -> Vec<Time> {
    let local = clock.zone.local(now).and_then(|local| match clock.part {
        ClockPart::Time => Some(local.date().to_datetime(shown.parse::<civil::Time>().ok()?)),
        ClockPart::Date => Some(shown.parse::<civil::Date>().ok()?.to_datetime(local.time())),
        ClockPart::Day => Some(local),
    });
    let days = local.into_iter().flat_map(|local| (0..7).flat_map(|days| [days, -days]).map(move |days| (local, days)));
    days.filter_map(|(local, days)| Some(clock.zone.times(local.checked_add(jiff::Span::new().days(days)).ok()?)?.0))
        .collect()
}

/// Changes a sample so that a term has this value, as far as the call itself can see to that.
fn set(encoding: &Encoding<'_>, sample: &mut Sample, term: &Term, number: &Number) {
    let (arguments, value) = (&encoding.needs.arguments, Value::from(number.clone()));
    let count = number.as_i64().and_then(|count| usize::try_from(count).ok()).filter(|count| *count <= LONGEST_LIST);
    match (term, term.argument(), count) {
        (Term::Sum(_), Some(path), _) => {
            arguments.get(path, true).into_iter().for_each(|it| sample.put(&it.segments, std::slice::from_ref(&value)))
        }
        (Term::Sum(of), None, _) => sample.set(of, Some(Value::List(vec![value])), arguments),
        (Term::Length(_), Some(path), Some(count)) => {
            if let Some(argument) = arguments.get(path, false) {
                sample.put(&argument.segments, &[of_length(argument, &sample.args, count)]);
            }
        }
        (Term::Length(of), None, Some(count)) => sample.set(of, Some("a".repeat(count).into()), arguments),
        (Term::Matching { list, filter }, _, Some(count)) => {
            *sample = with_item(encoding, sample, term, list, filter).unwrap_or_else(|| sample.clone());
            if let Ok(whole) = Argument::resolve(encoding.tool, list, false) {
                sample.put(&whole.segments, &[of_length(&whole, &sample.args, count)]);
            }
        }
        (Term::Aggregate(aggregate), ..) => {
            let own = aggregate.summed().filter(|_| aggregate.takes_in(encoding.tool.full_name()));
            own.into_iter()
                .for_each(|path| sample.set(&Term::Argument(path.to_owned()), Some(value.clone()), arguments));
        }
        _ => sample.set(term, Some(value), arguments),
    }
}

/// The call with a list of one item, which meets a `where`.
fn with_item(encoding: &Encoding<'_>, base: &Sample, count: &Term, list: &str, filter: &Filter) -> Option<Sample> {
    let (tool, arguments) = (encoding.tool, &encoding.needs.arguments);
    let mut tries = vec![base.clone()];
    for test in filter.when().tests() {
        let own = Term::Argument(list.to_owned());
        let test =
            if test.claim.subject() == Some(&own) { test.about(Some(Quantifier::Every), own) } else { test.clone() };
        let cells = tries.iter().flat_map(|sample| cells::of_test(&test, tool, arguments, sample));
        let (met, others): (Vec<_>, Vec<_>) = cells
            .map(|cell| cell.with(Sample::make_real))
            .partition(|cell| cell.situation(tool, arguments).truth(&test) == Truth::True);
        tries = met.into_iter().take(MOST_ITEMS).chain(others.into_iter().take(1)).collect();
    }
    tries.into_iter().find(|sample| sample.situation(tool, arguments).one(count).given() == Some(&1.into()))
}

/// The argument's value, cut or padded to a length.
pub(super) fn of_length(argument: &Argument, args: &Value, length: usize) -> Value {
    let held = argument.segments.iter().try_fold(args, |holder, segment| holder.get(&segment.name));
    if argument.end.kind == Kind::List {
        let item = held.and_then(|list| list.as_list()?.first().cloned()).unwrap_or_else(|| "text".into());
        return Value::List(vec![item; length]);
    }
    let text = held.and_then(Value::as_text).unwrap_or_default();
    text.chars().chain(std::iter::repeat('a')).take(length).collect::<String>().into()
}
