//! An `and` that no value meets, and an `or` that lets every value through.

use super::conditions::Site;
use super::probe;
use crate::lang::ir::{Claim, Condition, Span, Test};
use crate::lang::ops;
use crate::truth::Truth;

/// How far back a part is compared. Tests of one subject stand close together.
const MOST_EARLIER: usize = 8;

/// Joins by the other word the first run of parts that needs it. Gives the cause, and the place of the run's second test.
pub(super) fn correct(parts: &mut Vec<Condition>, is_and: bool, site: &Site<'_>) -> Option<(String, Span)> {
    // An `or` that always holds, where that stops the call, only denies more.
    let tool = site.tools().next().filter(|_| is_and || !site.stops)?;
    let clash = |first: &Condition, second: &Condition| {
        let (Condition::Test(one), Condition::Test(other)) = (first, second) else { return false };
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
        && (predicate.op == second.op || is_numeric || lists_values(one) || lists_values(other))
}
