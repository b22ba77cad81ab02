//! Counts the calls that the gate has denied.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Ledger;
use super::different::ALL_TOOLS;
use super::tally::{Tally, adopted};
use super::tried::marked_if;
use super::window::Window;
use crate::error::Result;
use crate::plan::Plan;
use crate::principal::Principal;
use crate::seal::Digest;
use crate::value::Number;

/// The partitions beside the session's own that counting a denial takes.
pub(crate) fn partitions_of_denials(plan: &Plan, namespace: &str, agents: &[Arc<Principal>]) -> Vec<Digest> {
    windows(plan, namespace, agents).into_iter().map(|window| window.partition).collect()
}

fn windows(plan: &Plan, namespace: &str, agents: &[Arc<Principal>]) -> BTreeSet<Window> {
    let pairs = plan.session.denials.iter().flat_map(|measure| agents.iter().map(move |agent| (measure, agent)));
    pairs.filter_map(|(measure, agent)| measure.window_of(namespace, None, agent)).collect()
}

impl Ledger<'_> {
    pub(crate) fn count_denial(&mut self, plan: &Plan, agents: &[Arc<Principal>]) -> Result<()> {
        self.add_denials(plan, ALL_TOOLS, 1)?;
        let mut windows = windows(plan, self.namespace, agents).into_iter();
        windows.try_for_each(|window| self.enter(window, ALL_TOOLS, &1.into(), None).map(drop))
    }

    /// A window has had these denials from whichever session they were made in.
    pub(crate) fn adopt_denials(&mut self, plan: &Plan, count: usize) -> Result<()> {
        self.add_denials(plan, &adopted(ALL_TOOLS), count)
    }

    /// Adds to the session's own count.
    fn add_denials(&mut self, plan: &Plan, name: &str, count: usize) -> Result<()> {
        let count = Number::from(i64::try_from(count).unwrap_or(i64::MAX));
        let mut in_session = plan.session.denials.iter().filter(|measure| measure.window().is_none());
        in_session.try_for_each(|measure| {
            let name = marked_if(plan.session.tried_denials.contains(measure), name);
            self.records.update(self.place(measure.key(None)), |sum: &mut Tally| sum.add(&name, &count))
        })
    }
}
