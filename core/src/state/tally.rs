//! Exact sums, one for each tool.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tried::{is_marked, unmarked};
use crate::lang::ir::Tools;
use crate::value::Number;

/// Starts the name under which a tool's adopted calls stand, so that a sum can leave them out.
const ADOPTED: &str = "\u{1}adopted ";

pub(super) fn adopted(tool: &str) -> String {
    format!("{ADOPTED}{tool}")
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Tally(BTreeMap<String, Number>);

impl Tally {
    pub(super) fn add(&mut self, tool: &str, amount: &Number) {
        let sum = self.of(tool).plus(amount);
        self.0.insert(tool.to_owned(), sum);
    }

    pub(super) fn subtract(&mut self, tool: &str, amount: &Number) {
        let sum = self.of(tool).minus(amount);
        self.0.insert(tool.to_owned(), sum);
    }

    pub(super) fn add_all(&mut self, other: &Self) {
        other.0.iter().for_each(|(tool, amount)| self.add(tool, amount));
    }

    pub(super) fn subtract_all(&mut self, other: &Self) {
        other.0.iter().for_each(|(tool, amount)| self.subtract(tool, amount));
    }

    pub(super) fn is_zero(&self) -> bool {
        self.0.values().all(|sum| *sum == Number::default())
    }

    /// Whether it holds anything that was counted for an enforced rule.
    pub(super) fn restricts(&self) -> bool {
        self.0.iter().any(|(name, sum)| !is_marked(name) && *sum != Number::default())
    }

    pub(super) fn of(&self, tool: &str) -> Number {
        self.0.get(tool).cloned().unwrap_or_default()
    }

    pub(super) fn over(&self, tools: &Tools, only_checked: bool) -> Number {
        let own = self.0.iter().filter(|(name, _)| match unmarked(name).strip_prefix(ADOPTED) {
            Some(tool) => !only_checked && tools.contains(tool),
            None => tools.contains(unmarked(name)),
        });
        own.fold(Number::default(), |sum, (_, amount)| sum.plus(amount))
    }
}
