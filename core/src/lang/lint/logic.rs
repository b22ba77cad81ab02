//! Conditions that are put together so that they stop fewer calls than they seem to.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::suspect;
use crate::error::Diagnostic;
use crate::lang::ir::{Claim, Condition, Op, Predicate, Quantifier, Span, Term, Test};
use crate::lang::ops::{self, Bound};
use crate::value::Number;

/// Adds the warnings about a condition. With `stops` it must be true to stop a call, and otherwise false.
pub(super) fn check<'a>(condition: &'a Condition, stops: bool, found: &mut Vec<(Diagnostic, &'a Span)>) {
    match condition {
        Condition::And(parts) | Condition::Or(parts) => {
            if matches!(condition, Condition::And(_)) == stops {
                found.extend(second_of_rivals(parts, stops).map(|test| (both_at_once(stops), &test.span)));
            }
            parts.iter().for_each(|part| check(part, stops, found));
        }
        Condition::Not(inner) => check(inner, !stops, found),
        Condition::Test(test) => {
            let warning = one_item_excuses(test, stops).or_else(|| one_spelling(test, stops));
            found.extend(warning.map(|warning| (warning, &test.span)));
        }
    }
}

fn one_item_excuses(test: &Test, stops: bool) -> Option<Diagnostic> {
    let Claim::Value { quantifier: Some(quantifier), predicate, .. } = &test.claim else {
        return None;
    };
    // `some labels is "reviewed"` is how a rule asks whether a list holds a value.
    let asks_for_member = predicate.op == ops::IS && !test.negated;
    let help = match (quantifier, stops) {
        (Quantifier::Every, true) => "write `some` (`algún`) to stop a call with any such item",
        (Quantifier::Some, false) if !asks_for_member => "write `every` (`cada`) to test all the items",
        _ => return None,
    };
    Some(Diagnostic::warning("one harmless item lets all the others escape this rule").with_help(help))
}

/// A path that is kept out by its exact text.
fn one_spelling(test: &Test, stops: bool) -> Option<Diagnostic> {
    let Claim::Value { subject, predicate, .. } = &test.claim else {
        return None;
    };
    let mut texts = predicate.operands().filter_map(Term::text);
    (predicate.op == ops::IS && test.negated != stops && texts.any(|text| suspect::is_path(subject, text))).then(|| {
        Diagnostic::warning("this is compared as text, so the same path with `.` or `..` in it escapes this rule")
            .with_help("write `is inside` (`está dentro de`), which resolves the path first and takes a file too")
    })
}

/// What a value must be, or have, for a test to stop the call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Demand {
    Passes(Op),
    Above,
    Below,
}

/// Among tests that stop a call only together, one that asks of a value what an earlier one all but rules out.
fn second_of_rivals(parts: &[Condition], stops: bool) -> Option<&Test> {
    let mut earlier = HashMap::new();
    parts.iter().find_map(|part| {
        let Condition::Test(test) = part else { return None };
        let Claim::Value { quantifier: None, subject: subject @ Term::Argument(_), predicate } = &test.claim else {
            return None;
        };
        let (demand, limit) = demand(predicate, test.negated != stops)?;
        let is_rival = match demand {
            Demand::Above => earlier.get(&(subject, Demand::Below)).is_some_and(|high| is_empty(limit, *high)),
            Demand::Below => earlier.get(&(subject, Demand::Above)).is_some_and(|low| is_empty(*low, limit)),
            _ => earlier.contains_key(&(subject, demand)),
        };
        earlier.insert((subject, demand), limit);
        is_rival.then_some(&**test)
    })
}

/// An end of a range, and whether it is included.
type End<'a> = Option<(&'a Number, bool)>;

/// With `holds` the predicate must hold to stop the call, and otherwise fail.
fn demand(predicate: &Predicate, holds: bool) -> Option<(Demand, End<'_>)> {
    if let Some(bound) = Bound::of(predicate.op) {
        let is_above = matches!(bound, Bound::Over | Bound::AtLeast) == holds;
        let is_included = matches!(bound, Bound::AtMost | Bound::AtLeast) == holds;
        let end = Some((predicate.constants()?.first()?.as_number()?, is_included));
        return Some((if is_above { Demand::Above } else { Demand::Below }, end));
    }
    // A value seldom passes one of these tests twice over, with different operands.
    let exclusive = [ops::IS, ops::STARTS_WITH, ops::ENDS_WITH, ops::INSIDE, ops::NAMED, ops::URL_AT, ops::ADDRESS_AT];
    (holds && predicate.constants().is_some() && exclusive.contains(&predicate.op))
        .then_some((Demand::Passes(predicate.op), None))
}

fn is_empty(low: End<'_>, high: End<'_>) -> bool {
    low.zip(high).is_some_and(|((low, has_low), (high, has_high))| match low.cmp(high) {
        Ordering::Equal => !(has_low && has_high),
        order => order == Ordering::Greater,
    })
}

fn both_at_once(stops: bool) -> Diagnostic {
    let (cause, word) = if stops { ("passes", "`or` (`o`)") } else { ("fails", "`and` (`y`)") };
    Diagnostic::warning(format!("this stops only a value that {cause} both this test and an earlier one at once"))
        .with_help(format!("join the two tests with {word}"))
}
