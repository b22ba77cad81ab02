//! Times of day, days of the week and dates, as tests of the gate's clock.

use super::condition::{Condition, listed};
use super::slots::{find, inner_parts};
use crate::lang::ir::DAYS;
use crate::lang::syntax::typed::{Comparison, Part, leaves};
use crate::lang::syntax::{Form, Node, fold};

#[derive(Debug, Clone)]
pub(super) struct Test {
    /// `time`, `day` or `date`.
    pub(super) part: &'static str,
    verb: &'static str,
    operands: String,
    is_negated: bool,
}

impl Test {
    pub(super) fn new(comparison: Comparison, phrase: &Node) -> Result<Self, &'static str> {
        let (times, dates) = (find(phrase, Part::Time), find(phrase, Part::Date));
        let (part, values) = match (&times[..], &dates[..]) {
            ([], []) => ("day", vec![listed(&days(phrase), "or")]),
            ([], dates) => ("date", dates.iter().map(|node| date(node)).collect()),
            (times, _) => ("time", times_of_day(times)?),
        };
        let (verb, is_negated) = match (comparison, part) {
            (Comparison::Between, _) => ("is between", false),
            (Comparison::Before, _) => ("is before", false),
            (Comparison::AtLeast, "date") => ("is before", true),
            (Comparison::After | Comparison::AtLeast, _) => ("is after", false),
            (_, "day") => ("is one of", false),
            _ => ("is", false),
        };
        Ok(Self { part, verb, operands: values.join(" and "), is_negated })
    }

    pub(super) fn in_zone(&self, zone: &str) -> Condition {
        let operands = format!("{} {zone}", self.operands).trim_end().to_owned();
        Condition::test(format!("the current {}", self.part), self.verb, [operands]).negated_if(self.is_negated)
    }
}

fn days(phrase: &Node) -> Vec<&'static str> {
    let place = |day: &Node| leaves::day(&fold(&day.child(0).text)).unwrap_or_default();
    let run = |first: usize, last: usize| (0..=(last + 7 - first) % 7).map(move |days| (first + days) % 7);
    let mut places: Vec<_> = (inner_parts(phrase).into_iter())
        .flat_map(|(part, node)| match part {
            Part::Day => run(place(node), place(node)).collect(),
            Part::DayRange => run(place(node.child(0)), place(node.child(1))).collect(),
            Part::Days(first, last) => run(first.into(), last.into()).collect(),
            _ => Vec::new(),
        })
        .collect();
    places.sort_unstable();
    places.dedup();
    places.into_iter().map(|place| DAYS[place]).collect()
}

/// A date in ISO 8601. The fixed grammar refuses one that does not exist.
fn date(node: &Node) -> String {
    let month = find(node, Part::Month).first().and_then(|month| leaves::month(&fold(&month.child(0).text)));
    match (month, &find(node, Part::Number)[..]) {
        (Some(month), [day, year]) => format!("{}-{month:02}-{:0>2}", year.child(0).text, day.child(0).text),
        _ => node.child(0).text.clone(),
    }
}

fn times_of_day(times: &[&Node]) -> Result<Vec<String>, &'static str> {
    let read = |node: &&Node| {
        let word = fold(&node.child(0).text);
        let (hour, minute) = leaves::time(&word).or_else(|| Some((word.parse().ok()?, 0))).unwrap_or_default();
        let half = if let Form::Part(Part::HalfDay(hours)) = node.child(1).form { Some(hours) } else { None };
        // `05:00` and `noon` say which half of the day they are in, and `5:00` does not.
        let is_sure = half.is_some() || hour > 12 || word.starts_with(|c: char| !('1'..='9').contains(&c));
        (half.filter(|_| hour <= 12).map_or(hour, |hours| hour % 12 + hours), minute, is_sure)
    };
    let read: Vec<_> = times.iter().map(read).collect();
    match read[..] {
        [(first, ..), (last, _, false)] if last < first && first <= 12 => {
            Err("this end could be before noon, or after it; write `17:00` or `5pm`")
        }
        [(first, _, false), (last, _, true)] if first < 7 && first + 12 < last => {
            Err("this start could be before noon, or after it; write `01:00` or `1pm`")
        }
        [(1..=7, _, false)] => Err("this could be before noon, or after it; write `05:00` or `5pm`"),
        _ => Ok(read.iter().map(|(hour, minute, _)| format!("{hour:02}:{minute:02}")).collect()),
    }
}
