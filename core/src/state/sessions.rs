//! Finds asks in all of a namespace's sessions, for someone who has neither their ids nor their rules.

use std::sync::LazyLock;

use super::asks::{AskTerms, key_of_ask, key_of_waiting};
use super::{Idling, Ledger, Renames};
use crate::decision::Decision;
use crate::error::Result;
use crate::seal::{Digest, Sealer};
use crate::store::{Store, Transaction, is_damage};
use crate::time::Time;

static NO_RENAMES: LazyLock<Renames> = LazyLock::new(Renames::default);

/// The sessions of one namespace, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Sessions<'a> {
    pub(crate) store: &'a dyn Store,
    pub(crate) sealer: &'a Sealer,
    pub(crate) namespace: &'a str,
    pub(crate) now: Time,
}

impl<'a> Sessions<'a> {
    /// The asks that wait, each with its time, the oldest first. `seconds` serves those that have no terms.
    pub(crate) fn pending(self, seconds: u64) -> Result<Vec<(Option<Time>, Decision)>> {
        let mut all = Vec::new();
        for partition in self.store.partitions_with(key_of_waiting())? {
            let asks = |mut ledger: Ledger<'_>| {
                let waiting = ledger.waiting_asks()?;
                let dated = |id: &String| {
                    let terms = ledger.terms_of(id)?;
                    let ask = ledger.asked(id, terms.map_or(seconds, |terms| terms.approval_seconds))?;
                    Ok((terms.map(|terms| terms.at), ask))
                };
                waiting.iter().map(dated).collect::<Result<Vec<_>>>()
            };
            match self.open(partition).and_then(|ledger| ledger.map(asks).transpose()) {
                // No call of a damaged session can run, and it must not hide the asks of the others.
                Err(cause) if is_damage(&cause) => {}
                found => all.extend(found?.into_iter().flatten()),
            }
        }
        all.sort_by_key(|(at, _)| *at);
        Ok(all)
    }

    /// The session in which an ask is open, with the ask's terms if it has any.
    pub(crate) fn with_ask(self, id: &str) -> Result<Option<(Ledger<'a>, Option<AskTerms>)>> {
        for partition in self.store.partitions_with(key_of_ask(id))? {
            let Some(mut ledger) = self.open(partition)? else { continue };
            let terms = ledger.terms_of(id)?;
            // An answer is a step of the session, so the approved call finds it as after any other step.
            if let Some(terms) = terms {
                ledger.records.keep_until(partition, self.now.plus(terms.idle_seconds))?;
            }
            return Ok(Some((ledger, terms)));
        }
        Ok(None)
    }

    /// Locks a session as it is. One that has expired has lost its asks, and gives `None`.
    fn open(self, partition: Digest) -> Result<Option<Ledger<'a>>> {
        let Self { store, sealer, namespace, now } = self;
        let records = Transaction::lock(store, vec![partition], now)?;
        let is_live = records.expiry(partition).is_some_and(|expiry| now < expiry);
        let (is_database, idling, renames) = (store.blocks(), Idling::KeepHistory, &*NO_RENAMES);
        Ok(is_live.then_some(Ledger { records, sealer, is_database, namespace, partition, now, idling, renames }))
    }
}

impl Ledger<'_> {
    /// Commits a session from [`Sessions::with_ask`]. How it idles stays as its own gate has said.
    pub(crate) fn commit_answer(self) -> Result<()> {
        self.records.write()
    }
}
