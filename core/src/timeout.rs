//! One time-out for all that a step waits on: a queue, a connection, locks, answers and the log.
//!
//! A step runs on one thread, so the thread keeps the sum of its waits. Time in the host's checks is not in that sum.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub(crate) const DEFAULT: Duration = Duration::from_secs(10);

/// PostgreSQL takes no longer time-out.
const LONGEST: Duration = Duration::from_millis(i32::MAX as u64);

/// What a wait may take once the step's time is used up, if the store or log has been answering. Without it, a step that
/// queued behind slow checks would fail on a healthy store, and a denial for a stalled store might miss the log.
const GRACE: Duration = Duration::from_millis(500);

thread_local! {
    static CURRENT: Cell<Option<Waits>> = const { Cell::new(None) };
}

/// How long this thread's step has waited, and for which gate.
#[derive(Clone, Copy)]
struct Waits {
    gate: usize,
    sum: Duration,
}

/// Puts back the waits of the enclosing step, also after a panic.
struct Restore(Option<Waits>);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// Runs `work` as a step of `gate` that has `waited` already. Inside another step of the same gate, it is a part of that one.
pub(crate) fn as_one_step<G, T>(gate: &G, waited: Duration, work: impl FnOnce() -> T) -> T {
    let gate = std::ptr::from_ref(gate).addr();
    let is_outermost = CURRENT.get().is_none_or(|waits| waits.gate != gate);
    let _restore = is_outermost.then(|| Restore(CURRENT.replace(Some(Waits { gate, sum: Duration::ZERO }))));
    add_wait(waited);
    work()
}

fn add_wait(wait: Duration) {
    CURRENT.set(CURRENT.get().map(|waits| Waits { sum: waits.sum.saturating_add(wait), ..waits }));
}

/// The time-out of one store or one log.
#[derive(Debug)]
pub(crate) struct Timeout {
    limit: Duration,
    made: Instant,
    /// Milliseconds after `made`. Until then no grace is given, as a wait has run out lately.
    stalled_until: AtomicU64,
}

impl Default for Timeout {
    fn default() -> Self {
        Self::new(DEFAULT)
    }
}

impl Timeout {
    pub(crate) fn new(limit: Duration) -> Self {
        Self { limit: limit.min(LONGEST), made: Instant::now(), stalled_until: AtomicU64::new(0) }
    }

    pub(crate) fn limit(&self) -> Duration {
        self.limit
    }

    /// How long the current step's next wait may take.
    pub(crate) fn left(&self) -> Duration {
        let left = self.limit.saturating_sub(CURRENT.get().map_or(Duration::ZERO, |waits| waits.sum));
        let is_stalled = millis(self.made.elapsed()) < self.stalled_until.load(Ordering::Relaxed);
        if is_stalled { left } else { left.max(GRACE) }
    }

    /// Runs `wait`, which must give up at the deadline that it is given, and counts its time against the current step.
    pub(crate) fn wait<T, E>(&self, wait: impl FnOnce(Instant) -> Result<T, E>) -> Result<T, E> {
        let (started, left) = (Instant::now(), self.left());
        let outcome = wait(started + left);
        let taken = started.elapsed();
        add_wait(taken);
        if outcome.is_err() && taken >= left {
            self.stalled_until.store(millis(self.made.elapsed() + self.limit), Ordering::Relaxed);
        }
        outcome
    }
}

fn millis(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_add_up_within_a_step_and_not_across_gates() {
        let (timeout, [gate, other]) = (Timeout::default(), &[1, 2]);
        let seconds = Duration::from_secs;
        as_one_step(gate, seconds(3), || {
            as_one_step(gate, seconds(2), || assert_eq!(timeout.left(), seconds(5)));
            as_one_step(other, seconds(1), || assert_eq!(timeout.left(), seconds(9)));
            assert_eq!(timeout.left(), seconds(5));
        });
        assert_eq!(timeout.left(), DEFAULT);
    }

    #[test]
    fn a_late_step_has_grace_until_a_wait_runs_out() {
        let timeout = Timeout::default();
        as_one_step(&0, Duration::MAX, || {
            assert_eq!(timeout.left(), GRACE);
            let stall = |deadline: Instant| {
                std::thread::sleep(deadline - Instant::now());
                Err::<(), ()>(())
            };
            timeout.wait(stall).unwrap_err();
            assert_eq!(timeout.left(), Duration::ZERO);
        });
    }
}
