//! A session's steps as futures. They suit any executor, and never block its threads.
//!
//! A step that has begun runs to its end, even if its future is dropped.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_task::Runnable;
use parking_lot::Mutex;

use super::{Gate, Recorded, Session};
use crate::decision::Decision;
use crate::error::Result;
use crate::timeout;
use crate::value::Value;

/// The threads that one gate may use at once. They mostly wait, on a store or on the host's checks.
const MOST_THREADS: usize = 256;

/// The threads of one gate, so that a gate whose store has stalled holds up no other.
///
/// A thread ends when it finds no work. An idle one would be missing in a forked child.
#[derive(Default)]
pub(super) struct Workers(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    steps: VecDeque<Runnable>,
    threads: usize,
}

impl Gate {
    /// Runs `work` as one step that has already `waited` in a queue of the caller's.
    ///
    /// That time, and every wait of `work` on this gate's store and log, count against one time-out.
    pub fn after_waiting<T>(&self, waited: Duration, work: impl FnOnce() -> T) -> T {
        timeout::as_one_step(&*self.shared, waited, work)
    }
}

impl Session {
    /// [`Session::check`].
    pub async fn check_async(&self, tool: &str, args: impl Into<Value>) -> Decision {
        let (tool, args) = (tool.to_owned(), args.into());
        self.unblocked(move |session| session.check(&tool, args)).await
    }

    /// [`Session::peek`].
    pub async fn peek_async(&self, tool: &str, args: impl Into<Value>) -> Decision {
        let (tool, args) = (tool.to_owned(), args.into());
        self.unblocked(move |session| session.peek(&tool, args)).await
    }

    /// [`Session::record`].
    pub async fn record_async(&self, id: &str, result: impl Into<Value>, failed: bool) -> Result<Recorded> {
        let (id, result) = (id.to_owned(), result.into());
        self.unblocked(move |session| session.record(&id, result, failed)).await
    }

    /// Any other step, as in `session.unblocked(|session| session.pending()).await`.
    pub async fn unblocked<T: Send + 'static>(&self, steps: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        if !self.gate().can_block() {
            return steps(self);
        }
        let (session, workers, queued) = (self.clone(), self.gate().shared.workers.clone(), Instant::now());
        let work = async move { session.gate().after_waiting(queued.elapsed(), || steps(&session)) };
        let (step, outcome) =
            async_task::Builder::new().propagate_panic(true).spawn(|()| work, move |step| workers.submit(step));
        step.schedule();
        outcome.await
    }
}

impl Workers {
    fn submit(self: &Arc<Self>, step: Runnable) {
        let mut queue = self.0.lock();
        queue.steps.push_back(step);
        if queue.threads == MOST_THREADS {
            return;
        }
        queue.threads += 1;
        drop(queue);
        let workers = self.clone();
        // Where the system gives no more threads, blocking the caller is better than a future that never ends.
        if std::thread::Builder::new().name("cedargate".to_owned()).spawn(move || workers.work()).is_err() {
            self.work();
        }
    }

    fn work(&self) {
        loop {
            let mut queue = self.0.lock();
            let Some(step) = queue.steps.pop_front() else {
                queue.threads -= 1;
                return;
            };
            drop(queue);
            step.run();
        }
    }
}
