//! Tests that have no subject: the session's labels, its earlier calls, and the host's checks.

use crate::lang::ir::{Calls, Claim, Recency, Situation};
use crate::truth::Truth;

pub(crate) fn is_labelled(wanted: &[String], call: &Situation<'_>) -> Truth {
    let labels = call.history.labels().into_iter();
    Truth::any(labels.filter(|(label, _)| wanted.contains(label)).map(|(_, truth)| truth))
}

/// It is unknown if this call lacks the argument that the earlier one must share.
pub(crate) fn was_called(calls: &Calls, recency: Option<&Recency>, call: &Situation<'_>) -> Truth {
    let has_other_key = if let Some(Recency::Since(since)) = recency { call.key(since).is_some() } else { true };
    let key = call.key(calls).filter(|_| has_other_key);
    key.map_or(Truth::Unknown, |key| call.history.was_called(calls, key.as_deref(), recency))
}

/// That one of these tests holds, or that it does not, for a reason.
pub(crate) fn finding(claim: &Claim, holds: bool) -> Option<String> {
    let not = if holds { "" } else { "not " };
    match claim {
        Claim::Passes(check) => Some(format!("the check {check} said {}", if holds { "yes" } else { "no" })),
        Claim::Called { calls, recency } => Some(match recency {
            None => format!("{calls} was {not}called"),
            Some(Recency::Within(_)) => format!("{calls} was {not}called recently"),
            Some(Recency::Previous) => format!("the previous call was {not}to {calls}"),
            Some(since) => format!("{calls} was {not}called {since}"),
        }),
        Claim::Labelled(_) => Some(format!("the session is {not}{claim}")),
        Claim::Value { .. } => None,
    }
}

/// Why one of these tests is unknown, for a reason.
pub(crate) fn doubt(claim: &Claim) -> Option<String> {
    match claim {
        Claim::Passes(check) => Some(format!("the check {check} gave no answer")),
        Claim::Called { recency: Some(Recency::Since(since)), .. } => Some(format!(
            "no such call is known to have succeeded after the last call to {since} ended (one of them may be running)"
        )),
        Claim::Called { .. } => {
            Some("no such call is known to have succeeded (it may have reported an error, or be running)".to_owned())
        }
        Claim::Labelled(_) => Some("the call that gives the label has not succeeded".to_owned()),
        Claim::Value { .. } => None,
    }
}
