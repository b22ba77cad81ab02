//! What is left of a session that has been idle: all that restricts it, and none of its texts, results and asks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::SessionHeader;
use super::calls::Called;
use super::keys::Spellings;
use super::sources::{self, TextIndexes};
use super::tally::Tally;
use crate::seal::Digest;
use crate::store::{Contents, FIRST_KEY, Found, Record, Remainder};

/// What becomes of a session when it idles. Its header says so, since the gate that sweeps it may have other rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Idling {
    /// It is deleted, as the user has set an idle time-out.
    Forget,
    /// It stays if it has a label, a count or a total.
    KeepLimits,
    /// It also stays if it has a call, a text or a result, as some rule would allow more without them.
    KeepHistory,
}

impl Idling {
    pub(crate) fn new(history_restricts: bool, has_timeout: bool) -> Self {
        match (has_timeout, history_restricts) {
            (true, _) => Self::Forget,
            (false, false) => Self::KeepLimits,
            (false, true) => Self::KeepHistory,
        }
    }

    /// What a session's header says once a gate with this setting has used it.
    pub(super) fn after(self, earlier: Option<Self>) -> Self {
        if self == Self::KeepLimits && earlier == Some(Self::KeepHistory) { Self::KeepHistory } else { self }
    }
}

/// The remainder for a gate's store. A session of format 1 does not say how it idles, so the gate's option decides.
pub(crate) fn remainder(has_timeout: bool) -> Remainder {
    if has_timeout { |all| reduced(all, Idling::Forget) } else { |all| reduced(all, Idling::KeepHistory) }
}

fn reduced(contents: &Contents, unless_said: Idling) -> Vec<(Digest, Arc<dyn Record>)> {
    // Every other kind of partition starts with a record of its own type.
    let header = contents.get(&FIRST_KEY).map_or_else(|| Some(Arc::default()), Found::decode::<SessionHeader>);
    let Some(header) = header else { return Vec::new() };
    let idling = header.idling.unwrap_or(unless_said);
    if idling == Idling::Forget {
        return Vec::new();
    }
    let mut has_limits = !header.labels.is_empty() || header.has_lost_counts;
    let mut kept: Vec<(Digest, Arc<dyn Record>)> = Vec::new();
    let (mut has_history, mut has_lost_results) =
        (header.has_unseen_calls || header.has_idled, header.has_lost_results);
    // Keys are digests, so a record is told by its type. No two of these types read each other's JSON.
    for (key, found) in contents.iter().filter(|(key, _)| **key != FIRST_KEY) {
        if let Some(sums) = found.decode::<Tally>() {
            has_limits |= sums.restricts();
            kept.extend((!sums.is_zero()).then_some((*key, sums as _)));
        } else if let Some(called) = found.decode::<Called>() {
            has_history = true;
            kept.push((*key, called));
        } else if let Some(indexes) = found.decode::<TextIndexes>() {
            has_history = true;
            kept.push((*key, Arc::new(sources::without_text(&indexes))));
        } else if let Some(spellings) = found.decode::<Spellings>() {
            kept.push((*key, spellings));
        } else if super::kept::is_result(found) || super::check_results::is_index(found) {
            (has_history, has_lost_results) = (true, true);
        }
    }
    if !(has_limits || has_history && idling == Idling::KeepHistory) {
        return Vec::new();
    }
    let header = Arc::unwrap_or_clone(header);
    let header = SessionHeader { open_asks: 0, has_idled: true, has_lost_results, idling: Some(idling), ..header };
    kept.push((FIRST_KEY, Arc::new(header)));
    kept
}
