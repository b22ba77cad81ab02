//! An `and` that no value meets, and an `or` that every value meets.

use super::conditions::{Site, with_predicate};
use super::probe;
use crate::lang::ir::{Claim, Condition, Quantifier, Span, Term, Test};
use crate::lang::ops;
use crate::truth::Truth;

/// How far back a part is compared. Tests of one subject stand close together.
const MOST_EARLIER: usize = 8;

/// Joins by the other word the first run of parts that needs it. Gives the cause, and the place of the run's second test.
pub(super) fn correct(parts: &mut Vec<Condition>, is_and: bool, site: &Site<'_>) -> Option<(String, Span)> {
    if let Some(span) = (!is_and && site.stops).then(|| join_exceptions(parts)).flatten() {
        return Some(("every item passes either this test or an earlier one".to_owned(), span));
    }
    let tool = site.tools().next()?;
    let clash = |first: &Condition, second: &Condition| {
        let (Condition::Test(one), Condition::Test(other)) = (first, second) else { return false };
        // An `or` that always stops the call is a slip only between two exceptions.
        if !is_and && site.stops && !(one.negated && other.negated) {
            return false;
        }
        let rows =
            are_comparable(one, other).then(|| probe::rows(&[first, second], tool)).flatten().unwrap_or_default();
        let both = |value: bool| rows.iter().any(|row| row.holds == [value, value]);
        // A restriction also applies where one test is true and the other unknown, so a negated test can be an exception.
        let is_exception = || {
            let truths = probe::truths(&[first, second], tool).unwrap_or_default();
            truths.iter().any(|(pair, _)| pair.contains(&Truth::True) && pair.contains(&Truth::Unknown))
        };
        if site.stops && one.negated != other.negated && !rows.is_empty() && is_exception() {
            return false;
        }
        // Two halves that do not overlap are a way to say "whatever it is", and no slip.
        !rows.is_empty() && !both(is_and) && (is_and || both(true))
    };
    let (first, second) = (1..parts.len()).find_map(|second| {
        let mut earlier = second.saturating_sub(MOST_EARLIER)..second;
        Some((earlier.find(|first| clash(&parts[*first], &parts[second]))?, second))
    })?;
    let span = parts[second].tests().first()?.span.clone();
    let (mut run, mut rest) = (vec![parts[first].clone()], parts[..first].to_vec());
    for part in &parts[first + 1..] {
        if clash(&parts[first], part) { &mut run } else { &mut rest }.push(part.clone());
    }
    rest.insert(first, Condition::joined(run, !is_and)?);
    *parts = rest;
    let cause = if is_and { "no value passes both this test and" } else { "every value passes either this test or" };
    Some((format!("{cause} an earlier one"), span))
}

/// Joins the lists of `some to is not "a" or some to is not "b"`, since `and` would let one item excuse the others.
/// Gives the place of the second test.
fn join_exceptions(parts: &mut Vec<Condition>) -> Option<Span> {
    let exception = |part: &Condition| match part {
        Condition::Test(test) if test.negated => match &test.claim {
            Claim::Value { quantifier: Some(Quantifier::Some), subject, predicate } => {
                let op = ops::without_exactly(predicate.op);
                [ops::IS, ops::INSIDE, ops::URL_AT, ops::ADDRESS_AT]
                    .contains(&op)
                    .then(|| (subject.clone(), predicate.clone(), test.clone()))
            }
            _ => None,
        },
        _ => None,
    };
    let (first, second, joined, span) = (1..parts.len()).find_map(|second| {
        let (subject, later, test) = exception(&parts[second])?;
        (second.saturating_sub(MOST_EARLIER)..second).find_map(|first| {
            let (_, earlier, _) = exception(&parts[first]).filter(|(same, earlier, _)| {
                *same == subject
                    && earlier.op == later.op
                    && earlier.constants().is_some()
                    && later.constants().is_some()
            })?;
            // One value can lie inside two folders, or at two domains, only if one of them holds the other.
            let overlap = |one: &Term, other: &Term| match (one.text(), other.text()) {
                (Some(one), Some(other)) if !ops::is_equality(later.op) => {
                    one.contains(other) || other.contains(one) || one.starts_with('/') != other.starts_with('/')
                }
                _ => one == other,
            };
            let are_apart = !earlier.operands().any(|one| later.operands().any(|other| overlap(one, other)));
            let all = earlier.operands().chain(later.operands()).cloned().collect();
            are_apart.then(|| (first, second, with_predicate(&test, later.op, all), test.span.clone()))
        })
    })?;
    parts[first] = joined;
    parts.remove(second);
    Some(span)
}

/// Whether the probe's values are sure to include one that passes both tests, if any does.
fn are_comparable(one: &Test, other: &Test) -> bool {
    let (
        Claim::Value { quantifier, subject, predicate },
        Claim::Value { quantifier: theirs, subject: same, predicate: second },
    ) = (&one.claim, &other.claim)
    else {
        return false;
    };
    let is_numeric = predicate.operands().any(|term| term.constant().is_some_and(|it| it.as_number().is_some()));
    let lists_values = |test: &Test| !test.negated && test.claim.predicate().is_some_and(|it| ops::is_equality(it.op));
    (quantifier, subject) == (theirs, same)
        && predicate != second
        && [one, other].into_iter().all(probe::is_tried_on_values)
        && (predicate.op == second.op
            || is_numeric
            || matches!(subject, Term::Clock(_))
            || lists_values(one)
            || lists_values(other))
}
