//! Whether a count or a total takes in what is in doubt: calls or items that may meet its `where`, calls that have not
//! succeeded, and adopted ones.
//!
//! Doubt counts against the call that is being decided. So a count takes them in where more is worse for that call, and
//! leaves them out where more is better.

use super::ir::{Claim, Meaning, Operation, Span, Term, Tools};
use super::ops::Bound;

/// Settles that for each count of a sentence. The error is the place of a test of earlier calls that has no such order.
pub(super) fn settle(meaning: &mut Meaning) -> Result<(), Span> {
    let Meaning::Clauses(clauses) = meaning else { return Ok(()) };
    let mut unordered = None;
    for clause in clauses {
        let permits = clause.effect.permits();
        let is_counting = |term: &Term| matches!(term, Term::Matching { .. } | Term::Aggregate(_));
        let tools = &clause.tools;
        let Some(when) =
            clause.when.as_mut().filter(|when| when.tests().iter().any(|it| it.claim.terms().any(is_counting)))
        else {
            continue;
        };
        when.change_tests(permits, &mut |test, helps| {
            let Claim::Value { subject, predicate, .. } = &mut test.claim else { return };
            let grows = Bound::of(predicate.op).map(|bound| matches!(bound, Bound::Over | Bound::AtLeast));
            let more_is_worse = grows.map(|grows| (grows != test.negated) != helps);
            let mut is_settled = settle_term(subject, tools, more_is_worse);
            for operand in predicate.lists.iter_mut().flatten() {
                is_settled &= settle_term(operand, tools, more_is_worse.map(|is_worse| !is_worse));
            }
            unordered = unordered.take().or((!is_settled).then(|| test.span.clone()));
        });
    }
    unordered.map_or(Ok(()), Err)
}

/// Says whether it could. A list's items need no order, since their count can be unknown for the one call.
fn settle_term(term: &mut Term, tools: &Tools, more_is_worse: Option<bool>) -> bool {
    match term {
        Term::Matching { filter, .. } => {
            filter.takes_unknown = more_is_worse;
            true
        }
        Term::Aggregate(aggregate) => {
            aggregate.only_checked = more_is_worse == Some(false);
            // A charge that was declined must earn no refund. A count of calls asks only how many were made.
            aggregate.only_successes =
                more_is_worse == Some(false) && aggregate.argument().is_some() && aggregate.calls.tools != *tools;
            // Nor does what a near match of the key has earned count.
            aggregate.calls.is_exact |= aggregate.only_successes && !aggregate.calls.same.is_empty();
            aggregate.calls.filter.as_mut().is_none_or(|filter| {
                filter.takes_unknown = more_is_worse;
                more_is_worse.is_some()
            })
        }
        Term::Arithmetic(operation, sides) => {
            let reversed = |is_reversed: Option<bool>| more_is_worse.zip(is_reversed).map(|(worse, it)| worse != it);
            let [left, right] = match operation {
                Operation::Plus => [more_is_worse; 2],
                Operation::Minus => [more_is_worse, reversed(Some(true))],
                Operation::Times | Operation::PercentOf => {
                    [&sides[1], &sides[0]].map(|factor| reversed(factor.number().map(|number| number.is_negative())))
                }
            };
            settle_term(&mut sides[0], tools, left) & settle_term(&mut sides[1], tools, right)
        }
        _ => true,
    }
}
