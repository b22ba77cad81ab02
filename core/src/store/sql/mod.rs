//! A store in a SQL database. All but the SQL itself is the same for each.

mod chain;
mod pool;
#[cfg(feature = "postgres")]
pub(super) mod postgres;
#[cfg(feature = "sqlite")]
pub(super) mod sqlite;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use chain::Chain;
use pool::{Lease, Pool};

use super::{Change, Expiry, Found, Locked, Place, Store, damaged, failure, sibling};
use crate::error::Result;
use crate::seal::{Digest, Sealer};
use crate::time::Time;
use crate::timeout::Timeout;

/// The version of the tables, and of the records in them.
const FORMAT: i64 = 1;

/// It names both tables, so that it fails where either is gone.
const READ_HEADER: &str = "SELECT format, identity FROM cedargate_store LEFT JOIN cedargate_records ON false";

const PARTITIONS_IN_A_SWEEP: i64 = 32;

/// A row of `cedargate_records`. The column `shelf` names its partition.
#[derive(Debug, Clone)]
pub(super) struct Row {
    key: [u8; 32],
    /// The key that follows in the partition.
    next: [u8; 32],
    /// In a partition's first row alone.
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
    /// Starts a transaction that holds these partitions against every other connection.
    /// It reads the header each time, as a store can be replaced or upgraded under an open connection.
    fn begin(&mut self, namespace: &Digest, partitions: &[Digest]) -> Result<Option<Header>>;
    /// The row with the least key in each of these partitions, in their order.
    fn first_rows(&mut self, partitions: &[Digest]) -> Result<Vec<Option<Row>>>;
    /// The partition's row with the greatest key that is not past this one.
    fn row_up_to(&mut self, place: Place) -> Result<Option<Row>>;
    /// The latest partitions to have expired.
    fn expired(&mut self, namespace: &Digest, now: Time, most: i64) -> Result<Vec<[u8; 32]>>;
    fn commit(&mut self, namespace: &Digest, writes: &Writes) -> Result<()>;
    fn rollback(&mut self) -> Result<()>;

    /// Runs once, when the gate is built and the database has proved to be a store.
    fn protect(&mut self) -> Result<()> {
        Ok(())
    }
}

struct Database {
    pool: Pool,
    namespace: Digest,
    sealer: Sealer,
    expiry: Expiry,
}

struct Held<'a> {
    database: &'a Database,
    lease: Lease,
    chains: BTreeMap<Digest, Chain<'a>>,
}

pub(super) fn open(driver: impl Driver, namespace: &str, sealer: &Sealer) -> Result<Arc<dyn Store>> {
    let digest = Digest::of(&[namespace.as_bytes()]);
    Ok(Arc::new(Database {
        pool: Pool::open(Box::new(driver), digest)?,
        namespace: digest,
        sealer: sealer.clone(),
        expiry: Expiry::new(namespace),
    }))
}

impl Store for Database {
    fn lock(&self, partitions: &[Digest]) -> Result<Box<dyn Locked + '_>> {
        let mut lease = self.pool.begin(partitions)?;
        let rows = partitions.iter().zip(lease.connection()?.first_rows(partitions)?);
        let chains = rows.map(|(&partition, first)| Ok((partition, Chain::open(partition, &self.sealer, first)?)));
        Ok(Box::new(Held { database: self, lease, chains: chains.collect::<Result<_>>()? }))
    }

    fn forget(&self, partition: Digest) -> Result<()> {
        let writes = Writes { emptied: vec![partition, sibling(partition)], ..Writes::default() };
        self.pool.begin(&[partition])?.commit(&self.namespace, &writes)
    }

    fn sweep(&self, cutoff: Time) -> Result<bool> {
        let found = self.pool.begin(&[])?.connection()?.expired(&self.namespace, cutoff, PARTITIONS_IN_A_SWEEP)?;
        let mut partitions: Vec<_> = found.into_iter().map(Digest).collect();
        if partitions.is_empty() {
            return Ok(false);
        }
        partitions.sort_unstable();
        let mut lease = self.pool.begin(&partitions)?;
        let connection = lease.connection()?;
        // One may have been used meanwhile, and one whose seal is broken must go on denying.
        partitions.retain(|&partition| {
            let first = connection.first_rows(&[partition]).map(|mut rows| rows.pop().flatten());
            let chain = first.and_then(|first| Chain::open(partition, &self.sealer, first));
            chain.is_ok_and(|chain| chain.expiry.is_some_and(|expiry| expiry <= cutoff))
        });
        let may_be_more = partitions.len() as i64 > PARTITIONS_IN_A_SWEEP / 2;
        lease.commit(&self.namespace, &Writes { emptied: partitions, ..Writes::default() }).map(|()| may_be_more)
    }

    fn expiry(&self) -> &Expiry {
        &self.expiry
    }

    fn blocks(&self) -> bool {
        true
    }

    fn timeout(&self) -> Duration {
        self.pool.timeout().limit()
    }
}

impl Locked for Held<'_> {
    fn expiry(&self, partition: Digest) -> Option<Time> {
        self.chains.get(&partition)?.expiry
    }

    fn get(&mut self, place: Place) -> Result<Option<Found>> {
        let chain = self.chains.get_mut(&place.partition).ok_or_else(|| failure("a partition is not locked"))?;
        Ok(chain.get(place.key, self.lease.connection()?)?.map(Found::Json))
    }

    fn commit(mut self: Box<Self>, changes: Vec<Change>) -> Result<()> {
        let mut writes = Writes::default();
        for (chain, change) in self.chains.into_values().zip(changes) {
            chain.apply(change, self.lease.connection()?, &mut writes)?;
        }
        self.lease.commit(&self.database.namespace, &writes)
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
