//! Counts and totals: which records a call is added to, and which of them a rule reads.

use std::collections::BTreeSet;

use super::Ledger;
use super::keys::Key;
use super::tally::Tally;
use super::window::Window;
use crate::error::Result;
use crate::lang::ir::{Aggregated, Scope, Tools};
use crate::plan::{Kind, Measure};
use crate::principal::Principal;
use crate::seal::Digest;
use crate::text::near;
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
        let spellings = same.iter().filter(|_| self.was_in_format_1());
        let spellings = spellings.flat_map(|key| key.near.filter(|_| !self.is_exact()).into_iter().chain([key.exact]));
        spellings.map(|spelling| self.key(Some(spelling))).chain([self.sum_key(same)]).collect()
    }

    pub(super) fn is_exact(&self) -> bool {
        matches!(self.kind, Kind::Sum { is_exact: true, .. })
    }

    /// The window of its scope that an agent's call belongs to. There is none if the agent lacks the scope's attribute.
    pub(super) fn window_of(&self, namespace: &str, same: Option<Key>, agent: &Principal) -> Option<Window> {
        let (key, seconds) = (self.sum_key(same), self.window()?);
        Some(match self.scope()? {
            Scope::AllAgents => Window::shared(namespace, key, seconds),
            Scope::EachAgent => Window::of_agent(namespace, &agent.id, key, seconds),
            Scope::EachValue(attribute) => {
                let (name, value) = (attribute.to_string(), near::folded(attribute.of(agent)?));
                Window::shared(namespace, Digest::of(&[&key.0, name.as_bytes(), value.as_bytes()]), seconds)
            }
        })
    }

    /// The window that an agent's own calls are added to as well, where the scope takes in all of them.
    pub(super) fn own_window(&self, namespace: &str, same: Option<Key>, agent: &Principal) -> Option<Window> {
        let seconds = self.window().filter(|_| self.keeps_own_windows())?;
        Some(Window::of_agent(namespace, &agent.id, self.sum_key(same), seconds))
    }

    /// All the windows that hold one agent's own calls.
    pub(super) fn own_windows(&self, namespace: &str, same: Option<Key>, agent: &Principal) -> Vec<Window> {
        let window = |key| Some(Window::of_agent(namespace, &agent.id, key, self.window()?));
        self.sum_keys(same).into_iter().filter(|_| self.keeps_own_windows()).filter_map(window).collect()
    }

    /// One agent id may serve many values of an attribute, and different values do not add up across windows.
    fn keeps_own_windows(&self) -> bool {
        matches!(self.scope(), Some(Scope::AllAgents | Scope::EachAgent))
            && matches!(self.aggregated(), Some(Aggregated::Calls | Aggregated::Total(_)))
    }
}

impl Ledger<'_> {
    /// The sum so far over calls to these tools, as one agent finds it.
    ///
    /// An agent's own window is kept beside one over all agents, and that is never taken for less. So nobody gets a
    /// fresh budget from an upgrade, or from a rule that goes from one of those scopes to the other.
    pub(super) fn sum_so_far(
        &mut self,
        measure: &Measure,
        same: Option<Key>,
        tools: &Tools,
        agent: &Principal,
        only_checked: bool,
    ) -> Result<Number> {
        let mut own = Number::default();
        if measure.window().is_none() {
            for key in measure.sum_keys(same) {
                own = own.plus(&self.records.read::<Tally>(self.place(key))?.over(tools, only_checked));
            }
        }
        for window in measure.own_windows(self.namespace, same, agent) {
            own = own.plus(&self.slide(window)?.sums.over(tools, only_checked));
        }
        let Some(window) = measure.window_of(self.namespace, same, agent) else { return Ok(own) };
        Ok(self.slide(window)?.sums.over(tools, only_checked).max(own))
    }
}
