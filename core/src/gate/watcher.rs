//! The thread that reloads a gate's rules when their files change.

use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use super::{Gate, Shared};
use crate::error::{Error, ErrorKind, Result};
use crate::safety;

/// How often a gate that watches its rules looks at their files.
pub const WATCH_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Watcher {
    /// The process that has the thread. A forked child inherits none.
    process: AtomicU32,
    /// [`Gate::reload_if_changed`], which needs the prover and so is declared after the gate.
    reload: fn(&Gate) -> Result<bool>,
}

impl Gate {
    /// Starts to watch, if the options say so. The thread ends when the gate is dropped.
    pub(crate) fn watching(self, reload: fn(&Self) -> Result<bool>) -> Result<Self> {
        if self.options().watch {
            self.shared.watcher.get_or_init(|| Watcher { process: AtomicU32::new(process::id()), reload });
            self.spawn_watcher()?;
        }
        Ok(self)
    }

    /// Whether this is a forked child that has yet to start its own thread.
    pub(super) fn has_lost_watcher(&self) -> bool {
        self.shared.watcher.get().is_some_and(|watcher| watcher.process.load(Ordering::Relaxed) != process::id())
    }

    /// In a forked child, takes in what has changed since the fork, and starts the child's own thread.
    pub(super) fn keep_watching(&self) -> Result<()> {
        let Some(watcher) = self.shared.watcher.get() else { return Ok(()) };
        let (own, known) = (process::id(), watcher.process.load(Ordering::Relaxed));
        if known == own || watcher.process.swap(own, Ordering::Relaxed) == own {
            return Ok(());
        }
        // The parent's thread may have held the lock at the fork.
        self.shared.reloading.store(Arc::default());
        self.poll();
        self.spawn_watcher().inspect_err(|_| watcher.process.store(known, Ordering::Relaxed))
    }

    fn spawn_watcher(&self) -> Result<()> {
        let gate = Arc::downgrade(&self.shared);
        let watch = move || {
            loop {
                std::thread::sleep(WATCH_INTERVAL);
                let Some(shared) = gate.upgrade() else { return };
                Self { shared }.poll();
            }
        };
        let spawned = std::thread::Builder::new().name("cedargate-watch".to_owned()).spawn(watch);
        spawned.map(drop).map_err(|cause| Error::new(ErrorKind::Usage, format!("the rules cannot be watched: {cause}")))
    }

    fn poll(&self) {
        let Shared { watcher, options, .. } = &*self.shared;
        let Some(watcher) = watcher.get() else { return };
        let _ = safety::catching(|| match ((watcher.reload)(self), &options.on_reload) {
            (Ok(true), Some(observer)) => observer(Ok(&self.findings())),
            (Err(cause), Some(observer)) => observer(Err(&cause)),
            // Whoever changed the file believes that the change is in force, so this cannot be silent.
            (Err(cause), None) => eprintln!("cedargate: {cause}"),
            (Ok(_), _) => {}
        });
    }
}
