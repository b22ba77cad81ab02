//! Which tests are unknown of a negative value.
//!
//! Whoever writes `at most 500` seldom means to admit -9,000,000. So a bound or a total takes a negative argument at
//! face value only if its sentence shows that the author thought of such values.

use std::collections::HashSet;
use std::sync::Arc;

use super::ir::{Claim, Clause, Condition, Meaning, Term, Test};

/// Marks those tests of a sentence.
pub(super) fn mark(meaning: &mut Meaning) {
    let Meaning::Clauses(clauses) = meaning else { return };
    let signed: HashSet<_> = clauses.iter().flat_map(Clause::tests).filter_map(signed_by).map(str::to_owned).collect();
    clauses.iter_mut().filter_map(|clause| clause.when.as_mut()).for_each(|when| mark_within(when, &signed));
}

/// The argument that a test bounds by zero or less, or compares with a negative number. `is not 0` is no sign of that.
fn signed_by(test: &Test) -> Option<&str> {
    let Claim::Value { subject: Term::Argument(path), predicate, .. } = &test.claim else { return None };
    let is_bound = predicate.op.holds_below_zero().is_some();
    let mut numbers = predicate.operands().filter_map(|operand| operand.constant()?.as_number());
    numbers.any(|number| number.is_negative() || (is_bound && *number == 0.into())).then_some(path)
}

fn mark_within(condition: &mut Condition, signed: &HashSet<String>) {
    match condition {
        Condition::And(parts) | Condition::Or(parts) => parts.iter_mut().for_each(|part| mark_within(part, signed)),
        Condition::Not(inner) => mark_within(inner, signed),
        Condition::Test(test) => {
            let Claim::Value { subject, predicate, .. } = &test.claim else { return };
            let path = match subject {
                Term::Argument(path) if predicate.op.holds_below_zero().is_some() => path,
                Term::Total { argument, .. } => argument,
                _ => return,
            };
            if !signed.contains(path) {
                Arc::make_mut(test).doubts_negatives = true;
            }
        }
    }
}
