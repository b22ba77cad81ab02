//! PostgreSQL: one server, for many machines.
//!
//! Nothing outlives a transaction, neither settings nor locks nor named statements.

mod files;
mod hosts;
mod settings;
mod tls;

use std::error::Error as _;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, SimpleQueryMessage};

use self::hosts::Host;
use self::settings::Settings;
use super::{Connection, Driver, Header, READ_HEADER, Row, Writes};
use crate::error::{Error, Result};
use crate::seal::Digest;
use crate::store::{Place, damaged, failure};
use crate::time::Time;
use crate::timeout::Timeout;

const MOST_CONNECTIONS: usize = 8;

/// How long a host may be silent before the next is tried too.
const PATIENCE: Duration = Duration::from_secs(1);

/// The server's table of locks has 64 places for each connection, by default, and all its clients share it.
const MOST_LOCKS: usize = 48;

const TABLES: &str = "
    CREATE TABLE cedargate_store (format bigint NOT NULL, identity text NOT NULL);
    CREATE TABLE cedargate_records (
        shelf bytea NOT NULL, key bytea NOT NULL, next bytea NOT NULL, namespace bytea NOT NULL,
        expires bigint, body bytea, seal bytea NOT NULL, PRIMARY KEY (shelf, key));
    CREATE INDEX cedargate_expiry ON cedargate_records (namespace, expires) WHERE expires IS NOT NULL;";

pub(in crate::store) struct Server {
    hosts: Vec<Host>,
    /// What starts each transaction.
    opening: String,
    timeout: Arc<Timeout>,
}

/// The blocking client cannot give up on a server that has gone silent, so this drives the other.
struct Postgres {
    client: Client,
    clock: Timed,
    opening: String,
}

/// A runtime with no threads of its own, which a fork would lose.
struct Timed {
    runtime: Option<Runtime>,
    timeout: Arc<Timeout>,
}

impl Server {
    /// Takes a URL from its `//` on.
    pub(in crate::store) fn new(address: &str) -> Result<Self> {
        let settings = Settings::gather(address, &|name| std::env::var(name).ok())?;
        settings.refuse("gssencmode", &["disable", "prefer"], "GSSAPI encryption")?;
        settings.refuse("require_auth", &[], "a limit on the ways to log in")?;
        settings.refuse("min_protocol_version", &["3.0"], "a protocol newer than 3.0")?;
        let mut config: Config = settings.for_the_driver().parse().map_err(failed)?;
        if config.get_application_name().is_none() {
            config.application_name("cedargate");
        }
        let timeout = Arc::new(config.get_connect_timeout().copied().map(Timeout::new).unwrap_or_default());
        let opening = opening(timeout.limit(), settings.get("schema").as_deref());
        Ok(Self { hosts: hosts::all(&settings, &config)?, opening, timeout })
    }
}

impl Driver for Server {
    fn connect(&self, create: Option<&Header>) -> Result<Box<dyn Connection>> {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(failure)?;
        let mut clock = Timed { runtime: Some(runtime), timeout: self.timeout.clone() };
        let shares = u32::try_from(2 * self.hosts.len()).unwrap_or(u32::MAX);
        let client = clock.wait(hosts::connect(&self.hosts, PATIENCE.min(self.timeout.left() / shares)))?;
        let mut connection = Postgres { client, clock, opening: self.opening.clone() };
        if let Some(header) = create {
            connection.create_tables(header)?;
        }
        Ok(Box::new(connection))
    }

    fn most_connections(&self) -> usize {
        MOST_CONNECTIONS
    }

    fn timeout(&self) -> &Timeout {
        &self.timeout
    }
}

fn opening(timeout: Duration, schema: Option<&str>) -> String {
    // Each read must see what the lock's last holder wrote, and each commit must last, whatever the server's
    // defaults. The time-outs free the locks of a client that has hung or lost its network.
    let limit = timeout.as_millis();
    let schema = schema.map(|name| format!("SET LOCAL search_path = \"{}\";", name.replace('"', "\"\"")));
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;
         SET LOCAL statement_timeout = {limit}; SET LOCAL idle_in_transaction_session_timeout = {limit};
         SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';{}",
        schema.unwrap_or_default()
    )
}

