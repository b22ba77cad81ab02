//! What a session remembers: only what the rules need, in records of bounded size.
//!
//! Records are keyed by what they measure and hold a figure for each tool, so they outlive a change
//! of a rule's wording, limit or tools. Their JSON and their keys are part of the store's format.

mod access;
mod aliases;
mod approvers;
mod asks;
mod calls;
mod carried;
mod changes;
mod check_results;
mod denials;
mod different;
mod doubts;
mod earned;
mod echoes;
mod errors;
mod hidden;
mod idling;
mod kept;
mod keys;
mod layout;
mod lifetime;
mod migration;
mod order;
mod past;
mod renames;
mod results;
mod sessions;
mod sources;
mod sums;
mod suspensions;
mod tally;
mod token_match;
mod tried;
mod unchanged;
mod window;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::plan::Plan;
pub(crate) use access::StateAccess;
pub(crate) use approvers::{Said, Wanted, other_than};
pub(crate) use asks::{Approval, AskTerms, CallRef, Heard};
pub(crate) use calls::Start;
pub(crate) use denials::partitions_of_denials;
pub(crate) use errors::{Status, status_of};
pub(crate) use hidden::Content;
pub(crate) use idling::{Idling, remainder};
pub(crate) use keys::folded as folded_key;
pub(crate) use migration::pool_windows;
pub(crate) use past::{Past, Query};
pub(crate) use renames::{Renames, Succession};
pub(crate) use sessions::Sessions;
pub(crate) use suspensions::{mark_in_use, partition_of_suspensions, resume, suspend, suspended, suspensions};
pub(crate) use unchanged::Unchanged;

use crate::error::Result;
use crate::seal::{Digest, Sealer};
use crate::store::{FIRST_KEY, Place, Store, Transaction, sibling};
use crate::time::Time;

/// Labels, each with whether it is sure.
type Labels = BTreeMap<String, bool>;

/// The record that every step of a session reads.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct SessionHeader {
    labels: Labels,
    /// Whether the store has seen the conversation's calls, so that none is left to adopt.
    has_history: bool,
    /// Asks that wait, and approvals that are not used yet.
    open_asks: usize,
    /// Whether the conversation had turns whose calls the store has not seen, and was not shown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_unseen_calls: bool,
    /// Whether those calls are missing from the session's counts and totals.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_lost_counts: bool,
    /// Whether the session has been shown a prompt or a reply while a rule labelled those.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_messages: bool,
    /// A session of format 1 has none until it is next used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    idling: Option<Idling>,
    /// Whether the session has been idle for so long that its texts, results and asks were dropped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_idled: bool,
    /// Whether there were results among them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_lost_results: bool,
    /// Format 1 did not date approvals. They count as given at this time, when it last used the session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_used_in_format_1: Option<Time>,
    /// The number of the latest start or end of a call, where rules ask which call came first.
    #[serde(default, skip_serializing_if = "is_zero")]
    last_number: u64,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// Which session, in which store.
#[derive(Clone, Copy)]
pub(crate) struct Address<'a> {
    pub(crate) store: &'a dyn Store,
    pub(crate) sealer: &'a Sealer,
    pub(crate) namespace: &'a str,
    pub(crate) partition: Digest,
    pub(crate) idle_seconds: u64,
    pub(crate) idling: Idling,
    pub(crate) renames: &'a Renames,
}

/// One session's state, locked for one step. Dropping it changes nothing.
pub(crate) struct Ledger<'a> {
    records: Transaction<'a>,
    sealer: &'a Sealer,
    /// Whether what is written outlives the process.
    is_database: bool,
    namespace: &'a str,
    partition: Digest,
    now: Time,
    idling: Idling,
    renames: &'a Renames,
}

pub(crate) fn partition_of_session(namespace: &str, id: &str) -> Digest {
    Digest::of(&[b"session", namespace.as_bytes(), id.as_bytes()])
}

impl<'a> Ledger<'a> {
    /// Locks the session, with the `partitions` outside it that the step uses.
    pub(crate) fn open(address: Address<'a>, mut partitions: Vec<Digest>, now: Time) -> Result<Self> {
        let Address { store, sealer, namespace, partition, idle_seconds, idling, renames } = address;
        let pair = [partition, sibling(partition)];
        partitions.extend(pair);
        let mut records = Transaction::begin(store, partitions, now)?;
        let (partition, labels) = lifetime::choose(&mut records, pair, now, idle_seconds)?;
        records.keep_until(partition, store.expiry().start_of_lifetime(now).plus(idle_seconds))?;
        let mut ledger =
            Self { records, sealer, is_database: store.blocks(), namespace, partition, now, idling, renames };
        ledger.date_old_approvals(idle_seconds)?;
        ledger.add_labels(labels.iter().map(|(label, is_sure)| (label, *is_sure)))?;
        ledger.rename_labels()?;
        Ok(ledger)
    }

    pub(crate) fn commit(mut self) -> Result<()> {
        if self.records.is_in_use(self.partition) {
            let said = self.header()?.idling;
            let idling = Some(self.idling.after(said));
            if idling != said {
                self.update_header(|header| header.idling = idling)?;
            }
        }
        self.records.commit()
    }

    pub(crate) fn labels(&mut self) -> Result<Vec<String>> {
        Ok(self.header()?.labels.keys().cloned().collect())
    }

    pub(crate) fn sure_labels(&mut self) -> Result<Vec<String>> {
        Ok(self.header()?.labels.iter().filter(|(_, is_sure)| **is_sure).map(|(label, _)| label.clone()).collect())
    }

    /// Labels the session for sure.
    pub(crate) fn label<'l>(&mut self, labels: impl IntoIterator<Item = &'l String>) -> Result<()> {
        self.add_labels(labels.into_iter().map(|label| (label, true)))
    }

    /// Each comes with whether it is sure.
    pub(crate) fn add_labels<'l>(&mut self, labels: impl IntoIterator<Item = (&'l String, bool)>) -> Result<()> {
        for (label, is_sure) in labels {
            if self.header()?.labels.get(label) < Some(&is_sure) {
                self.update_header(|header| header.labels.extend([(label.clone(), is_sure)]))?;
            }
        }
        Ok(())
    }

    /// Notes that the host shows this session its messages, and says whether that is new.
    pub(crate) fn note_message(&mut self, plan: &Plan) -> Result<bool> {
        let is_new = !plan.session.message_labels.is_empty() && !self.header()?.has_messages;
        if is_new {
            self.update_header(|header| header.has_messages = true)?;
        }
        Ok(is_new)
    }

    fn header(&mut self) -> Result<Arc<SessionHeader>> {
        self.records.read(self.place(FIRST_KEY))
    }

    fn update_header(&mut self, change: impl FnOnce(&mut SessionHeader)) -> Result<()> {
        self.records.update(self.place(FIRST_KEY), change)
    }

    fn place(&self, key: Digest) -> Place {
        Place { partition: self.partition, key }
    }
}

/// Adds labels to others. A label that is sure stays so.
fn merge(into: &mut Labels, labels: &Labels) {
    for (label, is_sure) in labels {
        *into.entry(label.clone()).or_default() |= is_sure;
    }
}
