//! A store in a SQL database. All but the SQL itself is the same for each.

mod chain;
mod pool;
#[cfg(feature = "postgres")]
pub(super) mod postgres;
#[cfg(feature = "sqlite")]
pub(super) mod sqlite;
#[cfg(feature = "postgres")]
mod tls;
#[cfg(feature = "postgres")]
mod url;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use chain::Chain;
use pool::{Lease, Pool};

use super::{Change, Found, Locked, Place, SECONDS_BETWEEN_SWEEPS, Store, damaged, failure};
use crate::error::Result;
use crate::seal::{Digest, Sealer};
use crate::time::Time;
use crate::timeout::Timeout;

/// The version of the tables, and of the records in them.
const FORMAT: i64 = 1;

/// It names both tables, so that it fails where either is gone.
const READ_HEADER: &str = "SELECT format, identity FROM cedargate_store LEFT JOIN cedargate_records ON false";

const SHELVES_IN_A_SWEEP: i64 = 32;

/// A row of `cedargate_records`.
#[derive(Debug, Clone)]
pub(super) struct Row {
    key: [u8; 32],
    /// The key that follows on the shelf.
    next: [u8; 32],
    /// On a shelf's first row alone.
    expires: Option<i64>,
    /// JSON. Only a first row may have none.
    body: Option<String>,
    seal: Vec<u8>,
}

/// What a transaction writes, in this order.
#[derive(Debug, Default)]
pub(super) struct Writes {
    emptied: Vec<Digest>,
    removed: Vec<Place>,
    saved: Vec<(Digest, Row)>,
}

/// The row of `cedargate_store`.
#[derive(Debug, Clone)]
pub(super) struct Header {
    format: i64,
    /// Tells a store from another that has taken its place.
    identity: String,
}

pub(super) trait Driver: Send + Sync + 'static {
    /// With a header, makes the tables where the database has neither.
    fn connect(&self, create: Option<&Header>) -> Result<Box<dyn Connection>>;
    fn most_connections(&self) -> usize;
    fn timeout(&self) -> &Timeout;
}

pub(super) trait Connection: Send {
    /// Starts a transaction that holds these shelves against every other connection.
    /// It reads the header each time, as a store can be replaced or upgraded under an open connection.
    fn begin(&mut self, shelves: &[Digest]) -> Result<Option<Header>>;
    /// The shelf's row with the greatest key that is not past this one.
    fn row_up_to(&mut self, place: Place) -> Result<Option<Row>>;
    /// The latest shelves to have expired.
    fn expired(&mut self, namespace: &Digest, now: Time, most: i64) -> Result<Vec<[u8; 32]>>;
    fn commit(&mut self, namespace: &Digest, writes: &Writes) -> Result<()>;
    fn rollback(&mut self) -> Result<()>;
}

struct Database {
    pool: Pool,
    namespace: Digest,
    sealer: Sealer,
    next_sweep: AtomicI64,
}

struct Held<'a> {
    database: &'a Database,
    lease: Lease,
    chains: BTreeMap<Digest, Chain<'a>>,
    now: Time,
}

pub(super) fn open(driver: impl Driver, namespace: &str, sealer: &Sealer) -> Result<Arc<dyn Store>> {
    Ok(Arc::new(Database {
        pool: Pool::open(Box::new(driver))?,
        namespace: Digest::of(&[namespace.as_bytes()]),
        sealer: sealer.clone(),
        next_sweep: AtomicI64::new(i64::MIN),
    }))
}

impl Store for Database {
    fn lock(&self, shelves: &[Digest], now: Time) -> Result<Box<dyn Locked + '_>> {
        let mut lease = self.pool.begin(shelves)?;
        let chain = |&shelf| Ok((shelf, Chain::open(shelf, &self.sealer, lease.connection()?, now)?));
        let chains = shelves.iter().map(chain).collect::<Result<_>>()?;
        Ok(Box::new(Held { database: self, lease, chains, now }))
    }

    fn forget(&self, shelf: Digest) -> Result<()> {
        self.pool.begin(&[shelf])?.commit(&self.namespace, &Writes { emptied: vec![shelf], ..Writes::default() })
    }

    fn blocks(&self) -> bool {
        true
    }

    fn timeout(&self) -> Duration {
        self.pool.timeout().limit()
    }
}

impl Database {
    /// Deletes a few expired shelves, and comes back sooner while there are more.
    fn sweep(&self, now: Time) -> Result<()> {
        let claim = |due| (due <= now.0).then_some(now.plus(SECONDS_BETWEEN_SWEEPS).0);
        if self.next_sweep.fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim).is_err() {
            return Ok(());
        }
        let found = self.pool.begin(&[])?.connection()?.expired(&self.namespace, now, SHELVES_IN_A_SWEEP)?;
        let mut shelves: Vec<_> = found.into_iter().map(Digest).collect();
        if shelves.is_empty() {
            return Ok(());
        }
        shelves.sort_unstable();
        let mut lease = self.pool.begin(&shelves)?;
        let connection = lease.connection()?;
        // One may have been used meanwhile, and one whose seal is broken must go on denying.
        shelves.retain(|&shelf| Chain::open(shelf, &self.sealer, connection, now).is_ok_and(|chain| chain.has_expired));
        if shelves.len() as i64 > SHELVES_IN_A_SWEEP / 2 {
            self.next_sweep.store(now.0, Ordering::Relaxed);
        }
        lease.commit(&self.namespace, &Writes { emptied: shelves, ..Writes::default() })
    }
}

impl Locked for Held<'_> {
    fn get(&mut self, place: Place) -> Result<Option<Found>> {
        let chain = self.chains.get_mut(&place.shelf).ok_or_else(|| failure("a shelf is not locked"))?;
        Ok(chain.get(place.key, self.lease.connection()?)?.map(Found::Json))
    }

    fn commit(mut self: Box<Self>, changes: Vec<Change>) -> Result<()> {
        let mut writes = Writes::default();
        for (chain, change) in self.chains.into_values().zip(changes) {
            chain.apply(change, self.lease.connection()?, &mut writes)?;
        }
        self.lease.commit(&self.database.namespace, &writes)?;
        // The commit stands, whatever becomes of the housekeeping.
        let _ = self.database.sweep(self.now);
        Ok(())
    }
}

impl Header {
    fn new() -> Self {
        Self { format: FORMAT, identity: uuid::Uuid::new_v4().to_string() }
    }

    fn checked(found: Option<Self>) -> Result<Self> {
        match found {
            Some(header) if header.format == FORMAT => Ok(header),
            Some(Self { format, .. }) if format > FORMAT => Err(failure(format!(
                "the store has format {format}, and this version of cedargate reads format {FORMAT}: upgrade it"
            ))),
            _ => Err(damaged("`cedargate_store` names no format")),
        }
    }
}
