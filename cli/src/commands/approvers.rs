//! People who approve, as the command's inputs name them.

use cedargate::{Approver, Decision, Principal, Result, Session, Value, Verdict};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// A name, or a principal.
#[derive(Clone)]
pub(super) struct By(pub(super) Approver);

impl By {
    /// Reads a flag's value: a name, or a principal as JSON.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        match text.trim_start().starts_with('{') {
            true => serde_json::from_str(text).map_err(|cause| cause.to_string()),
            false => Ok(Self(text.into())),
        }
    }
}

impl<'de> Deserialize<'de> for By {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        match Value::deserialize(parser)? {
            Value::Text(name) => Ok(Self(name.as_str().into())),
            given @ Value::Object(_) => {
                let principal = serde_json::to_value(&given).and_then(serde_json::from_value::<Principal>);
                principal.map(|principal| Self(principal.into())).map_err(D::Error::custom)
            }
            _ => Err(D::Error::custom("an approver is a name, or an object with `id` and `roles`")),
        }
    }
}

/// Decides a call. If that is an ask, these people approve it and it is decided again.
///
/// It also gives the cause for each approval that did not count.
pub(super) fn check_with(session: &Session, tool: &str, args: Value, people: &[By]) -> (Decision, Vec<String>) {
    if people.is_empty() {
        return (session.check(tool, args), Vec::new());
    }
    // A peek finds the ask that an earlier run left pending, and those who approved it then.
    let peeked = session.peek(tool, args.clone());
    let is_pending = |id: &String| session.pending().is_ok_and(|asks| asks.iter().any(|ask| ask.id == *id));
    let ask = if peeked.verdict == Verdict::Ask && is_pending(&peeked.id) {
        peeked
    } else {
        session.check(tool, args.clone())
    };
    if ask.verdict != Verdict::Ask {
        return (ask, Vec::new());
    }
    let (counted, causes) = approve_all(session, &ask, people);
    (if counted { session.check(tool, args) } else { ask }, causes)
}

/// Says whether any of these people's approvals counted, and gives the cause for each that did not.
pub(super) fn approve_all(session: &Session, ask: &Decision, people: &[By]) -> (bool, Vec<String>) {
    let (mut counted, mut causes) = (false, Vec::new());
    for By(person) in people {
        match session.approve_as(&ask.id, person.clone()) {
            Ok(true) => return (true, causes),
            Ok(false) => counted = true,
            Err(cause) => causes.push(cause.summary()),
        }
    }
    (counted, causes)
}
