//! Dates in arguments and results: against each other, and against the clock.

use std::cmp::Ordering;

use super::refused;
use crate::calendar::{self, Moment, Zone};
use crate::catalog::Level;
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::lang::ir::OperandType::{self, Duration};
use crate::lang::ir::{Op, Operands, Operator, Predicate, Situation, SubjectType, Term};
use crate::time::Time;
use crate::truth::Truth;
use crate::value::Value;

pub(crate) const DATE_BETWEEN: Op = Op(&DateTest::Between);

pub(super) const ALL: &[Op] = &[
    Op(&DateTest::Past),
    Op(&DateTest::Future),
    Op(&DateTest::WithinLast),
    Op(&DateTest::WithinNext),
    Op(&DateTest::Ago),
    Op(&DateTest::FromNow),
    Op(&DateTest::Before),
    Op(&DateTest::After),
    DATE_BETWEEN,
];

const DAY: u64 = 86_400;

/// A date with no time is a whole day. Today is neither past nor future, and a day that a length of time ends in is unknown.
#[derive(Clone, Copy, PartialEq)]
enum DateTest {
    Past,
    Future,
    WithinLast,
    WithinNext,
    Ago,
    FromNow,
    Before,
    After,
    Between,
}

impl DateTest {
    fn of(op: Op) -> Option<Self> {
        let all = [Self::Past, Self::Future, Self::WithinLast, Self::WithinNext, Self::Ago, Self::FromNow];
        all.into_iter().find(|test| test.name() == op.name())
    }

    /// `others` are the dates that it is compared with, where they can be read.
    fn in_zone(self, own: Moment, others: &[Option<Moment>], seconds: u64, now: Option<Time>, zone: &Zone) -> Truth {
        let is =
            |other: Option<Moment>, order| Truth::from(other.and_then(|it| own.order(it, zone)).map(|it| it == order));
        let present = now.and_then(Moment::at);
        let throughout = |holds: &dyn Fn(Time, Time) -> bool| {
            let ends = own.times(zone).zip(now).map(|((first, last), now)| (holds(first, now), holds(last, now)));
            Truth::from(ends.and_then(|(first, last)| (first == last).then_some(first)))
        };
        let other = |index: usize| others.get(index).copied().flatten();
        match self {
            Self::Past => is(present, Ordering::Less),
            Self::Future => is(present, Ordering::Greater),
            Self::WithinLast => throughout(&|at, now| at >= now.minus(seconds)).min(!is(present, Ordering::Greater)),
            Self::WithinNext => throughout(&|at, now| at <= now.plus(seconds)).min(!is(present, Ordering::Less)),
            Self::Ago => throughout(&|at, now| at <= now.minus(seconds)),
            Self::FromNow => throughout(&|at, now| at >= now.plus(seconds)),
            Self::Before => is(other(0), Ordering::Less),
            Self::After => is(other(0), Ordering::Greater),
            Self::Between => !is(other(0), Ordering::Less).max(is(other(1), Ordering::Greater)),
        }
    }
}

fn seconds_of(lists: &[Vec<Term>]) -> Option<u64> {
    lists.first()?.first()?.number()?.as_i64().map(i64::unsigned_abs)
}

