//! The records that one call touches. They follow from the call alone, so all are locked at once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Labels;
use super::carried::Carrier;
use super::changes;
use super::different::{CountedValue, Counter};
use super::earned::Earned;
use super::keys::{Key, Keys};
use super::tried::Tried;
use super::window::Window;
use crate::lang::ir::{Aggregated, Content, Environment, Filter, Scope, Situation, Tools};
use crate::plan::{Kind, Measure, Plan, StatePlan};
use crate::principal::Principal;
use crate::seal::Digest;
use crate::truth::Truth;
use crate::value::{Number, Value};

/// The digest of what `with the same` compares, by the name of its arguments.
pub(super) type Sames = BTreeMap<String, Digest>;

pub(crate) struct StateAccess<'a> {
    pub(super) tool: &'a str,
    pub(super) plan: &'a StatePlan,
    /// Its paths start at this agent's folders, also when the call is judged for an ancestor.
    pub(super) caller: Arc<Principal>,
    /// Whether it cannot be kept under each of its recipients.
    pub(super) has_too_many_keys: bool,
    pub(super) is_ordered: bool,
    pub(super) sames: Sames,
    /// The values under which the session keeps this call, its result or its text.
    /// Each comes with whether only rules on trial read it.
    pub(super) spelt: Vec<(Key, bool)>,
    /// The records of `was called` that it goes into, each with whether it surely meets their `where`.
    pub(super) called: Vec<(Digest, bool)>,
    /// The labels that it gives, each with whether its success makes that sure.
    pub(super) labels: Labels,
    /// What it adds to sums of the session.
    pub(super) shares: BTreeMap<Digest, Number>,
    pub(super) window_shares: BTreeMap<Window, Number>,
    /// Each of those windows that is over all agents, with the caller's own.
    pub(super) shared_with: BTreeMap<Window, Window>,
    /// Its part in counts of different values.
    pub(super) values: BTreeSet<CountedValue>,
    pub(super) earned: Earned,
    pub(super) tried: Tried,
    pub(super) leaves: Vec<Carrier>,
    pub(super) takes: Vec<(Carrier, &'a Tools)>,
    /// The records of the things that it may change, and of those that it looks up, each with its key's name.
    pub(super) changes: BTreeMap<Digest, &'a str>,
    pub(super) look_ups: BTreeMap<Digest, &'a str>,
    windows_read: Vec<Window>,
}

impl Measure {
    /// The key of its record for a call, unless the call lacks an argument that it goes by.
    pub(super) fn key_for(&self, sames: &Sames) -> Option<Digest> {
        Some(self.key(if self.same.is_empty() { None } else { Some(*sames.get(&self.key_name())?) }))
    }
}

impl<'a> StateAccess<'a> {
    /// `agents` are the caller and then its ancestors, in each of whose own windows the call counts.
    pub(crate) fn new(
        whole: &'a Plan,
        tool: usize,
        args: &Value,
        namespace: &str,
        agents: &[Arc<Principal>],
        content: &dyn Content,
    ) -> Self {
        let own = &whole.tools[tool];
        // The plan of the rules on trial knows the arguments that they read, and all the others too.
        let reader = whole.trial.as_deref().unwrap_or(whole);
        let (arguments, plan) = (&reader.tools[tool].needs.arguments, &own.state);
        let by = |agent| reader.situation(tool, args, agent, Environment::of_content(content));
        let calls: Vec<_> = agents.iter().filter(|_| !plan.keeps_nothing()).map(|agent| by(agent)).collect();
        let keys_of = |measure: &Measure| {
            let keys = Keys::of(&by(&agents[0]), &measure.same)?;
            Some(if measure.is_exact() { keys.as_written() } else { keys })
        };

        let returned = plan.kept.iter().filter(|measure| matches!(measure.kind, Kind::Returned(_)));
        let looked_up = |path: &'a String| Some((changes::record_of(path, arguments.given(path, args)?), &**path));
        let carrier = |path: &str| Carrier::new(namespace, path, arguments.given(path, args), &agents[0]);
        let mut access = Self {
            tool: own.tool.full_name(),
            plan,
            caller: agents[0].clone(),
            has_too_many_keys: false,
            is_ordered: whole.session.orders_calls,
            labels: plan.labels.iter().map(|label| (label.clone(), true)).collect(),
            leaves: plan.leaves.iter().map(|path| carrier(path)).collect(),
            takes: plan.takes.iter().map(|(path, from)| (carrier(path), from)).collect(),
            changes: changes::records_changed(&plan.changes, args),
            look_ups: returned.flat_map(|measure| &measure.same).filter_map(looked_up).collect(),
            sames: Sames::new(),
            spelt: Vec::new(),
            called: Vec::new(),
            shares: BTreeMap::new(),
            window_shares: BTreeMap::new(),
            shared_with: BTreeMap::new(),
            values: BTreeSet::new(),
            earned: Earned::default(),
            tried: Tried::default(),
            windows_read: Vec::new(),
        };
        for (label, filter) in &plan.picked_labels {
            if let Some(is_sure) = is_met(Some(filter), &calls) {
                *access.labels.entry(label.clone()).or_default() |= is_sure;
            }
        }
        let mut enforced = BTreeSet::new();
        for (measure, keys) in plan.kept.iter().filter_map(|measure| Some((measure, keys_of(measure)?))) {
            let same = keys.written;
            let is_tried = plan.tried.contains(measure);
            access.has_too_many_keys |= !keys.is_whole && !is_tried;
            access.sames.extend(same.map(|key| (measure.key_name(), key.exact)));
            if !plan.tried.is_empty() {
                let records = if is_tried { &mut access.tried.0 } else { &mut enforced };
                match measure.aggregated() {
                    Some(_) => records.extend(keys.kept.iter().map(|alias| measure.sum_key(*alias))),
                    None => records.extend(measure.key_for(&access.sames)),
                }
            }
            if measure.aggregated().is_some() {
                keys.kept.iter().for_each(|alias| access.add_to_sum(measure, *alias, namespace, &calls));
                continue;
            }
            access.spelt.extend(keys.spellings().map(|key| (key, is_tried)));
            if measure.kind == Kind::Called {
                let key = measure.key(same.map(|key| key.exact));
                access.called.extend(is_met(measure.filter.as_ref(), &calls).map(|is_sure| (key, is_sure)));
            }
        }
        // Two measures can share a record.
        access.tried.0.retain(|key| !enforced.contains(key));
        let read = plan.windows_read.iter().chain(&whole.session.denials);
        for (measure, keys) in read.filter_map(|measure| Some((measure, keys_of(measure)?))) {
            for (same, agent) in keys.groups.iter().flatten().flat_map(|same| agents.iter().map(move |it| (*same, it)))
            {
                access.windows_read.extend(measure.own_windows(namespace, same, agent));
                access.windows_read.extend(measure.window_of(namespace, same, agent));
            }
        }
        access
    }

