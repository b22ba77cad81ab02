//! Which of a session's calls came first. Clocks cannot tell, so the session numbers each start and each end.

use serde::{Deserialize, Serialize};

use super::Ledger;
use super::calls::Called;
use super::keys::{Keys, key};
use crate::error::Result;
use crate::lang::ir::{Calls, Tools};
use crate::plan::{Kind, Measure};
use crate::seal::Digest;
use crate::truth::Truth;
use crate::value::Value;

/// Running calls that are told apart. An older one counts as ended, and as not known to have succeeded.
const MOST_RUNNING: usize = 32;

/// The numbers of some calls to one tool. Zero stands for none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Order {
    /// The starts of those that are running.
    running: Vec<u64>,
    /// The latest start of one that has ended, and of one that succeeded.
    started: u64,
    succeeded: u64,
    /// The latest end.
    ended: u64,
}

/// The numbers after which a call must have started.
#[derive(Clone, Copy)]
pub(super) struct After {
    /// For it to count for sure. `None` while a call that it must follow is running.
    surely: Option<u64>,
    /// For it to count at all.
    maybe: u64,
    /// Whether one that started earlier, and ran past that number, may count too.
    takes_overlaps: bool,
}

impl Order {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn start(&mut self, number: u64) {
        self.running.push(number);
        if self.running.len() > MOST_RUNNING {
            self.end(self.running[0], number, false);
        }
    }

    pub(super) fn end(&mut self, start: u64, number: u64, has_succeeded: bool) {
        self.cancel(start);
        (self.started, self.ended) = (self.started.max(start), number);
        self.succeeded = self.succeeded.max(if has_succeeded { start } else { 0 });
    }

    pub(super) fn cancel(&mut self, start: u64) {
        self.running.retain(|other| *other != start);
    }

    /// Whether one of the calls started after some numbers. `has_unnumbered` says that there are others, from before any.
    pub(super) fn is_after(&self, after: After, has_unnumbered: bool) -> Truth {
        // The call with that very number does not overlap itself.
        let overlaps = self.started != after.maybe && self.ended > after.maybe || !self.running.is_empty();
        match after.surely {
            Some(number) if self.succeeded > number => Truth::True,
            _ if self.latest() > after.maybe || (has_unnumbered && after.maybe == 0) => Truth::Unknown,
            _ if after.takes_overlaps && overlaps => Truth::Unknown,
            _ => Truth::False,
        }
    }

    fn latest(&self) -> u64 {
        self.running.iter().copied().fold(self.started, u64::max)
    }
}

impl Ledger<'_> {
    pub(super) fn next_number(&mut self) -> Result<u64> {
        self.update_header(|header| header.last_number += 1)?;
        Ok(self.header()?.last_number)
    }

    /// What it takes to be the session's latest call.
    pub(super) fn as_latest(&mut self) -> Result<After> {
        let all = self.orders(Measure::new(Kind::Called, &Calls::default()).key(None), &Tools::Any)?;
        let before = all.iter().map(Order::latest).max().unwrap_or(0).saturating_sub(1);
        Ok(After { surely: Some(before), maybe: before, takes_overlaps: false })
    }

    /// What it takes to come after some calls. One that failed, or whose key only nearly matches, may or may not count.
    pub(super) fn after(&mut self, calls: &Calls, same: Option<&Value>, keys: Option<Keys>) -> Result<After> {
        let (measure, wider) = (Measure::new(Kind::Called, calls), self.renames.with_earlier_names(&calls.tools));
        let tools = wider.as_ref().unwrap_or(&calls.tools);
        let maybe = self.orders(key(&measure, same), &calls.tools)?.iter().map(|order| order.succeeded).max();
        let mut all = self.orders(key(&measure, same), tools)?;
        let note =
            |ledger: &mut Self, key| ledger.orders(key, tools).map(|near| all.extend(near)).map(|()| Truth::False);
        let has_too_many = !calls.is_exact && self.is_under_near_match(&measure, keys, note)?;
        let is_open = has_too_many || all.iter().any(|order| !order.running.is_empty());
        let surely = (!is_open).then(|| all.iter().map(|order| order.ended).max().unwrap_or(0));
        Ok(After { surely, maybe: maybe.unwrap_or(0), takes_overlaps: true })
    }

    fn orders(&mut self, key: Digest, tools: &Tools) -> Result<Vec<Order>> {
        let called = self.records.read::<Called>(self.place(key))?;
        Ok(called.iter().filter(|(tool, _)| tools.contains(tool)).map(|(_, times)| times.order.clone()).collect())
    }
}