impl Operator for DateTest {
    fn name(&self) -> &'static str {
        match self {
            Self::Past => "is in the past",
            Self::Future => "is in the future",
            Self::WithinLast => "is within the last",
            Self::WithinNext => "is within the next",
            Self::Ago => "is ago by at least",
            Self::FromNow => "is from now by at least",
            Self::Before => "is before",
            Self::After => "is after",
            Self::Between => "is between the dates",
        }
    }

    fn spelt_as(&self) -> &'static str {
        if *self == Self::Between { "is between" } else { self.name() }
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Text
    }

    fn operands(&self) -> &'static [OperandType] {
        match self {
            Self::Past | Self::Future => &[OperandType::Zone],
            Self::WithinLast | Self::WithinNext | Self::Ago | Self::FromNow => &[Duration, OperandType::Zone],
            Self::Before | Self::After => &[OperandType::Moment, OperandType::Zone],
            Self::Between => &[OperandType::Moment, OperandType::Moment, OperandType::Zone],
        }
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Finding {
        let read = |value: Option<&Value>| Moment::parse(value?.as_text()?);
        let Some(own) = read(Some(value)) else { return Truth::Unknown.into() };
        let dates = self.operands().iter().zip(&operands.lists).filter(|(kind, _)| **kind == OperandType::Moment);
        let others: Vec<_> = dates.map(|(_, list)| read(list.first()?.given())).collect();
        let (lists, now) = (&operands.predicate.lists, call.history.now());
        let in_zone = |zone: &Zone| self.in_zone(own, &others, seconds_of(lists).unwrap_or(0), now, zone);
        match lists.last().and_then(|list| list.first()) {
            Some(Term::Zone(zone)) => in_zone(zone),
            _ if !others.iter().flatten().chain([&own]).any(|moment| moment.needs_zone()) => in_zone(&Zone::utc()),
            // Where the rules name no zone, the test must come out the same in all.
            _ => {
                let each = Zone::all_offsets().map(|zone| in_zone(&zone));
                each.reduce(|one, other| if one == other { one } else { Truth::Unknown }).unwrap_or(Truth::Unknown)
            }
        }
        .into()
    }

    fn check_operand(&self, list: usize, operand: Term) -> Result<Term, Diagnostic> {
        match operand.text().filter(|_| self.operands().get(list) == Some(&OperandType::Moment)) {
            Some(text) if Moment::parse(text).is_none() => {
                Err(refused(text, "is no date").with_help("write it as in `2027-01-31` or `2027-01-31T17:00`"))
            }
            _ => Ok(operand),
        }
    }

    fn check(&self, _: &Term, predicate: &Predicate) -> Result<(), Diagnostic> {
        let dates: Vec<_> = predicate.operands().filter_map(|term| Moment::parse(term.text()?)).collect();
        match dates[..] {
            [first, last] if first.order(last, &Zone::utc()) == Some(Ordering::Greater) => {
                Err(Diagnostic::error("no date lies between these").with_help("put the earlier one first"))
            }
            _ => Ok(()),
        }
    }

    fn samples(&self, date: &Value, _: Option<&Level>) -> Vec<Value> {
        let times = date.as_text().and_then(Moment::parse).and_then(|moment| moment.times(&Zone::utc()));
        let around = times.into_iter().flat_map(|(first, last)| [first.minus(DAY), last.rounded_up().plus(DAY)]);
        times.map(|_| date.clone()).into_iter().chain(around.map(|at| calendar::written(at).into())).collect()
    }

    fn samples_at(&self, now: Time, predicate: &Predicate) -> Vec<Value> {
        let seconds = seconds_of(&predicate.lists).unwrap_or(DAY);
        let times = [1, seconds, seconds + 1].into_iter().flat_map(|seconds| [now.plus(seconds), now.minus(seconds)]);
        times.map(|at| calendar::written(at).into()).chain(["soon".into()]).collect()
    }

    fn sample_operand(&self, _: Option<&Level>) -> Value {
        "2027-06-01".into()
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        let day = |lists: &[Vec<Term>], index: usize| match Moment::parse(lists.get(index)?.first()?.text()?)? {
            Moment::Day(day) => Some(day),
            _ => None,
        };
        let days = |index| day(narrow, index).zip(day(wide, index)).map(|(narrow, wide)| narrow.cmp(&wide));
        narrow.last() == wide.last()
            && match self {
                Self::Past | Self::Future => false,
                Self::WithinLast | Self::WithinNext => seconds_of(narrow) <= seconds_of(wide),
                Self::Ago | Self::FromNow => seconds_of(narrow) >= seconds_of(wide),
                Self::Before => days(0).is_some_and(Ordering::is_le),
                Self::After => days(0).is_some_and(Ordering::is_ge),
                Self::Between => days(0).is_some_and(Ordering::is_ge) && days(1).is_some_and(Ordering::is_le),
            }
    }

    fn entails(&self, own: &Predicate, other: &Predicate) -> Option<bool> {
        let theirs = Self::of(other.op).filter(|_| own.lists.last() == other.lists.last())?;
        let (our_seconds, their_seconds) = (seconds_of(&own.lists), seconds_of(&other.lists));
        match (*self, theirs) {
            (Self::Ago, Self::Past) | (Self::FromNow, Self::Future) => Some(true),
            (Self::Past | Self::Ago, Self::Future | Self::FromNow | Self::WithinNext)
            | (Self::Future | Self::FromNow, Self::Past | Self::Ago | Self::WithinLast)
            | (Self::WithinLast, Self::Future)
            | (Self::WithinNext, Self::Past) => Some(false),
            (Self::WithinLast, Self::Ago) | (Self::WithinNext, Self::FromNow) => {
                (our_seconds < their_seconds).then_some(false)
            }
            (Self::Ago, Self::WithinLast) | (Self::FromNow, Self::WithinNext) => {
                (our_seconds > their_seconds).then_some(false)
            }
            _ => None,
        }
    }

    fn words(&self, lists: &[String]) -> String {
        let (zone, operands) = lists.split_last().map_or(("", lists), |(zone, rest)| (zone.as_str(), rest));
        let words = match (self, operands.join(" and ")) {
            (Self::Past | Self::Future, _) => self.name().to_owned(),
            (Self::Ago, length) => format!("is at least {length} ago"),
            (Self::FromNow, length) => format!("is at least {length} from now"),
            (_, operands) => format!("{} {operands}", self.spelt_as()),
        };
        if zone.is_empty() { words } else { format!("{words} ({zone})") }
    }

    fn doubt(&self) -> &'static str {
        "which is no ISO 8601 date, or is not precise enough to tell"
    }

    fn remedy(&self) -> Option<&'static str> {
        Some("an ISO 8601 date and time with an offset, such as 2027-01-31T17:00:00Z")
    }
}
