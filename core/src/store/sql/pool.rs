//! Connections that are reused, replaced when they break, and never shared with a forked child.

use std::process;
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use parking_lot::{Condvar, Mutex};

use super::{Connection, Driver, Header, Writes};
use crate::error::Result;
use crate::seal::{Digest, Sealer};
use crate::store::{Opening, busy, damaged, failure};
use crate::timeout::Timeout;

pub(super) struct Pool {
    driver: Box<dyn Driver>,
    namespace: Digest,
    sealer: Sealer,
    opening: Opening,
    /// That of the store which the first connection found.
    identity: OnceLock<String>,
    own: ArcSwap<Connections>,
}

/// The connections of one process.
struct Connections {
    process: u32,
    stock: Mutex<Stock>,
    returned: Condvar,
}

#[derive(Default)]
struct Stock {
    idle: Vec<Box<dyn Connection>>,
    leased: usize,
}

/// A connection in a transaction, which is rolled back unless it is committed.
pub(super) struct Lease {
    from: Arc<Connections>,
    connection: Option<Box<dyn Connection>>,
    is_committed: bool,
}

impl Pool {
    pub(super) fn new(driver: Box<dyn Driver>, namespace: Digest, sealer: Sealer, opening: Opening) -> Self {
        Self { driver, namespace, sealer, opening, identity: OnceLock::new(), own: ArcSwap::new(Connections::new()) }
    }

    /// Only the first connection may make tables: a store that vanishes later is never started clean.
    fn connect(&self) -> Result<Box<dyn Connection>> {
        let may_create = self.opening == Opening::Create && self.identity.get().is_none();
        let mut connection = self.driver.connect(may_create.then(Header::new).as_ref())?;
        if may_create {
            let header = Header::upgraded(&mut *connection, &self.namespace, &self.sealer)?;
            connection.protect()?;
            self.identity.get_or_init(|| header.identity);
        } else if self.identity.get().is_none() {
            let header = Header::unchanged(&mut *connection, &self.namespace)?;
            self.identity.get_or_init(|| header.identity);
        }
        Ok(connection)
    }

    pub(super) fn timeout(&self) -> &Timeout {
        self.driver.timeout()
    }

    pub(super) fn begin(&self, partitions: &[Digest]) -> Result<Lease> {
        let mut lease = self.lease()?;
        if let Some(mut reused) = lease.connection.take() {
            match self.begin_on(&mut *reused, partitions) {
                Ok(()) => {
                    lease.connection = Some(reused);
                    return Ok(lease);
                }
                // The server may have closed it while it was idle. Nothing was written, so try a new one.
                Err(_) if !self.timeout().left().is_zero() => {}
                Err(cause) => {
                    // If the server has gone silent, each idle connection would cost another step its whole time.
                    let idle = std::mem::take(&mut lease.from.stock.lock().idle);
                    drop(idle);
                    return Err(cause);
                }
            }
        }
        let mut connection = self.connect()?;
        self.begin_on(&mut *connection, partitions)?;
        lease.connection = Some(connection);
        Ok(lease)
    }

    fn begin_on(&self, connection: &mut dyn Connection, partitions: &[Digest]) -> Result<()> {
        let header = Header::checked(connection.begin(&self.namespace, partitions)?)?;
        let is_ours = self.identity.get() == Some(&header.identity);
        if is_ours { Ok(()) } else { Err(damaged("another store has taken its place")) }
    }

    fn lease(&self) -> Result<Lease> {
        let known = self.own.load();
        if known.process != process::id() {
            self.own.compare_and_swap(&known, Connections::new());
        }
        let from = self.own.load_full();
        let mut stock = from.stock.lock();
        let is_full = |stock: &mut Stock| stock.leased >= self.driver.most_connections();
        self.timeout().wait(|deadline| {
            from.returned.wait_while_until(&mut stock, is_full, deadline);
            if is_full(&mut stock) { Err(busy(self.timeout().limit())) } else { Ok(()) }
        })?;
        if self.timeout().left().is_zero() {
            // This thread may have been woken for a connection, which the next one must then be told of.
            from.returned.notify_one();
            return Err(busy(self.timeout().limit()));
        }
        stock.leased += 1;
        let connection = stock.idle.pop();
        drop(stock);
        Ok(Lease { from, connection, is_committed: false })
    }
}

impl Connections {
    fn new() -> Arc<Self> {
        Arc::new(Self { process: process::id(), stock: Mutex::default(), returned: Condvar::new() })
    }
}

/// A child that closed its parent's connections would close them for the parent too.
impl Drop for Connections {
    fn drop(&mut self) {
        if self.process != process::id() {
            std::mem::forget(std::mem::take(self.stock.get_mut()));
        }
    }
}

impl Lease {
    pub(super) fn connection(&mut self) -> Result<&mut (dyn Connection + 'static)> {
        self.connection.as_deref_mut().ok_or_else(|| failure("the store's connection is closed"))
    }

    pub(super) fn commit(mut self, namespace: &Digest, writes: &Writes) -> Result<()> {
        self.connection()?.commit(namespace, writes)?;
        self.is_committed = true;
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let sound =
            self.connection.take().and_then(|mut used| (self.is_committed || used.rollback().is_ok()).then_some(used));
        let mut stock = self.from.stock.lock();
        stock.idle.extend(sound);
        stock.leased -= 1;
        self.from.returned.notify_one();
        // Else a thread that calls in a loop keeps the connection from those that wait.
        parking_lot::MutexGuard::unlock_fair(stock);
    }
}