    /// A sum takes a call once, even if two rules or two agents of the session lead to it.
    fn add_to_sum(&mut self, measure: &Measure, same: Option<Key>, namespace: &str, calls: &[Situation<'_>]) {
        // A relative path can meet a `where` for one agent and not for another. Then the call may or may not count.
        let filter = measure.filter.as_ref();
        let counting: Vec<_> = calls.iter().filter(|call| call.is_counted(filter) == Some(true)).collect();
        let must_be_sure = filter.is_some_and(|filter| filter.takes_unknown == Some(false));
        let Some(call) = counting.first().filter(|_| !must_be_sure || counting.len() == calls.len()) else { return };
        let windows = counting.iter().filter_map(|call| measure.window_of(namespace, same, call.agent));
        let share = match measure.aggregated() {
            Some(Aggregated::Different(path)) => {
                let in_session = measure.window().is_none().then(|| Counter::Session(measure.sum_key(same)));
                for counter in windows.map(Counter::Window).chain(in_session) {
                    let values = call.different(path).into_iter().flatten();
                    let counted = if measure.only_successes() { &mut self.earned.values } else { &mut self.values };
                    counted.extend(values.map(|value| CountedValue::new(counter, &value)));
                }
                return;
            }
            Some(Aggregated::Total(path)) => call.arguments.share(path, call.args).or_else(|| in_text(path, call.args)),
            _ => Some(1.into()),
        };
        let Some(share) = share else { return };
        if measure.window().is_none() {
            if measure.only_successes() {
                self.earned.shares.insert((measure.sum_key(same), share));
            } else {
                self.shares.insert(measure.sum_key(same), share);
            }
            return;
        }
        let own: Vec<_> = counting.iter().filter_map(|call| measure.own_window(namespace, same, call.agent)).collect();
        if measure.only_successes() {
            return self.earned.window_shares.extend(windows.chain(own).map(|window| (window, share.clone())));
        }
        if measure.scope() == Some(&Scope::AllAgents) {
            self.shared_with.extend(windows.clone().zip(own.iter().copied()).take(1));
        }
        self.window_shares.extend(windows.chain(own).map(|window| (window, share.clone())));
    }

    /// The partitions beside the session's own.
    pub(crate) fn partitions(&self) -> Vec<Digest> {
        let counters = self.values.iter().filter_map(|value| value.counter.window());
        let windows = self.window_shares.keys().chain(&self.windows_read).copied().chain(counters);
        let carriers = self.takes.iter().map(|(carrier, _)| carrier).chain(&self.leaves);
        windows.map(|window| window.partition).chain(carriers.flat_map(Carrier::partitions)).collect()
    }
}

/// Whether a call surely meets a `where`, as all of its agents make it. `None` if it surely does not.
fn is_met(filter: Option<&Filter>, calls: &[Situation<'_>]) -> Option<bool> {
    let truths: Vec<_> = calls.iter().map(|call| filter.map_or(Truth::True, |filter| call.meets(filter))).collect();
    truths.iter().any(|truth| *truth != Truth::False).then(|| truths.iter().all(|truth| *truth == Truth::True))
}

/// An adopted call is as the model wrote it, and its framework may have run `"500"` as 500.
fn in_text(path: &str, args: &Value) -> Option<Number> {
    let value = args.get(path).or_else(|| path.split('.').try_fold(args, Value::get))?;
    Some(Number::parse(value.as_text()?.trim())?.max(0.into()))
}
