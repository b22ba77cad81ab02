//! Typed records in locked partitions. Nothing reaches the store before the commit.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::{Change, Found, Locked, Place, Record, Store, damaged, failure};
use crate::error::Result;
use crate::seal::Digest;
use crate::time::Time;

pub(crate) struct Transaction<'a> {
    store: &'a dyn Store,
    now: Time,
    locked: Box<dyn Locked + 'a>,
    /// One for each locked partition, in their order.
    changes: Vec<Change>,
    seen: BTreeMap<Place, Slot>,
}

struct Slot {
    record: Option<Arc<dyn Record>>,
    is_changed: bool,
}

impl<'a> Transaction<'a> {
    /// Locks partitions. Of one that has expired by a time that the store trusts, only its remainder is read.
    pub(crate) fn begin(store: &'a dyn Store, partitions: Vec<Digest>, now: Time) -> Result<Self> {
        store.expiry().observe(store, now)?;
        let mut records = Self::lock(store, partitions, now)?;
        let cutoff = store.expiry().cutoff(now);
        let partitions = records.changes.iter().map(|change| change.partition);
        let is_expired = |partition: &Digest| records.locked.expiry(*partition).is_some_and(|expiry| expiry <= cutoff);
        for partition in partitions.filter(is_expired).collect::<Vec<_>>() {
            if !records.reduce(partition)? {
                records.clear(partition)?;
            }
        }
        Ok(records)
    }

    /// Locks partitions, and reads them as they are, expired or not.
    ///
    /// All take their locks in one order, so that none waits for another that waits for it.
    pub(crate) fn lock(store: &'a dyn Store, mut partitions: Vec<Digest>, now: Time) -> Result<Self> {
        partitions.sort_unstable();
        partitions.dedup();
        let changes = partitions.iter().copied().map(Change::none).collect();
        Ok(Self { store, now, locked: store.lock(&partitions)?, changes, seen: BTreeMap::new() })
    }

    pub(crate) fn get<T: Record + DeserializeOwned>(&mut self, place: Place) -> Result<Option<Arc<T>>> {
        let record = match self.seen.get(&place) {
            Some(slot) => slot.record.clone(),
            None => {
                let is_cleared = change_of(&mut self.changes, place.partition)?.is_cleared;
                let found = if is_cleared { None } else { self.locked.get(place)? };
                let record = found.map(decoded::<T>).transpose()?;
                self.seen.insert(place, Slot { record: record.clone(), is_changed: false });
                record
            }
        };
        let typed = |record: Arc<dyn Record>| (record as Arc<dyn Any + Send + Sync>).downcast();
        record.map(typed).transpose().map_err(|_| damaged("a record is of another kind"))
    }

    /// The store's [shared record](Locked::shared_record).
    pub(crate) fn shared_record<T: Record + DeserializeOwned>(&mut self) -> Result<Option<Arc<T>>> {
        let typed = |found: Found| found.decode().ok_or_else(|| damaged("a record is of another kind"));
        self.locked.shared_record()?.map(typed).transpose()
    }

    /// A record that another one points to.
    pub(crate) fn need<T: Record + DeserializeOwned>(&mut self, place: Place) -> Result<Arc<T>> {
        self.get(place)?.ok_or_else(|| damaged("a record is missing"))
    }

    /// A record, or its empty form.
    pub(crate) fn read<T: Record + DeserializeOwned + Default>(&mut self, place: Place) -> Result<Arc<T>> {
        self.get(place).map(Option::unwrap_or_default)
    }

    pub(crate) fn update<T: Record + DeserializeOwned + Default + Clone, R>(
        &mut self,
        place: Place,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        let mut record = Arc::unwrap_or_clone(self.read(place)?);
        let outcome = change(&mut record);
        self.put(place, record);
        Ok(outcome)
    }

    pub(crate) fn put(&mut self, place: Place, record: impl Record) {
        self.seen.insert(place, Slot { record: Some(Arc::new(record)), is_changed: true });
    }

    pub(crate) fn remove(&mut self, place: Place) {
        self.seen.insert(place, Slot { record: None, is_changed: true });
    }

    /// Whole seconds spare a database the write, for all but the first call in each.
    pub(crate) fn keep_until(&mut self, partition: Digest, time: Time) -> Result<()> {
        let change = change_of(&mut self.changes, partition)?;
        change.keep_until = change.keep_until.max(Some(time.rounded_up()));
        Ok(())
    }

    /// When a partition expires, or `None` if it holds nothing from before this transaction.
    pub(crate) fn expiry(&self, partition: Digest) -> Option<Time> {
        let index = self.changes.binary_search_by_key(&partition, |change| change.partition).ok()?;
        let Change { is_cleared, is_reduced, .. } = self.changes[index];
        if is_reduced { Some(Time::NEVER) } else { self.locked.expiry(partition).filter(|_| !is_cleared) }
    }

    /// Whether a partition will exist after the commit.
    pub(crate) fn is_in_use(&self, partition: Digest) -> bool {
        self.expiry(partition).is_some() || self.seen.range(places_of(partition)).any(|(_, slot)| slot.is_changed)
    }

    /// Replaces an expired partition's records with their remainder. If there is none, it gives false and does nothing.
    pub(crate) fn reduce(&mut self, partition: Digest) -> Result<bool> {
        let remainder = (self.store.expiry().remainder)(&self.locked.contents(partition)?);
        if remainder.is_empty() {
            return Ok(false);
        }
        self.clear(partition)?;
        change_of(&mut self.changes, partition)?.is_reduced = true;
        for (key, record) in remainder {
            self.seen.insert(Place { partition, key }, Slot { record: Some(record), is_changed: true });
        }
        Ok(true)
    }

    /// Removes all of a partition's records.
    pub(crate) fn clear(&mut self, partition: Digest) -> Result<()> {
        let change = change_of(&mut self.changes, partition)?;
        (change.is_cleared, change.is_reduced) = (self.locked.expiry(partition).is_some(), false);
        let places = places_of(partition);
        self.seen.range_mut(places).for_each(|(_, slot)| *slot = Slot { record: None, is_changed: false });
        Ok(())
    }

    pub(crate) fn commit(self) -> Result<()> {
        let (store, now) = (self.store, self.now);
        self.write()?;
        store.expiry().sweep_if_due(store, now);
        Ok(())
    }

    /// Commits, and sweeps nothing.
    pub(crate) fn write(mut self) -> Result<()> {
        for (place, slot) in self.seen.into_iter().filter(|(_, slot)| slot.is_changed) {
            change_of(&mut self.changes, place.partition)?.records.push((place.key, slot.record));
        }
        self.locked.commit(self.changes)
    }
}

fn places_of(partition: Digest) -> RangeInclusive<Place> {
    Place { partition, key: Digest::ZERO }..=Place { partition, key: Digest([u8::MAX; 32]) }
}

fn change_of(changes: &mut [Change], partition: Digest) -> Result<&mut Change> {
    let index = changes.binary_search_by_key(&partition, |change| change.partition);
    index.map(|index| &mut changes[index]).map_err(|_| failure("internal error: a record was used without its lock"))
}

fn decoded<T: Record + DeserializeOwned>(found: Found) -> Result<Arc<dyn Record>> {
    match found {
        Found::Live(record) => Ok(record),
        Found::Json(json) => Ok(Arc::new(serde_json::from_str::<T>(&json).map_err(damaged)?)),
    }
}
