//! What it takes for the records of format 1 to restrict as much as today's.
//!
//! Format 1 had a window for each agent, and none for all. Its windows are named by digests, which give back neither the
//! agent nor what is measured. So the calls for a shared window are gathered by their period, tool and time.

use std::collections::{BTreeMap, BTreeSet};

use super::Ledger;
use super::window::{self, Entry, Window};
use crate::error::Result;
use crate::lang::ir::{Aggregated, Scope};
use crate::plan::{Measure, Plan};
use crate::seal::Digest;
use crate::store::{FIRST_KEY, Matches, Place, Store, Transaction, is_damage};
use crate::time::Time;
use crate::value::Number;

/// How the JSON of a window's first record starts.
const WINDOW_JSON: &str = "{\"sums\":";

/// Starts each window over all agents with the calls that format 1 kept in the agents' own windows. It does so once.
///
/// That cannot be done where calls are counted `with the same` argument, or where two arguments of a tool are totalled
/// over one period. Each agent's own window still holds it there.
pub(crate) fn pool_windows(store: &dyn Store, namespace: &str, plan: &Plan) -> Result<()> {
    let mut found = None;
    for (measure, tools) in poolable(plan).into_iter().filter(|_| store.blocks()) {
        let (key, seconds) = (measure.key(None), measure.window().unwrap_or_default());
        let window = Window::shared(namespace, key, seconds);
        let done = Place { partition: Digest::of(&[b"pooled", &window.partition.0]), key: FIRST_KEY };
        let lock = || Transaction::lock(store, vec![window.partition, done.partition], Time::default());
        let mut pool = || {
            if lock()?.get::<bool>(done)?.is_some() {
                return Ok(());
            }
            let found: &Matches = match &mut found {
                Some(found) => found,
                none => none.insert(store.search(WINDOW_JSON)?),
            };
            let windows = found.partitions.iter();
            let windows = windows.filter_map(|(expiry, all)| window::calls_of_format_1(all, *expiry, seconds));
            let mut records = lock()?;
            window.fill(&mut records, distinct_calls(windows, &tools, totalled(measure).is_some()))?;
            // A gate with the wrong key reads nothing, and must leave the work to one with the right key.
            if !found.has_damage {
                records.put(done, true);
            }
            records.write()
        };
        // Damage denies the calls that meet it, and keeps no gate from being built.
        pool().or_else(|cause| if is_damage(&cause) { Ok(()) } else { Err(cause) })?;
    }
    Ok(())
}

/// The shared windows whose calls can be told among those of format 1, each with the tools that they can be told for.
fn poolable(plan: &Plan) -> BTreeMap<&Measure, BTreeSet<&str>> {
    let mut all: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for tool in &plan.tools {
        let kept: Vec<_> = tool.state.enforced().collect();
        for measure in kept
            .iter()
            .copied()
            .filter(|it| it.scope() == Some(&Scope::AllAgents) && it.same.is_empty() && it.was_in_format_1())
        {
            let mut totals =
                kept.iter().copied().filter(|other| other.window() == measure.window()).filter_map(totalled);
            if totalled(measure).is_none_or(|own| totals.all(|other| other == own)) {
                all.entry(measure).or_default().insert(tool.tool.full_name());
            }
        }
    }
    all
}

fn totalled(measure: &Measure) -> Option<&str> {
    if let Some(Aggregated::Total(path)) = measure.aggregated() { Some(path) } else { None }
}

/// Each call once, in order. One call is in several windows if several rules count it, or if a sub-agent made it.
fn distinct_calls(windows: impl Iterator<Item = Vec<Entry>>, tools: &BTreeSet<&str>, is_total: bool) -> Vec<Entry> {
    let (zero, one) = (Number::default(), Number::from(1));
    // For each time and tool, how often each amount occurs in the window that has it most often.
    let mut calls: BTreeMap<(Time, String), [BTreeMap<Number, usize>; 2]> = BTreeMap::new();
    for mut window in windows {
        window.retain(|call| call.amount != zero && tools.contains(call.tool.as_str()));
        let may_be_count = window.iter().all(|call| call.amount == one);
        let mut own: BTreeMap<_, usize> = BTreeMap::new();
        for Entry { at, tool, amount, .. } in window {
            *own.entry((at, tool, amount)).or_default() += 1;
        }
        for ((at, tool, amount), times) in own {
            let most = calls.entry((at, tool)).or_default()[usize::from(may_be_count)].entry(amount).or_default();
            *most = times.max(*most);
        }
    }
    let mut entries = Vec::new();
    for ((at, tool), [in_totals, in_counts]) in calls {
        // Amounts of 1 may be a count's, so they stand for a total only where no window has another amount.
        let use_counts = if is_total { in_totals.is_empty() } else { !in_counts.is_empty() };
        for (amount, times) in if use_counts { in_counts } else { in_totals } {
            let amount = if is_total { amount } else { one.clone() };
            entries.extend(std::iter::repeat_n(Entry { at, tool: tool.clone(), amount, record: None }, times));
        }
    }
    entries
}

impl Measure {
    /// Whether format 1 could have kept this count or total.
    pub(super) fn was_in_format_1(&self) -> bool {
        let most_keys = match self.aggregated() {
            Some(Aggregated::Calls) => 1,
            Some(Aggregated::Total(_)) => 0,
            _ => return false,
        };
        self.same.len() <= most_keys
            && self.filter.is_none()
            && self.window().is_none_or(|seconds| [60, 3_600, 86_400].contains(&seconds))
    }
}

impl Ledger<'_> {
    /// Notes when format 1 last used this session, before the present step moves its expiry.
    pub(super) fn date_old_approvals(&mut self, idle_seconds: u64) -> Result<()> {
        let Some(expiry) = self.records.expiry(self.partition).filter(|_| self.is_database) else { return Ok(()) };
        if self.header()?.idling.is_some() {
            return Ok(());
        }
        let last_use = expiry.minus(idle_seconds).min(self.now);
        self.update_header(|header| header.last_used_in_format_1 = Some(last_use))
    }
}
