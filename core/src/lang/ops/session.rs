//! Tests that have no subject: the session's labels, its earlier calls, and the host's checks.

use crate::lang::ir::{Calls, Claim, Situation};
use crate::truth::Truth;

pub(crate) fn is_labelled(wanted: &[String], call: &Situation<'_>) -> Truth {
    let labels = call.history.labels().into_iter();
    Truth::any(labels.filter(|(label, _)| wanted.contains(label)).map(|(_, truth)| truth))
}

/// It is unknown if this call lacks the argument that the earlier one must share.
pub(crate) fn was_called(calls: &Calls, within_seconds: Option<u64>, call: &Situation<'_>) -> Truth {
    call.key(calls).map_or(Truth::Unknown, |key| call.history.was_called(calls, key, within_seconds))
}

/// That one of these tests holds, or that it does not, for a reason.
pub(crate) fn finding(claim: &Claim, holds: bool) -> Option<String> {
    let not = if holds { "" } else { "not " };
    match claim {
        Claim::Passes(check) => Some(format!("the check {check} said {}", if holds { "yes" } else { "no" })),
        Claim::Called { calls, within_seconds } => {
            Some(format!("{calls} was {not}called{}", if within_seconds.is_some() { " recently" } else { "" }))
        }
        Claim::Labelled(_) => Some(format!("the session is {not}{claim}")),
        Claim::Value { .. } => None,
    }
}

/// Why one of these tests is unknown, for a reason.
pub(crate) fn doubt(claim: &Claim) -> Option<String> {
    match claim {
        Claim::Passes(check) => Some(format!("the check {check} gave no answer")),
        Claim::Called { .. } => {
            Some("no such call is known to have succeeded (it may have reported an error, or be running)".to_owned())
        }
        Claim::Labelled(_) => Some("the call that gives the label has not succeeded".to_owned()),
        Claim::Value { .. } => None,
    }
}