impl Postgres {
    /// Starts a transaction. One with too many partitions locks the whole namespace, whose lock all others share.
    fn locking(&self, namespace: &Digest, partitions: &[Digest]) -> String {
        // The server does not notice a client that has given up on a lock, and would keep its connection.
        let limit = self.clock.timeout.left().as_millis().saturating_add(100).min(i32::MAX.unsigned_abs().into());
        let mut script = format!("{}SET LOCAL lock_timeout = {limit};", self.opening);
        let mut lock = |kind: &str, key: i64| {
            let _ = write!(script, "SELECT pg_advisory_xact_{kind}('{key}'::bigint);");
        };
        if partitions.len() > MOST_LOCKS {
            lock("lock", namespace.first_word());
        } else if !partitions.is_empty() {
            lock("lock_shared", namespace.first_word());
            partitions.iter().for_each(|partition| lock("lock", partition.first_word()));
        }
        script
    }

    fn create_tables(&mut self, header: &Header) -> Result<()> {
        let (client, locking) = (&self.client, self.locking(&Digest::ZERO, &[Digest::of(&[b"cedargate tables"])]));
        self.clock.run(async {
            client.batch_execute(&locking).await?;
            // A query of the catalog sees tables that were made while it waited for the lock.
            let ours = "SELECT FROM pg_tables WHERE tablename IN ('cedargate_store', 'cedargate_records')
                        AND schemaname = ANY (current_schemas(false))";
            if client.query_typed(ours, &[]).await?.is_empty() {
                client.batch_execute(TABLES).await?;
                let insert = "INSERT INTO cedargate_store VALUES ($1, $2)";
                client.query_typed(insert, &[(&header.format, Type::INT8), (&header.identity, Type::TEXT)]).await?;
            }
            client.batch_execute("COMMIT").await
        })
    }
}

impl Connection for Postgres {
    fn begin(&mut self, namespace: &Digest, partitions: &[Digest]) -> Result<Option<Header>> {
        let script = self.locking(namespace, partitions) + READ_HEADER;
        let answers = self.clock.run(self.client.simple_query(&script))?;
        // Only the header has two columns.
        Ok(answers.iter().find_map(|answer| match answer {
            SimpleQueryMessage::Row(row) if row.len() == 2 => {
                Some(Header { format: row.get(0)?.parse().ok()?, identity: row.get(1)?.to_owned() })
            }
            _ => None,
        }))
    }

    fn first_rows(&mut self, partitions: &[Digest]) -> Result<Vec<Option<Row>>> {
        let query =
            "SELECT key, next, expires, body, seal, number FROM unnest($1) WITH ORDINALITY AS wanted (id, number),
                     LATERAL (SELECT * FROM cedargate_records WHERE shelf = id ORDER BY key LIMIT 1) AS first";
        let ids: Vec<_> = partitions.iter().map(|partition| partition.0.as_slice()).collect();
        let mut firsts = vec![None; partitions.len()];
        for row in self.clock.run(self.client.query_typed(query, &[(&ids, Type::BYTEA_ARRAY)]))? {
            let number = usize::try_from(row.try_get::<_, i64>(5).map_err(damaged)?).ok();
            let first = number.and_then(|number| firsts.get_mut(number.checked_sub(1)?));
            *first.ok_or_else(|| damaged("a row is of no session that was asked for"))? = Some(read_row(&row)?);
        }
        Ok(firsts)
    }

    fn row_up_to(&mut self, place: Place) -> Result<Option<Row>> {
        let query = "SELECT key, next, expires, body, seal FROM cedargate_records
                     WHERE shelf = $1 AND key <= $2 ORDER BY key DESC LIMIT 1";
        let (partition, key) = (place.partition.0.as_slice(), place.key.0.as_slice());
        let rows = self.clock.run(self.client.query_typed(query, &[(&partition, Type::BYTEA), (&key, Type::BYTEA)]))?;
        rows.first().map(read_row).transpose()
    }

