//! Moments, as whole numbers so that the edge of a window is exact.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000;

/// How far the clocks of two machines may differ, and still be taken as the same clock.
pub(crate) const SKEW_SECONDS: u64 = 60;

/// A reading that is further than this from the time that a store trusts is a jump.
pub(crate) const JUMP_SECONDS: u64 = 5 * 60;

/// The year 5138. A clock that reads later counts milliseconds, and would shorten every window.
const LAST_SECOND: f64 = 1e11;

/// Microseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Time(pub(crate) i64);

impl Time {
    pub(crate) const NEVER: Self = Self(i64::MAX);

    pub(crate) fn now() -> Self {
        let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self(since.as_micros().try_into().unwrap_or(i64::MAX))
    }

    pub(crate) fn from_seconds(seconds: f64) -> Option<Self> {
        (seconds.abs() < LAST_SECOND).then(|| Self((seconds * SECOND as f64).round() as i64))
    }

    pub(crate) fn seconds(self) -> f64 {
        self.0 as f64 / SECOND as f64
    }

    pub(crate) fn plus(self, seconds: u64) -> Self {
        Self(self.0.saturating_add_unsigned(seconds.saturating_mul(SECOND.unsigned_abs())))
    }

    pub(crate) fn minus(self, seconds: u64) -> Self {
        Self(self.0.saturating_sub_unsigned(seconds.saturating_mul(SECOND.unsigned_abs())))
    }

    pub(crate) fn is_within(self, seconds: u64, of: Self) -> bool {
        self.max(of) <= self.min(of).plus(seconds)
    }

    /// The next whole second, unless this is one.
    pub(crate) fn rounded_up(self) -> Self {
        Self(self.0.saturating_add(self.0.saturating_neg().rem_euclid(SECOND)))
    }
}
