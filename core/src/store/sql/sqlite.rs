//! SQLite: one file, for restarts and for the processes of one machine.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{OpenFlags, OptionalExtension, params};

use super::{Connection, Driver, Header, READ_HEADER, Row, Writes};
use crate::error::{Error, Result};
use crate::files;
use crate::seal::Digest;
use crate::store::{Place, damaged, failure};
use crate::time::Time;
use crate::timeout::Timeout;

const TABLES: &str = "
    CREATE TABLE cedargate_store (format INTEGER NOT NULL, identity TEXT NOT NULL);
    CREATE TABLE cedargate_records (
        shelf BLOB NOT NULL, key BLOB NOT NULL, next BLOB NOT NULL, namespace BLOB NOT NULL,
        expires INTEGER, body TEXT, seal BLOB NOT NULL, PRIMARY KEY (shelf, key));
    CREATE INDEX cedargate_expiry ON cedargate_records (namespace, expires) WHERE expires IS NOT NULL;";

/// A file of up to this many bytes is rebuilt after each deletion of a session, which takes about as long as a commit.
const SMALL_FILE: u64 = 1 << 20;

/// A larger file is rebuilt less often. Past this size that would keep other steps waiting too long.
const LARGE_FILE: u64 = 32 << 20;
const BETWEEN_REBUILDS: Duration = Duration::from_secs(60);

thread_local! {
    /// When to stop waiting for other processes. SQLite's busy handler is a plain function, which can be given no state.
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub(in crate::store) struct File {
    path: PathBuf,
    timeout: Arc<Timeout>,
}

struct Sqlite {
    database: rusqlite::Connection,
    path: PathBuf,
    /// The file that was at the path when it was opened.
    file: Option<FileId>,
    timeout: Arc<Timeout>,
    /// Whether this connection has deleted a session since it last rebuilt the file.
    has_deleted: bool,
    rebuilt: Option<Instant>,
}

/// A device and an inode.
type FileId = (u64, u64);

impl File {
    pub(in crate::store) fn new(path: &str) -> Result<Self> {
        if ["", ":memory:"].contains(&path.trim_start_matches('/')) {
            return Err(failure("a SQLite store needs a file, as in `sqlite:sessions.db`"));
        }
        // Libraries disagree on whether `sqlite:///a.db` is a relative path.
        if path.starts_with("//") && !path.starts_with("////") {
            let name = path.trim_start_matches('/');
            return Err(failure(format!("`sqlite:{path}` reads two ways: write `sqlite:{name}` or `sqlite:/{name}`")));
        }
        // The process may change its folder before it connects again.
        std::path::absolute(path).map(|path| Self { path, timeout: Arc::default() }).map_err(failure)
    }

    fn open(&self, create: Option<&Header>) -> Result<Sqlite, Box<dyn std::error::Error>> {
        let file = file_at(&self.path);
        let mut database = rusqlite::Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        database.busy_handler(Some(waits_again))?;
        // The journal stays a rollback journal. With a write-ahead log an idle connection holds
        // locks, which a forked child would believe to be its own.
        // `secure_delete` overwrites what is deleted, also on pages that become free.
        database.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")?;
        if database.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))? == "delete" {
            database.pragma_update(None, "journal_mode", "TRUNCATE")?;
        }
        if let Some(header) = create {
            database.execute_batch("BEGIN IMMEDIATE")?;
            // `table_exists` reads the connection's copy of the schema, from before another process made the tables.
            let ours = "SELECT 1 FROM sqlite_schema WHERE name IN ('cedargate_store', 'cedargate_records')";
            if !database.prepare(ours)?.exists([])? {
                // Two copies of SQLite in one process do not see each other's locks, and corrupt a shared file.
                if database.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
                    return Err("it holds other tables, and a store needs a file of its own".into());
                }
                database.execute_batch(TABLES)?;
                database.pragma_update(None, "user_version", 1)?;
                database
                    .execute("INSERT INTO cedargate_store VALUES (?, ?)", params![header.format, header.identity])?;
            }
            database.execute_batch("COMMIT")?;
        }
        Ok(Sqlite {
            database,
            path: self.path.clone(),
            file,
            timeout: self.timeout.clone(),
            has_deleted: false,
            rebuilt: None,
        })
    }
}

