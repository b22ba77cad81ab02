//! A rule that means to stop the calls that leave an argument out, where a default stands in for it.

use super::conditions::{Mistake, Site};
use crate::catalog::Argument;
use crate::lang::ir::{Claim, Condition, Predicate, Term, Test};
use crate::lang::ops::{self, Bound};
use crate::value::Value;

pub(super) fn check(test: &Test, site: &Site<'_>) -> Option<Mistake> {
    let Claim::Value { quantifier: None, subject: subject @ Term::Argument(path), predicate } = &test.claim else {
        return None;
    };
    // A sentence that also tests the value judges the default by that test.
    let tests_value = |other: &&Test| {
        other.claim.subject().and_then(Term::argument) == Some(path)
            && other.claim.predicate().is_some_and(|predicate| predicate.op != ops::PRESENT)
    };
    if predicate.op != ops::PRESENT || test.negated != site.stops || site.rule.tests().iter().any(tests_value) {
        return None;
    }
    let default_of = |tool| Argument::resolve(tool, path, false).ok()?.default().cloned();
    let (tool, default) = site.tools().find_map(|tool| Some((tool.full_name(), default_of(tool)?)))?;
    let is_default = match default {
        Value::List(items) if items.is_empty() => {
            Some((Term::Length(Box::new(subject.clone())), Bound::AtMost.predicate(0.into())))
        }
        Value::List(_) | Value::Object(_) => None,
        value => Some((subject.clone(), Predicate::new(ops::IS, vec![Term::Constant(value)]))),
    };
    let meant = is_default.and_then(|(subject, predicate)| {
        let claim = Claim::Value { quantifier: None, subject, predicate };
        let value = Test::new(claim, !test.negated, test.span.clone()).into();
        let has_no_default = site.tools().any(|tool| default_of(tool).is_none());
        let parts = has_no_default.then(|| test.clone().into()).into_iter().chain([value]);
        Condition::joined(parts.collect(), !test.negated)
    });
    let cause = format!("`{path}` of `{tool}` has a default, so it is present even when a call leaves it out");
    Some(Mistake { cause, meant, on_purpose: None })
}
