//! Counts and totals: which records a call is added to, and which of them a rule reads.

use std::collections::BTreeSet;

use super::Ledger;
use super::keys::Key;
use super::tally::Tally;
use super::window::Window;
use crate::error::Result;
use crate::lang::ir::{Scope, Tools};
use crate::plan::{Kind, Measure};
use crate::seal::Digest;
use crate::value::Number;

impl Measure {
    /// The key of the sum that a call is added to. A text has one for itself, and one that its near matches share.
    pub(super) fn sum_key(&self, same: Option<Key>) -> Digest {
        self.key(same.map(|key| match key.near {
            Some(_) if self.is_exact() => Digest::of(&[b"exactly", &key.exact.0]),
            Some(near) => Digest::of(&[b"nearly", &near.0]),
            None => key.exact,
        }))
    }

    /// The keys of the records that make up a sum. Format 1 counted each spelling apart, under its plain digest.
    fn sum_keys(&self, same: Option<Key>) -> BTreeSet<Digest> {
        let spellings =
            same.iter().flat_map(|key| key.near.filter(|_| !self.is_exact()).into_iter().chain([key.exact]));
        spellings.map(|spelling| self.key(Some(spelling))).chain([self.sum_key(same)]).collect()
    }

    fn is_exact(&self) -> bool {
        matches!(self.kind, Kind::Sum { is_exact: true, .. })
    }

    /// The window over all agents, if that is its scope.
    pub(super) fn shared_window(&self, namespace: &str, same: Option<Key>) -> Option<Window> {
        let seconds = self.window().filter(|_| self.scope() == Some(Scope::AllAgents))?;
        Some(Window::shared(namespace, self.sum_key(same), seconds))
    }

    /// The windows that hold one agent's own calls.
    pub(super) fn own_windows(&self, namespace: &str, same: Option<Key>, agent: &str) -> Vec<Window> {
        let window = |key| Some(Window::of_agent(namespace, agent, key, self.window()?));
        self.sum_keys(same).into_iter().filter_map(window).collect()
    }
}

impl Ledger<'_> {
    /// The sum so far over calls to these tools, as one agent finds it.
    ///
    /// An agent's own window is kept in every scope, and a shared sum is never taken for less than that. So nobody gets
    /// a fresh budget from an upgrade, or from a rule that changes its scope.
    pub(super) fn sum_so_far(
        &mut self,
        measure: &Measure,
        same: Option<Key>,
        tools: &Tools,
        agent: &str,
    ) -> Result<Number> {
        let mut own = Number::default();
        if measure.window().is_none() {
            for key in measure.sum_keys(same) {
                own = own.plus(&self.records.read::<Tally>(self.place(key))?.over(tools));
            }
        }
        for window in measure.own_windows(self.namespace, same, agent) {
            own = own.plus(&self.slide(window)?.sums.over(tools));
        }
        let Some(shared) = measure.shared_window(self.namespace, same) else { return Ok(own) };
        Ok(self.slide(shared)?.sums.over(tools).max(own))
    }
}
