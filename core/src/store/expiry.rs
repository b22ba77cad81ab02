//! Decides by which time a store may delete what has expired.
//!
//! One reading of a clock cannot tell a month without calls from a clock that is a month ahead. So a store keeps the time
//! that it trusts, and follows a jump only after an hour in which no gate has contradicted it.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::{FIRST_KEY, Place, Remainder, Store, Transaction, is_damage};
use crate::error::Result;
use crate::seal::Digest;
use crate::time::{JUMP_SECONDS, Time};

/// How often a gate compares its clock with the store's time, and then looks for what has expired.
const SECONDS_BETWEEN_SWEEPS: u64 = 60;

/// How long a clock must run on after a jump before it is trusted.
const PROBATION_SECONDS: u64 = 60 * 60;

/// One gate's copy of the trusted time, and its schedule of sweeps.
pub(crate) struct Expiry {
    /// Holds the namespace's [`Readings`].
    partition: Digest,
    /// When this gate last compared its clock.
    compared: AtomicI64,
    trusted: AtomicI64,
    is_confirmed: AtomicBool,
    is_sweep_due: AtomicBool,
    pub(super) remainder: Remainder,
}

/// What the gates of a namespace have read from their clocks.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Readings {
    trusted: Time,
    /// False while `trusted` rests on the first reading alone.
    is_confirmed: bool,
    latest: Time,
    /// The earliest reading since the clock jumped, while that jump is on probation.
    jumped: Option<Time>,
}

impl Expiry {
    pub(super) fn new(namespace: &str, remainder: Remainder) -> Self {
        Self {
            partition: Digest::of(&[b"clock", namespace.as_bytes()]),
            compared: AtomicI64::new(i64::MIN),
            trusted: AtomicI64::new(i64::MIN),
            is_confirmed: AtomicBool::new(false),
            is_sweep_due: AtomicBool::new(false),
            remainder,
        }
    }

    /// What has expired by this time may be deleted.
    pub(crate) fn cutoff(&self, now: Time) -> Time {
        Time(if self.is_confirmed.load(Relaxed) { self.trusted.load(Relaxed).min(now.0) } else { i64::MIN })
    }

    /// The time to count a lifetime from. A clock that is far behind must not write what has already expired.
    pub(crate) fn start_of_lifetime(&self, now: Time) -> Time {
        now.max(Time(self.trusted.load(Relaxed)))
    }

    /// Whether a transaction at this time would compare the clock, or sweep.
    pub(crate) fn has_work(&self, now: Time) -> bool {
        is_comparison_due(now, self.compared.load(Relaxed)) || self.is_sweep_due.load(Relaxed)
    }

    /// Compares a reading with the store's time, once a minute and after each jump.
    pub(super) fn observe(&self, store: &dyn Store, now: Time) -> Result<()> {
        let claim = |compared| is_comparison_due(now, compared).then_some(now.0);
        let Ok(before) = self.compared.fetch_update(Relaxed, Relaxed, claim) else { return Ok(()) };
        let readings = self.record(store, now).or_else(|cause| {
            // Starting this record anew only puts deletions off, so its damage need not deny every session.
            if is_damage(&cause) {
                store.forget(self.partition).and_then(|()| self.record(store, now))
            } else {
                Err(cause)
            }
        });
        let readings = readings.inspect_err(|_| self.compared.store(before, Relaxed))?;
        self.trusted.store(readings.trusted.0, Relaxed);
        self.is_confirmed.store(readings.is_confirmed, Relaxed);
        self.is_sweep_due.store(readings.is_confirmed, Relaxed);
        Ok(())
    }

    /// A sweep that fails is left for the next minute, as the step that it follows has been committed.
    pub(super) fn sweep_if_due(&self, store: &dyn Store, now: Time) {
        let is_due = self.is_sweep_due.load(Relaxed) && self.is_sweep_due.swap(false, Relaxed);
        if is_due && store.sweep(self.cutoff(now)).unwrap_or(false) {
            self.is_sweep_due.store(true, Relaxed);
        }
    }

    fn record(&self, store: &dyn Store, now: Time) -> Result<Readings> {
        let place = Place { partition: self.partition, key: FIRST_KEY };
        let mut records = Transaction::lock(store, vec![self.partition], now)?;
        let readings = match records.get::<Readings>(place)? {
            // Processes that make one call each would otherwise all write to the disk.
            Some(known) if now.is_within(SECONDS_BETWEEN_SWEEPS / 2, known.latest) => return Ok(*known),
            Some(known) => known.after(now),
            None => Readings::first(now),
        };
        records.put(place, readings);
        records.write().map(|()| readings)
    }
}

fn is_comparison_due(now: Time, compared: i64) -> bool {
    !now.is_within(SECONDS_BETWEEN_SWEEPS - 1, Time(compared))
}

impl Readings {
    fn first(now: Time) -> Self {
        Self { trusted: now, is_confirmed: false, latest: now, jumped: None }
    }

    fn after(self, now: Time) -> Self {
        let trusting = |trusted, jumped| Self { trusted, is_confirmed: true, latest: now, jumped };
        match self.jumped {
            _ if now.is_within(JUMP_SECONDS, self.trusted) => trusting(now, None),
            Some(jumped) if now < jumped.plus(PROBATION_SECONDS) => {
                Self { latest: now, jumped: Some(jumped.min(now)), ..self }
            }
            Some(_) if now.is_within(JUMP_SECONDS, self.latest) => trusting(now, None),
            // This reading is a jump of its own, but it shows that the earlier one was not ahead.
            Some(jumped) => trusting(jumped, Some(now)),
            None => Self { latest: now, jumped: Some(now), ..self },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MONTH: u64 = 30 * 24 * 60;

    fn trusted_after(minutes: impl IntoIterator<Item = u64>) -> i64 {
        let times = minutes.into_iter().map(|minute| Time(0).plus(minute * 60));
        times.fold(Readings::first(Time(0)), Readings::after).trusted.0 / Time(0).plus(60).0
    }

    #[test]
    fn a_jump_is_trusted_after_an_hour_that_nobody_contradicts() {
        assert_eq!(trusted_after([1, 4, 9]), 9);
        assert_eq!(trusted_after(MONTH..MONTH + 60), 0);
        assert_eq!(trusted_after(MONTH..=MONTH + 60), MONTH as i64 + 60);
        assert_eq!(trusted_after((1..=500).flat_map(|minute| [minute, MONTH + minute])), 500);
        assert_eq!(trusted_after((1..=50).flat_map(|hour| [hour * 60, MONTH + hour * 60])), 50 * 60);
        // With one call a day, the store is one call behind.
        assert_eq!(trusted_after([1_440, 2_880, 4_320]), 2_880);
    }
}
