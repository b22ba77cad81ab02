//! Tests that look at fewer of a list's items, or at more of the earlier calls, than a reader takes them to.

use super::conditions::{Mistake, Site};
use crate::lang::ir::{Calls, Claim, Quantifier, Term, Test};

/// `every` where a true test stops the call, or `some` where it lets the call through.
pub(super) fn one_item_excuses(test: &Test, site: &Site<'_>) -> Option<Mistake> {
    if !test.is_lenient(site.stops) || site.rule.wording.stressed_quantifiers.contains(&test.span.start) {
        return None;
    }
    let strict = if site.stops { Quantifier::Some } else { Quantifier::Every };
    Some(Mistake {
        cause: "one harmless item lets all the others escape this rule".to_owned(),
        meant: Some(test.about(Some(strict), test.claim.subject()?.clone()).into()),
        // The printer stresses a quantifier that stands where this one does.
        on_purpose: Some(test.clone().into()),
    })
}

/// A call about one invoice that meets a rule about another.
pub(super) fn any_earlier_call_counts(test: &Test, site: &Site<'_>) -> Option<Mistake> {
    let is_stated = site.rule.wording.any_values.iter().any(|start| test.span.contains(start));
    if is_stated || test.claim.calls().is_empty() {
        return None;
    }
    let (mut meant, mut first_key) = (test.clone(), None);
    let mut tie = |calls: &mut Calls| {
        let mut keys = calls.unmatched_keys(site.tools, site.catalog);
        if let Some(key) = keys.first() {
            first_key.get_or_insert_with(|| key.clone());
            keys.sort();
            calls.same = keys;
        }
    };
    match &mut meant.claim {
        // Where an earlier call stops this one, counting more of them only denies more.
        Claim::Called { calls, .. } if test.negated == site.stops => tie(calls),
        Claim::Value { subject, predicate, .. } => {
            for side in std::iter::once(subject).chain(predicate.lists.iter_mut().flatten()) {
                side.change(&mut |part| {
                    if let Term::Returned(returned) | Term::Entry { of: returned, .. } = part {
                        tie(&mut returned.by);
                    }
                });
            }
        }
        _ => {}
    }
    Some(Mistake {
        cause: format!("an earlier call with any other `{}` counts here too", first_key?),
        meant: Some(meant.into()),
        // The printer adds `with any`.
        on_purpose: Some(test.clone().into()),
    })
}
