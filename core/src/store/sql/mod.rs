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

use super::{
    Change, Contents, Expiry, FIRST_KEY, Found, Locked, Matches, Place, Settings, Store, damaged, failure, sibling,
};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::seal::{Digest, Sealer};
use crate::time::Time;
use crate::timeout::Timeout;

/// The version of the tables, and of the records in them.
///
/// Format 2 reads every row of format 1 as it is. Its number keeps out the releases that would misread newer rows.
const FORMAT: i64 = 2;
const UPGRADE: &str = "UPDATE cedargate_store SET format = 2 WHERE format = 1";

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
    /// Whether it drops for good what a partition held, so that no copy of that should stay behind.
    erases: bool,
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
    /// All the partition's rows, in the order of their keys.
    fn rows(&mut self, partition: Digest) -> Result<Vec<Row>>;
    /// The rows of the partitions that [`Store::search`] looks for, in the order of partition and key.
    fn search(&mut self, namespace: &Digest, prefix: &str) -> Result<Vec<([u8; 32], Row)>>;
    /// The partitions that [`Store::partitions_with`] looks for.
    fn partitions_with(&mut self, namespace: &Digest, key: Digest) -> Result<Vec<[u8; 32]>>;
    /// The latest partitions to have expired.
    fn expired(&mut self, namespace: &Digest, now: Time, most: i64) -> Result<Vec<[u8; 32]>>;
    fn execute(&mut self, statement: &str) -> Result<()>;
    fn commit(&mut self, namespace: &Digest, writes: &Writes) -> Result<()>;
    fn rollback(&mut self) -> Result<()>;

    /// Runs once, when the database has proved to be a store.
    fn protect(&mut self) -> Result<()> {
        Ok(())
    }
}

struct Database {
    pool: Pool,
    namespace: Digest,
    sealer: Sealer,
    expiry: Expiry,
    shared_partition: Digest,
}

struct Held<'a> {
    database: &'a Database,
    lease: Lease,
    chains: BTreeMap<Digest, Chain<'a>>,
    /// Its seal is checked when it is read, so that damage to it fails no step but those that need it.
    shared_row: Option<Row>,
}

pub(super) fn open(driver: impl Driver, settings: &Settings<'_>, expiry: Expiry) -> Arc<dyn Store> {
    let (namespace, sealer) = (Digest::of(&[settings.namespace.as_bytes()]), settings.sealer.clone());
    let pool = Pool::new(Box::new(driver), namespace, sealer.clone(), settings.opening);
    Arc::new(Database { pool, namespace, sealer, expiry, shared_partition: settings.shared_partition })
}

impl Store for Database {
    fn lock(&self, partitions: &[Digest]) -> Result<Box<dyn Locked + '_>> {
        let mut lease = self.pool.begin(partitions)?;
        let mut rows = lease.connection()?.first_rows(&[partitions, &[self.shared_partition]].concat())?;
        let shared_row = rows.pop().flatten();
        let rows = partitions.iter().zip(rows);
        let chains = rows.map(|(&partition, first)| Ok((partition, Chain::open(partition, &self.sealer, first)?)));
        Ok(Box::new(Held { database: self, lease, chains: chains.collect::<Result<_>>()?, shared_row }))
    }

    fn forget(&self, partition: Digest) -> Result<()> {
        let writes = Writes { emptied: vec![partition, sibling(partition)], erases: true, ..Writes::default() };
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
        let mut writes = Writes::default();
        for partition in partitions {
            // One may have been used meanwhile, and one whose seal is broken must go on denying.
            let chain = Chain::whole(partition, &self.sealer, connection.rows(partition)?).ok();
            let Some(chain) = chain.filter(|chain| chain.expiry.is_some_and(|expiry| expiry <= cutoff)) else {
                continue;
            };
            let remainder = (self.expiry.remainder)(&chain.contents());
            let records = remainder.into_iter().map(|(key, record)| (key, Some(record))).collect();
            let change = Change { is_cleared: true, is_reduced: true, records, ..Change::none(partition) };
            chain.apply(change, connection, &mut writes)?;
        }
        let may_be_more = writes.emptied.len() as i64 > PARTITIONS_IN_A_SWEEP / 2;
        lease.commit(&self.namespace, &writes).map(|()| may_be_more)
    }

    fn search(&self, prefix: &str) -> Result<Matches> {
        let rows = self.pool.begin(&[])?.connection()?.search(&self.namespace, prefix)?;
        let mut found = Matches::default();
        for rows in rows.chunk_by(|one, other| one.0 == other.0) {
            match Chain::whole(Digest(rows[0].0), &self.sealer, rows.iter().map(|(_, row)| row.clone()).collect()) {
                Ok(chain) => found.partitions.extend(chain.expiry.map(|expiry| (expiry, chain.contents()))),
                Err(_) => found.has_damage = true,
            }
        }
        Ok(found)
    }

    fn partitions_with(&self, key: Digest) -> Result<Vec<Digest>> {
        let found = self.pool.begin(&[])?.connection()?.partitions_with(&self.namespace, key)?;
        Ok(found.into_iter().map(Digest).collect())
    }

    fn shared_partition(&self) -> Digest {
        self.shared_partition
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

    fn contents(&mut self, partition: Digest) -> Result<Contents> {
        Ok(Chain::whole(partition, &self.database.sealer, self.lease.connection()?.rows(partition)?)?.contents())
    }

    fn shared_record(&mut self) -> Result<Option<Found>> {
        let mut chain = Chain::open(self.database.shared_partition, &self.database.sealer, self.shared_row.clone())?;
        Ok(chain.get(FIRST_KEY, self.lease.connection()?)?.map(Found::Json))
    }

    fn commit(mut self: Box<Self>, changes: Vec<Change>) -> Result<()> {
        let mut writes = Writes::default();
        for (chain, change) in self.chains.into_values().zip(changes) {
            chain.apply(change, self.lease.connection()?, &mut writes)?;
        }
        self.lease.commit(&self.database.namespace, &writes)
    }
}

