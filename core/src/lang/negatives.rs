//! Which tests are unknown of a negative value.
//!
//! Whoever writes `at most 500` seldom means to admit -9,000,000. So a bound or a total takes a negative argument at
//! face value only if its sentence shows that the author thought of such values.

use std::collections::HashSet;

use super::ir::{Claim, Clause, Condition, Meaning, Term, Test};

/// Marks those tests of a sentence.
pub(super) fn mark(meaning: &mut Meaning) {
    let Meaning::Clauses(clauses) = meaning else { return };
    let signed = signed_among(clauses.iter().flat_map(Clause::tests));
    clauses.iter_mut().filter_map(|clause| clause.when.as_mut()).for_each(|when| mark_within(when, &signed));
}

/// Marks the tests of a `where`. It stands by itself, so that it picks the same calls in every sentence.
pub(super) fn mark_alone(condition: &mut Condition) {
    mark_within(condition, &signed_among(condition.tests().into_iter()));
}

fn signed_among<'a>(tests: impl Iterator<Item = &'a Test>) -> HashSet<String> {
    tests.filter_map(signed_by).map(str::to_owned).collect()
}

/// The argument that a test bounds by zero or less, or compares with a negative number. `is not 0` is no sign of that.
fn signed_by(test: &Test) -> Option<&str> {
    let Claim::Value { subject: Term::Argument(path), predicate, .. } = &test.claim else { return None };
    let is_bound = predicate.op.holds_below_zero().is_some();
    let mut numbers = predicate.operands().filter_map(|operand| operand.constant()?.as_number());
    numbers.any(|number| number.is_negative() || (is_bound && *number == 0.into())).then_some(path)
}

fn mark_within(condition: &mut Condition, signed: &HashSet<String>) {
    condition.change_tests(false, &mut |test, _| {
        let is_bound = test.claim.predicate().is_some_and(|predicate| predicate.op.holds_below_zero().is_some());
        let sides = test.claim.sides().filter(|side| is_bound || side.is_measure());
        let paths = sides.flat_map(|side| side.amounts(None)).map(|(path, _)| path);
        test.doubted = paths.filter(|path| !signed.contains(*path)).map(str::to_owned).collect();
    });
}
