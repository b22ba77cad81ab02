//! Where sessions are kept: memory, SQLite or PostgreSQL.
//!
//! A store holds records in partitions. A partition, such as one session or one sliding window, is locked
//! and expires as a whole. A store knows nothing of what its records mean, so a [`Remainder`] says what outlasts an expiry.

mod expiry;
mod memory;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;
mod transaction;

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use expiry::Expiry;
pub(crate) use transaction::Transaction;

use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::seal::{Digest, Sealer};
use crate::time::Time;

/// The key of the record that is read first in a partition.
pub(crate) const FIRST_KEY: Digest = Digest::ZERO;

const DAMAGED: &str = "the store is damaged";

/// Where a record lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) partition: Digest,
    pub(crate) key: Digest,
}

pub(crate) trait Record: Any + Send + Sync {
    #[cfg_attr(not(any(feature = "postgres", feature = "sqlite")), allow(dead_code))]
    fn to_json(&self) -> serde_json::Result<String>;
}

impl<T: Any + Send + Sync + Serialize> Record for T {
    fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }
}

pub(crate) enum Found {
    Live(Arc<dyn Record>),
    #[cfg_attr(not(any(feature = "postgres", feature = "sqlite")), allow(dead_code))]
    Json(String),
}

impl Found {
    /// The record, if it is of this type.
    pub(crate) fn decode<T: Record + DeserializeOwned>(&self) -> Option<Arc<T>> {
        match self {
            Self::Live(record) => (record.clone() as Arc<dyn Any + Send + Sync>).downcast().ok(),
            Self::Json(json) => serde_json::from_str(json).ok().map(Arc::new),
        }
    }
}

/// All the records of one partition, by their keys.
pub(crate) type Contents = BTreeMap<Digest, Found>;

/// Gives the records that stay, with no expiry, of a partition that has expired. With none, the partition is deleted.
pub(crate) type Remainder = fn(&Contents) -> Vec<(Digest, Arc<dyn Record>)>;

/// What [`Store::search`] finds.
#[derive(Default)]
pub(crate) struct Matches {
    /// Each with its expiry.
    pub(crate) partitions: Vec<(Time, Contents)>,
    /// Whether some were left out, as their seals do not hold.
    pub(crate) has_damage: bool,
}

/// What [`Store::read_at_once`] finds.
pub(crate) struct FirstRecords {
    /// Of the partition and of its sibling, if it exists: when it expires, and its first record.
    pub(crate) first_records: [Option<(Time, Option<Found>)>; 2],
    pub(crate) shared_record: Option<Found>,
}

/// What a transaction did to one partition. A partition comes to be with its first record.
pub(crate) struct Change {
    pub(crate) partition: Digest,
    /// Whether all that it held is removed first.
    pub(crate) is_cleared: bool,
    /// Whether it was cleared because it had expired, and has been given its remainder.
    pub(crate) is_reduced: bool,
    /// The partition is kept at least until then. One that had no expiry gets this one.
    pub(crate) keep_until: Option<Time>,
    /// `None` removes a record.
    pub(crate) records: Vec<(Digest, Option<Arc<dyn Record>>)>,
}

impl Change {
    fn none(partition: Digest) -> Self {
        Self { partition, is_cleared: false, is_reduced: false, keep_until: None, records: Vec::new() }
    }

    /// The partition's expiry afterwards, given that of what is left of it.
    fn expiry_after(&self, before: Option<Time>) -> Time {
        before.filter(|expiry| *expiry != Time::NEVER).max(self.keep_until).unwrap_or(Time::NEVER)
    }
}

pub(crate) trait Store: Send + Sync {
    /// Waits for these partitions, which are sorted. One that has expired can be read until it is swept.
    fn lock(&self, partitions: &[Digest]) -> Result<Box<dyn Locked + '_>>;

    /// Reads a partition and its [`sibling`] as they were last committed, if that takes no wait at all.
    fn read_at_once(&self, _partition: Digest) -> Option<FirstRecords> {
        None
    }

    /// Empties a partition and its [`sibling`], even if they are damaged.
    fn forget(&self, partition: Digest) -> Result<()>;

    /// Reduces to their remainders some of the partitions that expired by `cutoff`, and says whether more may be left.
    fn sweep(&self, cutoff: Time) -> Result<bool>;