/// Whether the key sealed any of the namespace's latest partitions. Any key fits a namespace that has none.
fn is_key_of(sealer: &Sealer, connection: &mut dyn Connection, namespace: &Digest) -> Result<bool> {
    let latest = connection.expired(namespace, Time::NEVER, PARTITIONS_IN_A_SWEEP)?;
    let partitions: Vec<_> = latest.into_iter().map(Digest).collect();
    if partitions.is_empty() {
        return Ok(true);
    }
    let mut rows = partitions.iter().zip(connection.first_rows(&partitions)?);
    Ok(rows.any(|(partition, first)| Chain::open(*partition, sealer, first).is_ok()))
}

impl Header {
    fn new() -> Self {
        Self { format: FORMAT, identity: uuid::Uuid::new_v4().to_string() }
    }

    /// Reads the header, and raises the format of a store that an earlier release wrote.
    fn upgraded(connection: &mut dyn Connection, namespace: &Digest, sealer: &Sealer) -> Result<Self> {
        let header = match connection.begin(namespace, &[])? {
            Some(header) if header.format == 1 => header,
            found => return Self::checked(found).and_then(|header| connection.rollback().map(|()| header)),
        };
        // The upgrade locks the earlier release out, so a gate that could not take its place must not make it.
        if !is_key_of(sealer, connection, namespace)? {
            let message =
                "the store has format 1 and was not upgraded, as it was written with another key, or with none";
            let help = "give the `key` that this namespace was written with, or start a new namespace";
            connection.rollback()?;
            return Err(Error::new(ErrorKind::Store, Diagnostic::error(message).with_help(help)));
        }
        connection.execute(UPGRADE).and_then(|()| connection.commit(namespace, &Writes::default())).map_err(
            |cause| {
                let message = format!("the store has format 1, and could not be upgraded: {}", cause.summary());
                let help = format!("if the gate may not change that table, run this as its owner: {UPGRADE}");
                Error::new(ErrorKind::Store, Diagnostic::error(message).with_help(help))
            },
        )?;
        Ok(Self { format: FORMAT, ..header })
    }

    /// Reads the header, and leaves a store of an earlier release as it is, since that release's gates may be running.
    fn unchanged(connection: &mut dyn Connection, namespace: &Digest) -> Result<Self> {
        let found = connection.begin(namespace, &[])?;
        connection.rollback()?;
        if found.as_ref().is_some_and(|header| header.format == 1) {
            return Err(failure("the store has format 1: upgrade cedargate in its gates, and start one, first"));
        }
        Self::checked(found)
    }

    fn checked(found: Option<Self>) -> Result<Self> {
        match found {
            Some(header) if header.format == FORMAT => Ok(header),
            Some(Self { format, .. }) if format > FORMAT => Err(failure(format!(
                "the store has format {format}, and this version of cedargate reads format {FORMAT}: upgrade it"
            ))),
            Some(Self { format: 1, .. }) => Err(damaged("an earlier copy, of format 1, has taken its place")),
            _ => Err(damaged("`cedargate_store` names no format")),
        }
    }
}
