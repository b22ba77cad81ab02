//! The agents and sessions that an operator has stopped.
//!
//! They are one record, which every call reads without a lock, so that no two sessions wait for each other.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::Ledger;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::limits;
use crate::principal::Principal;
use crate::seal::{Digest, Sealer};
use crate::store::{FIRST_KEY, Found, Place, Store, Transaction, is_damage};
use crate::suspension::{Suspension, Target};
use crate::time::Time;

/// The suspensions of one namespace, the oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Suspensions {
    suspensions: Vec<Suspension>,
}

/// A gate with another key cannot read this one's state, and so has a record of its own.
pub(crate) fn partition_of_suspensions(sealer: &Sealer, namespace: &str) -> Digest {
    sealer.seal(&[b"suspensions", namespace.as_bytes()])
}

/// The suspensions in force, or `None` if no gate has used the namespace with this key.
pub(crate) fn suspensions(store: &dyn Store) -> Result<Option<Vec<Suspension>>> {
    let found = Transaction::lock(store, Vec::new(), Time::default())?.shared_record::<Suspensions>();
    Ok(found.map_err(with_repair)?.map(|record| record.suspensions.clone()))
}

/// Writes an empty record where there is none. By that an operator can tell a namespace in use from a mistyped one.
pub(crate) fn mark_in_use(store: &dyn Store) -> Result<()> {
    let found = Transaction::lock(store, Vec::new(), Time::default())?.shared_record::<Suspensions>();
    // A damaged record denies every call, and an operator needs a gate to repair it.
    if found.is_ok_and(|record| record.is_none()) { change(store, |_| Ok(())) } else { Ok(()) }
}

/// Adds a suspension in the place of any with the same target.
pub(crate) fn suspend(store: &dyn Store, suspension: &Suspension) -> Result<()> {
    let add = |all: &mut Vec<Suspension>| {
        all.retain(|other| !is_same(&other.target, &suspension.target));
        if all.len() >= limits::SUSPENSIONS && suspension.target != Target::Everything {
            let message = format!("the namespace is at its limit of {} suspensions", limits::SUSPENSIONS);
            let help = "resume some, or suspend everything";
            return Err(Error::new(ErrorKind::Usage, Diagnostic::error(message).with_help(help)));
        }
        all.push(suspension.clone());
        Ok(())
    };
    match change(store, add) {
        // Stopping everything covers whatever the damaged record held.
        Err(cause) if is_damage(&cause) && suspension.target == Target::Everything => {
            store.forget(store.shared_partition()).and_then(|()| change(store, add))
        }
        changed => changed,
    }
}

/// Removes the suspension with this very target, if `before` succeeds, and says whether there was one.
pub(crate) fn resume(store: &dyn Store, target: &Target, before: impl FnOnce() -> Result<()>) -> Result<bool> {
    change(store, |all| {
        let Some(index) = all.iter().position(|other| is_same(&other.target, target)) else { return Ok(false) };
        all.remove(index);
        before().map(|()| true)
    })
}

/// The target of a suspension that covers this session, or one of these agents. It locks no session.
pub(crate) fn suspended(store: &dyn Store, session: &str, agents: &[Arc<Principal>]) -> Result<Option<Target>> {
    covering(&mut Transaction::lock(store, Vec::new(), Time::default())?, session, agents)
}

impl Ledger<'_> {
    /// [`suspended`], for a step that has locked its session.
    pub(crate) fn suspended(&mut self, session: &str, agents: &[Arc<Principal>]) -> Result<Option<Target>> {
        covering(&mut self.records, session, agents)
    }
}

fn covering(records: &mut Transaction<'_>, session: &str, agents: &[Arc<Principal>]) -> Result<Option<Target>> {
    let Some(record) = records.shared_record::<Suspensions>().map_err(with_repair)? else { return Ok(None) };
    Ok(record.covering(session, agents).cloned())
}

/// False only for a sound record with no suspension that covers this session or one of these agents.
pub(super) fn may_cover(record: &Found, session: &str, agents: &[Arc<Principal>]) -> bool {
    record.decode::<Suspensions>().is_none_or(|record| record.covering(session, agents).is_some())
}

impl Suspensions {
    fn covering(&self, session: &str, agents: &[Arc<Principal>]) -> Option<&Target> {
        self.suspensions.iter().map(|suspension| &suspension.target).find(|target| match target {
            Target::Everything => true,
            Target::Agent(id) => agents.iter().any(|agent| is_same_id(&agent.id, id)),
            Target::Session(id) => is_same_id(session, id),
        })
    }
}

fn change<T>(store: &dyn Store, edit: impl FnOnce(&mut Vec<Suspension>) -> Result<T>) -> Result<T> {
    let place = Place { partition: store.shared_partition(), key: FIRST_KEY };
    let mut records = Transaction::lock(store, vec![place.partition], Time::default())?;
    let outcome = records.update(place, |record: &mut Suspensions| edit(&mut record.suspensions))??;
    records.write().map(|()| outcome)
}

fn is_same(one: &Target, other: &Target) -> bool {
    match (one, other) {
        (Target::Agent(one), Target::Agent(other)) | (Target::Session(one), Target::Session(other)) => {
            is_same_id(one, other)
        }
        _ => one == other,
    }
}

/// An operator's keyboard may spell an accent in another way than the host does.
fn is_same_id(one: &str, other: &str) -> bool {
    one == other || (!one.is_ascii() && one.nfc().eq(other.nfc()))
}

fn with_repair(cause: Error) -> Error {
    let message =
        format!("{}. It lists the suspensions: to replace it, suspend everything and resume", cause.summary());
    Error::new(cause.kind(), message)
}