impl Driver for File {
    fn connect(&self, create: Option<&Header>) -> Result<Box<dyn Connection>> {
        let refused = |cause: String| failure(format!("the store `{}` cannot be opened: {cause}", self.path.display()));
        // Closing a file drops this process's locks on it, so one that exists is left to SQLite.
        if create.is_some() && !self.path.exists() {
            files::private().append(true).create(true).open(&self.path).map_err(|cause| refused(cause.to_string()))?;
        }
        Ok(Box::new(timed(&self.timeout, || self.open(create)).map_err(|cause| refused(cause.to_string()))?))
    }

    /// SQLite has one writer at a time.
    fn most_connections(&self) -> usize {
        1
    }

    fn timeout(&self) -> &Timeout {
        &self.timeout
    }
}

#[cfg(unix)]
fn file_at(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Windows lets nobody delete or replace a database that is open.
#[cfg(not(unix))]
fn file_at(_: &Path) -> Option<FileId> {
    None
}

/// Runs statements that may have to wait for another process.
fn timed<T, E>(timeout: &Timeout, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    timeout.wait(|deadline| {
        DEADLINE.set(Some(deadline));
        work()
    })
}

/// SQLite's own handler backs off to a tenth of a second, in which busier processes starve it.
fn waits_again(_tries: i32) -> bool {
    let has_time = DEADLINE.get().is_some_and(|deadline| Instant::now() < deadline);
    if has_time {
        std::thread::sleep(Duration::from_millis(1));
    }
    has_time
}

impl Sqlite {
    /// Rebuilds, once, a file whose free pages may hold what was deleted without being overwritten.
    fn clean_free_pages(&mut self) -> rusqlite::Result<()> {
        if self.database.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? == 0 {
            self.rebuild()?;
            self.database.pragma_update(None, "user_version", 1)?;
        }
        Ok(())
    }

    fn is_rebuild_due(&self) -> bool {
        let is_rested = || self.rebuilt.is_none_or(|rebuilt| rebuilt.elapsed() >= BETWEEN_REBUILDS);
        let fits = |file: fs::Metadata| file.len() <= SMALL_FILE || (file.len() <= LARGE_FILE && is_rested());
        self.has_deleted && self.path.metadata().is_ok_and(fits)
    }

    /// When SQLite moves rows between pages it can leave a copy behind, which even `secure_delete` never overwrites.
    fn rebuild(&mut self) -> rusqlite::Result<()> {
        (self.has_deleted, self.rebuilt) = (false, Some(Instant::now()));
        self.database.execute_batch("VACUUM")?;
        self.empty_write_ahead_log()
    }

    /// A file that someone has switched to a write-ahead log has old pages in that. Other files are not affected.
    fn empty_write_ahead_log(&self) -> rusqlite::Result<()> {
        self.database.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))
    }

    fn write(&self, namespace: &Digest, writes: &Writes) -> rusqlite::Result<()> {
        for partition in &writes.emptied {
            self.database.prepare_cached("DELETE FROM cedargate_records WHERE shelf = ?")?.execute([partition.0])?;
        }
        for Place { partition, key } in &writes.removed {
            self.database
                .prepare_cached("DELETE FROM cedargate_records WHERE shelf = ? AND key = ?")?
                .execute([partition.0, key.0])?;
        }
        for (partition, row) in &writes.saved {
            let mut save = self.database.prepare_cached(
                "INSERT INTO cedargate_records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                 ON CONFLICT (shelf, key) DO UPDATE SET next = ?3, expires = ?5, body = ?6, seal = ?7",
            )?;
            save.execute(params![partition.0, row.key, row.next, namespace.0, row.expires, row.body, row.seal])?;
        }
        self.database.execute_batch("COMMIT")
    }
}

impl Connection for Sqlite {
    fn begin(&mut self, _: &Digest, _: &[Digest]) -> Result<Option<Header>> {
        // SQLite goes on reading a file that has been deleted.
        if file_at(&self.path) != self.file {
            return Err(damaged("its file was deleted or replaced"));
        }
        timed(&self.timeout, || self.database.execute_batch("BEGIN IMMEDIATE")).map_err(failed)?;
        let header = |row: &rusqlite::Row<'_>| Ok(Header { format: row.get(0)?, identity: row.get(1)? });
        self.database.prepare_cached(READ_HEADER).map_err(failed)?.query_row([], header).optional().map_err(failed)
    }

    fn first_rows(&mut self, partitions: &[Digest]) -> Result<Vec<Option<Row>>> {
        let query = "SELECT key, next, expires, body, seal FROM cedargate_records WHERE shelf = ? ORDER BY key LIMIT 1";
        let mut query = self.database.prepare_cached(query).map_err(failed)?;
        partitions.iter().map(|partition| query.query_row([partition.0], read_row).optional().map_err(failed)).collect()
    }

