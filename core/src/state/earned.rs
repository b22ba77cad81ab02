//! What a call adds to the sums that take in only successes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Ledger;
use super::different::CountedValue;
use super::tally::Tally;
use super::tried::Tried;
use super::window::Window;
use crate::error::Result;
use crate::seal::Digest;
use crate::value::Number;

/// It is worked out when the call is allowed, and kept with the running call, which has no arguments.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Earned {
    pub(super) shares: BTreeSet<(Digest, Number)>,
    pub(super) window_shares: BTreeSet<(Window, Number)>,
    pub(super) values: BTreeSet<CountedValue>,
}

impl Earned {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The partitions beside the session's own.
    pub(super) fn partitions(&self) -> Vec<Digest> {
        let counters = self.values.iter().filter_map(|value| value.counter.window());
        self.window_shares.iter().map(|(window, _)| *window).chain(counters).map(|window| window.partition).collect()
    }
}

impl Ledger<'_> {
    pub(super) fn add_earned(&mut self, tool: &str, earned: &Earned, tried: &Tried) -> Result<()> {
        for (key, share) in &earned.shares {
            self.records.update(self.place(*key), |sums: &mut Tally| sums.add(&tried.name(*key, tool), share))?;
        }
        for (window, share) in &earned.window_shares {
            self.enter(*window, tool, share, None)?;
        }
        earned.values.iter().try_for_each(|value| self.use_value(*value, tried).map(drop))
    }
}
