//! The records that one call touches. They follow from the call alone, so all are locked at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::carried::Carrier;
use super::changes;
use super::keys::Key;
use super::window::Window;
use crate::lang::ir::Tools;
use crate::plan::ToolPlan;
use crate::plan::{Kind, Measure, StatePlan};
use crate::principal::Principal;
use crate::seal::Digest;
use crate::value::{Number, Value};

/// The digest of each argument that `with the same` compares.
pub(super) type Sames = BTreeMap<String, Digest>;

pub(crate) struct StateAccess<'a> {
    pub(super) tool: &'a str,
    pub(super) plan: &'a StatePlan,
    pub(super) sames: Sames,
    /// The values under which the session keeps this call, its result or its text.
    pub(super) spelt: Vec<Key>,
    /// What it adds to sums of the session.
    pub(super) shares: Vec<(Digest, Number)>,
    pub(super) window_shares: Vec<(Window, Number)>,
    /// Each of those windows that is over all agents, with the caller's own.
    pub(super) shared_with: BTreeMap<Window, Window>,
    pub(super) leaves: Vec<Carrier>,
    pub(super) takes: Vec<(Carrier, &'a Tools)>,
    /// The records of the things that it may change, and of those that it looks up, each with its key's name.
    pub(super) changes: BTreeMap<Digest, &'a str>,
    pub(super) look_ups: BTreeMap<Digest, &'a str>,
    windows_read: Vec<Window>,
}

impl Measure {
    /// The key of its record for a call, unless the call lacks the argument that it goes by.
    pub(super) fn key_for(&self, sames: &Sames) -> Option<Digest> {
        match &self.same {
            Some(argument) => Some(self.key(Some(*sames.get(argument)?))),
            None => Some(self.key(None)),
        }
    }
}

impl<'a> StateAccess<'a> {
    /// `agents` are the caller and then its ancestors, in each of whose own windows the call counts.
    pub(crate) fn new(
        ToolPlan { tool, needs, state: plan, .. }: &'a ToolPlan,
        args: &Value,
        namespace: &str,
        agents: &[Arc<Principal>],
    ) -> Self {
        let arguments = &needs.arguments;
        let compared = plan.kept.iter().chain(&plan.windows_read).filter_map(|measure| measure.same.as_ref());
        let keys: BTreeMap<_, _> =
            compared.filter_map(|path| Some((path, Key::of(arguments.given(path, args)?)))).collect();
        let sames: Sames = keys.iter().map(|(path, key)| ((*path).clone(), key.exact)).collect();
        // The outer `None` stands for a call that lacks the argument.
        let key_of =
            |measure: &Measure| measure.same.as_ref().map_or(Some(None), |path| keys.get(path).copied().map(Some));

        // A sum takes a call once, even if two rules or two agents of the session lead to it.
        let (mut shares, mut window_shares) = (BTreeMap::new(), BTreeMap::new());
        let (mut shared_with, mut spelt) = (BTreeMap::new(), Vec::new());
        for (measure, same) in plan.kept.iter().filter_map(|measure| Some((measure, key_of(measure)?))) {
            let Kind::Sum { of, .. } = &measure.kind else {
                spelt.extend(same);
                continue;
            };
            let share =
                of.as_ref().map_or(Some(1.into()), |path| arguments.share(path, args).or_else(|| in_text(path, args)));
            match (share, measure.window()) {
                (Some(share), None) => drop(shares.insert(measure.sum_key(same), share)),
                (Some(share), Some(seconds)) => {
                    let own =
                        |agent: &Arc<Principal>| Window::of_agent(namespace, &agent.id, measure.sum_key(same), seconds);
                    let shared = measure.shared_window(namespace, same);
                    shared_with.extend(shared.map(|shared| (shared, own(&agents[0]))));
                    window_shares.extend(agents.iter().map(own).chain(shared).map(|it| (it, share.clone())));
                }
                (None, _) => {}
            }
        }
        let mut windows_read = Vec::new();
        for (measure, same) in plan.windows_read.iter().filter_map(|measure| Some((measure, key_of(measure)?))) {
            windows_read.extend(agents.iter().flat_map(|agent| measure.own_windows(namespace, same, &agent.id)));
            windows_read.extend(measure.shared_window(namespace, same));
        }

        let returned = plan.kept.iter().filter(|measure| matches!(measure.kind, Kind::Returned(_)));
        let looked_up = |path: &'a str| Some((changes::record_of(path, arguments.given(path, args)?), path));
        let carrier = |path: &str| Carrier::new(namespace, path, arguments.given(path, args), &agents[0]);
        Self {
            tool: tool.full_name(),
            plan,
            leaves: plan.leaves.iter().map(|path| carrier(path)).collect(),
            takes: plan.takes.iter().map(|(path, from)| (carrier(path), from)).collect(),
            changes: changes::records_changed(&plan.changes, args),
            look_ups: returned.filter_map(|measure| looked_up(measure.same.as_ref()?)).collect(),
            sames,
            spelt,
            shares: shares.into_iter().collect(),
            shared_with,
            window_shares: window_shares.into_iter().collect(),
            windows_read,
        }
    }

    /// The partitions beside the session's own.
    pub(crate) fn partitions(&self) -> Vec<Digest> {
        let windows = self.window_shares.iter().map(|(window, _)| window).chain(&self.windows_read);
        let carriers = self.takes.iter().map(|(carrier, _)| carrier).chain(&self.leaves);
        windows.map(|window| window.partition).chain(carriers.flat_map(Carrier::partitions)).collect()
    }
}

/// An adopted call is as the model wrote it, and its framework may have run `"500"` as 500.
fn in_text(path: &str, args: &Value) -> Option<Number> {
    let value = args.get(path).or_else(|| path.split('.').try_fold(args, Value::get))?;
    Some(Number::parse(value.as_text()?.trim())?.max(0.into()))
}