    /// The namespace's partitions that have an expiry, and whose first record's JSON starts with `prefix`.
    ///
    /// It serves migrations, so a store that outlives no process finds none.
    fn search(&self, _prefix: &str) -> Result<Matches> {
        Ok(Matches::default())
    }

    /// The namespace's partitions that have an expiry, and a record with this key. It looks into each of them.
    fn partitions_with(&self, key: Digest) -> Result<Vec<Digest>>;

    /// The one partition whose first record any transaction can read without its lock.
    fn shared_partition(&self) -> Digest;

    fn expiry(&self) -> &Expiry;

    /// Whether its calls wait on a disk or a network.
    fn blocks(&self) -> bool;

    /// How long one step may wait in all.
    fn timeout(&self) -> Duration;
}

/// Partitions that nobody else can use until this is committed or dropped.
pub(crate) trait Locked {
    /// `None` for a partition that does not exist.
    fn expiry(&self, partition: Digest) -> Option<Time>;

    fn get(&mut self, place: Place) -> Result<Option<Found>>;

    fn contents(&mut self, partition: Digest) -> Result<Contents>;

    /// The first record of [`Store::shared_partition`], as it was committed when these locks were taken, or later.
    fn shared_record(&mut self) -> Result<Option<Found>>;

    /// Makes all the changes, durably, or none.
    fn commit(self: Box<Self>, changes: Vec<Change>) -> Result<()>;
}

/// What the first connection may do to a database.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opening {
    /// It makes the tables, or raises their format.
    Create,
    /// It changes nothing.
    Existing,
}

/// The part of a store that one gate uses.
pub(crate) struct Settings<'a> {
    pub(crate) namespace: &'a str,
    pub(crate) sealer: &'a Sealer,
    pub(crate) remainder: Remainder,
    pub(crate) shared_partition: Digest,
    pub(crate) opening: Opening,
}

/// The store at an address. A database is connected to at its first use. The address is never shown, as it may hold a password.
pub(crate) fn open(address: &str, settings: &Settings<'_>) -> Result<Arc<dyn Store>> {
    let expiry = Expiry::new(settings.namespace, settings.remainder);
    // An address that was read from a file ends in a line break.
    let address = address.trim();
    let (scheme, rest) = address.split_once(':').unwrap_or((address, ""));
    // SQLAlchemy names its driver too, as in `postgresql+psycopg`.
    match (scheme.split_once('+').map_or(scheme, |(kind, _)| kind), rest) {
        ("memory", "") => Ok(Arc::new(memory::Memory::new(expiry, settings.shared_partition))),
        #[cfg(feature = "sqlite")]
        ("sqlite", path) => Ok(sql::open(sql::sqlite::File::new(path)?, settings, expiry)),
        #[cfg(feature = "postgres")]
        ("postgres" | "postgresql", _) => Ok(sql::open(sql::postgres::Server::new(rest)?, settings, expiry)),
        #[allow(unreachable_patterns, reason = "it is reached in a build without a store's feature")]
        (kind @ ("sqlite" | "postgres" | "postgresql"), _) => {
            Err(failure(format!("this build lacks the cargo feature for {kind} stores")))
        }
        _ => {
            let help = "write `memory`, `sqlite:PATH` or `postgresql://USER:PASSWORD@HOST/DATABASE`";
            Err(Error::new(ErrorKind::Store, Diagnostic::error("the store is of no known kind").with_help(help)))
        }
    }
}

/// A second partition that goes with this one. The two differ only in their last bit, so they share a lock in every store.
pub(crate) fn sibling(mut partition: Digest) -> Digest {
    partition.0[31] ^= 1;
    partition
}

fn failure(cause: impl Display) -> Error {
    Error::new(ErrorKind::Store, cause.to_string())
}

fn busy(timeout: Duration) -> Error {
    failure(format!("the store is busy: the step got no turn in {} s", timeout.as_secs()))
}

pub(crate) fn damaged(cause: impl Display) -> Error {
    failure(format!("{DAMAGED}: {cause}"))
}

pub(crate) fn is_damage(error: &Error) -> bool {
    error.summary().starts_with(DAMAGED)
}
