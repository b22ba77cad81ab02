//! One partition as sealed rows, each naming the key of the next.
//!
//! A seal shows an edited row. The links show a deleted one: a key is absent only when a sealed
//! row spans it. Each look-up takes one query, however large the partition is.

use std::collections::{BTreeMap, BTreeSet};

use super::{Connection, Row, Writes};
use crate::error::Result;
use crate::seal::{Digest, Sealer};
use crate::store::{Change, Contents, FIRST_KEY, Found, Place, damaged, failure};
use crate::time::Time;

type Key = [u8; 32];

/// The version of what a seal covers. It outlasts formats, as only a namespace's own key could seal its rows again.
const SEAL_VERSION: i64 = 1;

/// What the last row links to.
const END: Key = [u8::MAX; 32];

pub(super) struct Chain<'a> {
    partition: Digest,
    sealer: &'a Sealer,
    /// The rows read so far, as they will be after the commit.
    rows: BTreeMap<Key, Row>,
    changed: BTreeSet<Key>,
    /// `None` if the partition does not exist.
    pub(super) expiry: Option<Time>,
}

impl<'a> Chain<'a> {
    /// `first` is the partition's row with the least key.
    pub(super) fn open(partition: Digest, sealer: &'a Sealer, first: Option<Row>) -> Result<Self> {
        let mut chain = Self::empty(partition, sealer);
        if let Some(first) = first {
            let first = Some(chain.verified(first)?).filter(|row| row.key == FIRST_KEY.0).ok_or_else(missing)?;
            chain.expiry = Some(first.expires.map_or(Time::NEVER, Time));
            chain.rows.insert(FIRST_KEY.0, first);
        }
        Ok(chain)
    }

    /// `rows` are all of the partition's, in the order of their keys.
    pub(super) fn whole(partition: Digest, sealer: &'a Sealer, rows: Vec<Row>) -> Result<Self> {
        let links = rows.iter().map(|row| row.next);
        if !rows.is_empty() && !links.eq(rows.iter().skip(1).map(|row| row.key).chain([END])) {
            return Err(missing());
        }
        let mut rows = rows.into_iter();
        let mut chain = Self::open(partition, sealer, rows.next())?;
        for row in rows {
            let row = chain.verified(row)?;
            chain.rows.insert(row.key, row);
        }
        Ok(chain)
    }

    /// The records of a chain that was read [whole](Self::whole).
    pub(super) fn contents(&self) -> Contents {
        self.rows.values().filter_map(|row| Some((Digest(row.key), Found::Json(row.body.clone()?)))).collect()
    }

    fn empty(partition: Digest, sealer: &'a Sealer) -> Self {
        let first = Row { key: FIRST_KEY.0, next: END, expires: None, body: None, seal: Vec::new() };
        Self { partition, sealer, rows: BTreeMap::from([(FIRST_KEY.0, first)]), changed: BTreeSet::new(), expiry: None }
    }

    pub(super) fn get(&mut self, key: Digest, database: &mut dyn Connection) -> Result<Option<String>> {
        let row = self.spanning(key.0, database)?;
        Ok(if row.key == key.0 { row.body.clone() } else { None })
    }

    pub(super) fn apply(mut self, change: Change, database: &mut dyn Connection, writes: &mut Writes) -> Result<()> {
        if change.is_cleared {
            writes.emptied.push(self.partition);
            writes.erases |= change.is_reduced || change.records.is_empty();
            self = Self::empty(self.partition, self.sealer);
        }
        if self.expiry.is_none() && change.records.is_empty() {
            return Ok(());
        }
        let header = self.spanning(FIRST_KEY.0, database)?;
        let expires = Some(change.expiry_after(header.expires.map(Time)).0);
        if std::mem::replace(&mut header.expires, expires) != expires {
            self.changed.insert(FIRST_KEY.0);
        }
        for (key, record) in change.records {
            match record.map(|record| record.to_json()).transpose().map_err(failure)? {
                None if key != FIRST_KEY => self.unlink(key.0, database)?,
                body => self.link(key.0, body, database)?,
            }
        }
        for key in std::mem::take(&mut self.changed) {
            match self.rows.remove(&key) {
                Some(row) => {
                    let seal = self.with_sealed_parts(&row, |parts| self.sealer.seal(parts)).0.to_vec();
                    writes.saved.push((self.partition, Row { seal, ..row }));
                }
                None => writes.removed.push(Place { partition: self.partition, key: Digest(key) }),
            }
        }
        Ok(())
    }

    fn link(&mut self, key: Key, body: Option<String>, database: &mut dyn Connection) -> Result<()> {
        let before = self.spanning(key, database)?;
        let changed = [before.key, key];
        if before.key == key {
            before.body = body;
        } else {
            let next = std::mem::replace(&mut before.next, key);
            self.rows.insert(key, Row { key, next, expires: None, body, seal: Vec::new() });
        }
        self.changed.extend(changed);
        Ok(())
    }

    fn unlink(&mut self, key: Key, database: &mut dyn Connection) -> Result<()> {
        let row = self.spanning(key, database)?;
        if row.key == key {
            let next = row.next;
            let before = self.spanning(just_before(key), database)?;
            before.next = next;
            let changed = [before.key, key];
            self.rows.remove(&key);
            self.changed.extend(changed);
        }
        Ok(())
    }

    /// The row that has this key, or that shows no row has.
    fn spanning(&mut self, key: Key, database: &mut dyn Connection) -> Result<&mut Row> {
        if self.rows.range(..=key).next_back().is_none_or(|(_, row)| row.next <= key) {
            let row = self.fetch(key, database)?.filter(|row| row.key <= key && key < row.next).ok_or_else(missing)?;
            self.rows.insert(row.key, row);
        }
        self.rows.range_mut(..=key).next_back().map(|(_, row)| row).ok_or_else(missing)
    }

    fn fetch(&self, key: Key, database: &mut dyn Connection) -> Result<Option<Row>> {
        database
            .row_up_to(Place { partition: self.partition, key: Digest(key) })?
            .map(|row| self.verified(row))
            .transpose()
    }

    fn verified(&self, row: Row) -> Result<Row> {
        let is_sealed = self.with_sealed_parts(&row, |parts| self.sealer.is_seal_of(&row.seal, parts));
        is_sealed.then_some(row).ok_or_else(|| damaged("a record was changed, or was written with another key"))
    }

    fn with_sealed_parts<T>(&self, row: &Row, work: impl FnOnce(&[&[u8]]) -> T) -> T {
        let expires = row.expires.map(i64::to_be_bytes);
        let expires = expires.as_ref().map_or(&[][..], |bytes| bytes);
        let body = row.body.as_deref().unwrap_or_default().as_bytes();
        work(&[b"record", &SEAL_VERSION.to_be_bytes(), &self.partition.0, &row.key, &row.next, expires, body])
    }
}

fn just_before(mut key: Key) -> Key {
    for byte in key.iter_mut().rev() {
        *byte = byte.wrapping_sub(1);
        if *byte != u8::MAX {
            break;
        }
    }
    key
}

fn missing() -> crate::Error {
    damaged("a record was removed")
}