    fn rows(&mut self, partition: Digest) -> Result<Vec<Row>> {
        let query = "SELECT key, next, expires, body, seal FROM cedargate_records WHERE shelf = $1 ORDER BY key";
        let rows = self.clock.run(self.client.query_typed(query, &[(&partition.0.as_slice(), Type::BYTEA)]))?;
        rows.iter().map(read_row).collect()
    }

    fn search(&mut self, namespace: &Digest, prefix: &str) -> Result<Vec<([u8; 32], Row)>> {
        let query = "SELECT key, next, expires, body, seal, shelf FROM cedargate_records WHERE shelf IN
                     (SELECT shelf FROM cedargate_records
                      WHERE namespace = $1 AND expires < $2 AND substr(body, 1, length($3)) = $3)
                     ORDER BY shelf, key";
        let (namespace, prefix) = (namespace.0.as_slice(), prefix.as_bytes());
        let rows = self.clock.run(async {
            self.client
                .query_typed(query, &[(&namespace, Type::BYTEA), (&Time::NEVER.0, Type::INT8), (&prefix, Type::BYTEA)])
                .await
        })?;
        rows.iter().map(|row| Ok((key_at(row, 5)?, read_row(row)?))).collect()
    }

    fn partitions_with(&mut self, namespace: &Digest, key: Digest) -> Result<Vec<[u8; 32]>> {
        let query = "SELECT shelf FROM cedargate_records AS head WHERE namespace = $1 AND expires < $2
                     AND EXISTS (SELECT FROM cedargate_records WHERE shelf = head.shelf AND key = $3)";
        let (namespace, key) = (namespace.0.as_slice(), key.0.as_slice());
        let rows = self.clock.run(async {
            self.client
                .query_typed(query, &[(&namespace, Type::BYTEA), (&Time::NEVER.0, Type::INT8), (&key, Type::BYTEA)])
                .await
        })?;
        rows.iter().map(|row| key_at(row, 0)).collect()
    }

    fn execute(&mut self, statement: &str) -> Result<()> {
        self.clock.run(self.client.batch_execute(statement))
    }

    fn expired(&mut self, namespace: &Digest, now: Time, most: i64) -> Result<Vec<[u8; 32]>> {
        let query =
            "SELECT shelf FROM cedargate_records WHERE namespace = $1 AND expires <= $2 ORDER BY expires DESC LIMIT $3";
        let namespace = namespace.0.as_slice();
        let rows = self.clock.run(async {
            self.client
                .query_typed(query, &[(&namespace, Type::BYTEA), (&now.0, Type::INT8), (&most, Type::INT8)])
                .await
        })?;
        rows.iter().map(|row| key_at(row, 0)).collect()
    }

    fn commit(&mut self, namespace: &Digest, writes: &Writes) -> Result<()> {
        let client = &self.client;
        self.clock.run(async {
            if !writes.emptied.is_empty() {
                let partitions: Vec<_> = writes.emptied.iter().map(|partition| partition.0.as_slice()).collect();
                let query = "DELETE FROM cedargate_records WHERE shelf = ANY ($1)";
                client.query_typed(query, &[(&partitions, Type::BYTEA_ARRAY)]).await?;
            }
            if !writes.removed.is_empty() {
                let (partitions, keys): (Vec<_>, Vec<_>) =
                    writes.removed.iter().map(|place| (place.partition.0.as_slice(), place.key.0.as_slice())).unzip();
                let query = "DELETE FROM cedargate_records WHERE (shelf, key) IN (SELECT * FROM unnest($1, $2))";
                client.query_typed(query, &[(&partitions, Type::BYTEA_ARRAY), (&keys, Type::BYTEA_ARRAY)]).await?;
            }
            if !writes.saved.is_empty() {
                save(client, namespace, &writes.saved).await?;
            }
            client.batch_execute("COMMIT").await
        })
    }