    fn row_up_to(&mut self, place: Place) -> Result<Option<Row>> {
        let query = "SELECT key, next, expires, body, seal FROM cedargate_records
                     WHERE shelf = ? AND key <= ? ORDER BY key DESC LIMIT 1";
        let mut query = self.database.prepare_cached(query).map_err(failed)?;
        query.query_row([place.partition.0, place.key.0], read_row).optional().map_err(failed)
    }

    fn rows(&mut self, partition: Digest) -> Result<Vec<Row>> {
        let query = "SELECT key, next, expires, body, seal FROM cedargate_records WHERE shelf = ? ORDER BY key";
        let mut query = self.database.prepare_cached(query).map_err(failed)?;
        query.query_map([partition.0], read_row).and_then(Iterator::collect).map_err(failed)
    }

    fn search(&mut self, namespace: &Digest, prefix: &str) -> Result<Vec<([u8; 32], Row)>> {
        let query = "SELECT key, next, expires, body, seal, shelf FROM cedargate_records WHERE shelf IN
                     (SELECT shelf FROM cedargate_records WHERE namespace = ? AND expires < ? AND instr(body, ?) = 1)
                     ORDER BY shelf, key";
        let mut query = self.database.prepare(query).map_err(failed)?;
        let rows =
            query.query_map(params![namespace.0, Time::NEVER.0, prefix], |row| Ok((row.get(5)?, read_row(row)?)));
        rows.and_then(Iterator::collect).map_err(failed)
    }

    fn partitions_with(&mut self, namespace: &Digest, key: Digest) -> Result<Vec<[u8; 32]>> {
        let query = "SELECT shelf FROM cedargate_records AS head WHERE namespace = ? AND expires < ?
                     AND EXISTS (SELECT 1 FROM cedargate_records WHERE shelf = head.shelf AND key = ?)";
        let mut query = self.database.prepare_cached(query).map_err(failed)?;
        let found = query.query_map(params![namespace.0, Time::NEVER.0, key.0], |row| row.get(0));
        found.and_then(Iterator::collect).map_err(failed)
    }

    fn execute(&mut self, statement: &str) -> Result<()> {
        self.database.execute_batch(statement).map_err(failed)
    }

    fn expired(&mut self, namespace: &Digest, now: Time, most: i64) -> Result<Vec<[u8; 32]>> {
        let query =
            "SELECT shelf FROM cedargate_records WHERE namespace = ? AND expires <= ? ORDER BY expires DESC LIMIT ?";
        let mut query = self.database.prepare_cached(query).map_err(failed)?;
        query.query_map(params![namespace.0, now.0, most], |row| row.get(0)).and_then(Iterator::collect).map_err(failed)
    }

    fn commit(&mut self, namespace: &Digest, writes: &Writes) -> Result<()> {
        timed(&self.timeout, || self.write(namespace, writes)).map_err(failed)?;
        self.has_deleted |= writes.erases;
        // The commit stands, so what a busy file keeps from being cleaned is left for later.
        DEADLINE.set(Some(Instant::now() + self.timeout.left().min(Duration::from_secs(1))));
        if self.is_rebuild_due() {
            let _ = self.rebuild();
        } else if !writes.emptied.is_empty() {
            let _ = self.empty_write_ahead_log();
        }
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        self.database.execute_batch("ROLLBACK").map_err(failed)
    }

    fn protect(&mut self) -> Result<()> {
        let real = self.path.canonicalize().map_err(failure)?;
        for suffix in ["", "-journal", "-wal", "-shm"] {
            let mut path = real.clone().into_os_string();
            path.push(suffix);
            // By its name, since closing a file would drop this process's locks on it.
            let Ok(file) = fs::metadata(&path) else { continue };
            files::make_private(&file, |mode| fs::set_permissions(&path, mode))
                .map_err(|cause| failure(format!("the store's file `{}` cannot be used: {cause}", path.display())))?;
        }
        // If the file is busy or the disk is full, the next gate to open it tries again.
        let _ = timed(&self.timeout.clone(), || self.clean_free_pages());
        Ok(())
    }
}

fn read_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    Ok(Row { key: row.get(0)?, next: row.get(1)?, expires: row.get(2)?, body: row.get(3)?, seal: row.get(4)? })
}

fn failed(cause: rusqlite::Error) -> Error {
    match cause {
        rusqlite::Error::FromSqlConversionFailure(..) | rusqlite::Error::InvalidColumnType(..) => damaged(cause),
        _ => failure(format!("the SQLite store failed: {cause}")),
    }
}