    fn rollback(&mut self) -> Result<()> {
        self.clock.run(self.client.batch_execute("ROLLBACK"))
    }
}

async fn save(client: &Client, namespace: &Digest, rows: &[(Digest, Row)]) -> Result<(), tokio_postgres::Error> {
    fn column<'a, T>(rows: &'a [(Digest, Row)], cell: impl Fn(&'a Digest, &'a Row) -> T) -> Vec<T> {
        rows.iter().map(|(partition, row)| cell(partition, row)).collect()
    }
    let query = "INSERT INTO cedargate_records (namespace, shelf, key, next, expires, body, seal)
                 SELECT $1, * FROM unnest($2, $3, $4, $5, $6, $7) ON CONFLICT (shelf, key) DO UPDATE
                 SET next = excluded.next, expires = excluded.expires, body = excluded.body, seal = excluded.seal";
    let saved = client
        .query_typed(
            query,
            &[
                (&namespace.0.as_slice(), Type::BYTEA),
                (&column(rows, |partition, _| partition.0.as_slice()), Type::BYTEA_ARRAY),
                (&column(rows, |_, row| row.key.as_slice()), Type::BYTEA_ARRAY),
                (&column(rows, |_, row| row.next.as_slice()), Type::BYTEA_ARRAY),
                (&column(rows, |_, row| row.expires), Type::INT8_ARRAY),
                (&column(rows, |_, row| row.body.as_deref().map(str::as_bytes)), Type::BYTEA_ARRAY),
                (&column(rows, |_, row| row.seal.as_slice()), Type::BYTEA_ARRAY),
            ],
        )
        .await;
    saved.map(drop)
}

impl Timed {
    fn run<T: Send>(&mut self, query: impl Future<Output = Result<T, tokio_postgres::Error>> + Send) -> Result<T> {
        self.wait(async { query.await.map_err(failed) })
    }

    fn wait<T: Send>(&mut self, work: impl Future<Output = Result<T>> + Send) -> Result<T> {
        let runtime = self.runtime.as_ref().ok_or_else(|| failure("the PostgreSQL connection is closed"))?;
        let outcome = self.timeout.wait(|deadline| {
            let wait = move || runtime.block_on(async { tokio::time::timeout_at(deadline.into(), work).await });
            // Tokio refuses to block a thread on which the host runs a runtime of its own.
            let answer = match Handle::try_current() {
                Ok(_) => {
                    std::thread::scope(|scope| scope.spawn(wait).join()).map_err(|_| Some(failure("internal error")))?
                }
                Err(_) => wait(),
            };
            answer.map_err(|_| None)?.map_err(Some)
        });
        outcome.map_err(|cause| {
            cause.unwrap_or_else(|| {
                self.close();
                failure(format!("the PostgreSQL store gave no answer in {} s", self.timeout.limit().as_secs()))
            })
        })
    }

    fn close(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Drop for Timed {
    fn drop(&mut self) {
        self.close();
    }
}

fn read_row(row: &tokio_postgres::Row) -> Result<Row> {
    let body: Option<Vec<u8>> = row.try_get(3).map_err(damaged)?;
    Ok(Row {
        key: key_at(row, 0)?,
        next: key_at(row, 1)?,
        expires: row.try_get(2).map_err(damaged)?,
        body: body.map(String::from_utf8).transpose().map_err(damaged)?,
        seal: row.try_get(4).map_err(damaged)?,
    })
}

fn key_at(row: &tokio_postgres::Row, column: usize) -> Result<[u8; 32]> {
    row.try_get::<_, &[u8]>(column).map_err(damaged)?.try_into().map_err(damaged)
}

fn failed(cause: tokio_postgres::Error) -> Error {
    let detail = cause.as_db_error().map(|error| error.message().to_owned());
    let detail = detail.or_else(|| cause.source().map(|source| format!("{cause}: {source}")));
    failure(format!("the PostgreSQL store failed: {}", detail.unwrap_or_else(|| cause.to_string())))
}
