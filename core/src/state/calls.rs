//! The life of a call: admitted, then settled by its result or released; or adopted from a history.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::access::{Sames, StateAccess};
use super::asks::UsedApproval;
use super::changes::Position;
use super::different::Use;
use super::earned::Earned;
use super::hidden::without_markers;
use super::order::{After, Order};
use super::tally::{Tally, adopted};
use super::tried::Tried;
use super::window::{Window, WindowSlot};
use super::{Content, Labels, Ledger, Status, merge};
use crate::error::Result;
use crate::lang::ir::Tools;
use crate::plan::{Kind, Measure, Plan};
use crate::seal::Digest;
use crate::store::Place;
use crate::time::{SKEW_SECONDS, Time};
use crate::truth::Truth;
use crate::value::{Number, Value};

/// Running calls that `was called` tells apart. An older one stays unknown even if it is released.
const MOST_RUNNING: usize = 32;

/// Running calls that are listed under one key. The result of an older one counts as a call of its own.
const MOST_WITH_ONE_KEY: usize = 1_000;

/// What a call starts with, beside its share.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Start {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) approval: Option<UsedApproval>,
    /// The host's name for it, by which it will be ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<String>,
}

/// A call that was allowed and has not ended, with all that it takes to end it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Ticket {
    pub(super) tool: String,
    pub(super) at: Time,
    pub(super) sames: Sames,
    shares: Vec<(Digest, Number)>,
    #[serde(rename = "seats")]
    slots: Vec<WindowSlot>,
    called: Vec<Digest>,
    /// Those of `called` whose `where` it may not meet, so that its success proves nothing there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    doubted: Vec<Digest>,
    /// The number of its start, where rules ask which call came first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    number: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    values: Vec<Use>,
    #[serde(default, skip_serializing_if = "Earned::is_empty")]
    earned: Earned,
    #[serde(default, skip_serializing_if = "Tried::is_empty")]
    pub(super) tried: Tried,
    /// The labels that its success makes sure.
    labels: Vec<String>,
    #[serde(default)]
    start: Start,
    /// What it may change, and what it looks up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) changes: Vec<Position>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) look_ups: Vec<Position>,
}

/// When calls to one tool were allowed, by what became of them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Times {
    running: Vec<Time>,
    succeeded: Option<Time>,
    /// The latest that failed, reported an error or was adopted.
    unsure: Option<Time>,
    #[serde(default, skip_serializing_if = "Order::is_empty")]
    pub(super) order: Order,
}

/// How lately a call must have been made, in the session's own terms.
#[derive(Clone, Copy)]
pub(super) enum Lately {
    Ever,
    Within(u64),
    After(After),
}

pub(super) type Called = BTreeMap<String, Times>;

impl Ledger<'_> {
    /// Reserves an allowed call's share of every sum, and sets its labels.
    pub(crate) fn admit(&mut self, id: &str, call: &StateAccess<'_>, start: Start) -> Result<()> {
        if let Some(key) = &start.key {
            self.records.update(self.key_place(key), |ids: &mut Vec<String>| {
                ids.push(id.to_owned());
                ids.drain(..ids.len().saturating_sub(MOST_WITH_ONE_KEY));
            })?;
        } else if call.plan.keeps_nothing() && start.approval.is_none() {
            return Ok(());
        }
        let at = self.now;
        let labels = self.count_and_label(call, call.tool)?;
        let slots = call.window_shares.iter().map(|(window, share)| self.enter(*window, call.tool, share, None));
        let slots = slots.collect::<Result<_>>()?;
        let values = call.values.iter().map(|value| self.use_value(*value, &call.tried)).collect::<Result<_>>()?;
        let called: Vec<_> = call.called.iter().map(|(key, _)| *key).collect();
        let doubted = call.called.iter().filter_map(|(key, is_sure)| (!is_sure).then_some(*key)).collect();
        let number = (call.is_ordered && !called.is_empty()).then(|| self.next_number()).transpose()?;
        self.update_times(&called, call.tool, |times, _| {
            number.into_iter().for_each(|number| times.order.start(number));
            times.running.push(at);
            if times.running.len() > MOST_RUNNING {
                times.unsure = times.unsure.max(Some(times.running.remove(0)));
            }
        })?;
        let changes = call.changes.iter().map(|(record, argument)| self.start_change(argument, *record));
        let changes = changes.collect::<Result<_>>()?;
        let look_ups = call.look_ups.iter().map(|(record, argument)| self.start_look_up(argument, *record));
        let look_ups = look_ups.collect::<Result<_>>()?;
        let (tool, sames, shares) =
            (call.tool.to_owned(), call.sames.clone(), call.shares.clone().into_iter().collect());
        self.records.put(
            self.ticket_place(id),
            Ticket {
                tool,
                at,
                sames,
                shares,
                slots,
                called,
                doubted,
                number,
                values,
                earned: call.earned.clone(),
                tried: call.tried.clone(),
                labels,
                start,
                changes,
                look_ups,
            },
        );
        Ok(())
    }

    /// Ends a running call. `None` stands for a result that the model is not given.
    pub(crate) fn settle(&mut self, id: &str, plan: &Plan, result: Option<Content<'_>>, status: Status) -> Result<()> {
        let Some(ticket) = self.take_ticket(id)? else { return Ok(()) };
        let (failed, horizon) = (status != Status::Succeeded, self.now.plus(SKEW_SECONDS));
        let numbers = ticket.number.map(|start| self.next_number().map(|end| (start, end))).transpose()?;
        self.update_times(&ticket.called, &ticket.tool, |times, key| {
            let failed = failed || ticket.doubted.contains(key);
            numbers.into_iter().for_each(|(start, end)| times.order.end(start, end, !failed));
            times.stop(ticket.at);
            // A success that a wrong clock dated ahead would hide this one.
            if !failed && let Some(ahead) = times.succeeded.take_if(|at| *at > horizon) {
                times.unsure = times.unsure.max(Some(ahead));
            }
            let latest = if failed { &mut times.unsure } else { &mut times.succeeded };
            *latest = Some(ticket.at).max(*latest);
        })?;
        self.label(ticket.labels.iter().filter(|_| !failed))?;
        if !failed {
            self.add_earned(&ticket.tool, &ticket.earned, &ticket.tried)?;
        }
        let plan = plan.catalog.index_of(&ticket.tool).map(|tool| &plan.tools[tool].state);
        self.keep_result(&ticket, plan, result, status)
    }

    /// Records what the user wrote, for `came from`.
    pub(crate) fn keep_user_text(&mut self, prompt: Content<'_>) -> Result<()> {
        match prompt.redacted.filter(|_| self.is_database) {
            Some(text) => {
                self.keep_prompt(&Value::List(vec![without_markers(text), self.hidden_digests(prompt, None)]))
            }
            None => self.keep_prompt(prompt.original),
        }
    }

    /// The id of the latest running call that started with this key. No two callers get the same one.
    pub(crate) fn take_running(&mut self, key: &str) -> Result<Option<String>> {
        let id = self.records.read::<Vec<String>>(self.key_place(key))?.last().cloned();
        id.iter().try_for_each(|id| self.remove_id(self.key_place(key), id))?;
        Ok(id)
    }

    /// The tool of a running call.
    pub(crate) fn running_tool(&mut self, id: &str) -> Result<Option<String>> {
        Ok(self.records.get::<Ticket>(self.ticket_place(id))?.map(|ticket| ticket.tool.clone()))
    }

    /// The partitions beside the session's own that a call's success takes.
    pub(crate) fn partitions_to_settle(&mut self, id: &str) -> Result<Vec<Digest>> {
        Ok(self.records.get::<Ticket>(self.ticket_place(id))?.map(|it| it.earned.partitions()).unwrap_or_default())
    }

    /// The partitions beside the session's own that releasing a call takes.
    pub(crate) fn partitions_to_release(&mut self, id: &str) -> Result<Vec<Digest>> {
        let ticket = self.records.get::<Ticket>(self.ticket_place(id))?;
        let counters = ticket.iter().flat_map(|ticket| &ticket.values).filter_map(|used| used.value.counter.window());
        let slots = ticket.iter().flat_map(|ticket| &ticket.slots).map(|slot| slot.partition);
        Ok(slots.chain(counters.map(|window| window.partition)).collect())
    }

    /// Undoes a running call, but for its labels. One that has paused gets its approval back.
    pub(crate) fn release(&mut self, id: &str, paused: bool) -> Result<()> {
        let Some(ticket) = self.take_ticket(id)? else { return Ok(()) };
        if let Some(approval) = ticket.start.approval.clone().filter(|_| paused) {
            self.restore_approval(approval)?;
        }
        ticket.start.key.iter().try_for_each(|key| self.remove_id(self.key_place(key), id))?;
        for (key, share) in &ticket.shares {
            let name = ticket.tried.name(*key, &ticket.tool);
            self.records.update(self.place(*key), |sums: &mut Tally| sums.subtract(&name, share))?;
        }
        ticket.slots.iter().try_for_each(|slot| self.vacate(slot))?;
        ticket.changes.iter().try_for_each(|start| self.cancel_change(start))?;
        ticket.values.iter().try_for_each(|used| self.release_value(used, &ticket.tried))?;
        self.update_times(&ticket.called, &ticket.tool, |times, _| {
            ticket.number.into_iter().for_each(|number| times.order.cancel(number));
            times.stop(ticket.at);
        })
    }

    pub(crate) fn has_history(&mut self) -> Result<bool> {
        Ok(self.header()?.has_history)
    }

    pub(crate) fn note_history(&mut self) -> Result<()> {
        if self.has_history()? { Ok(()) } else { self.update_header(|header| header.has_history = true) }
    }

    /// Takes on calls that the store has not seen: they count and label, and prove nothing.
    pub(crate) fn adopt(&mut self, calls: &[StateAccess<'_>]) -> Result<()> {
        let now = Some(self.now);
        let mut claimed: BTreeMap<(Window, &str), Number> = BTreeMap::new();
        for call in calls {
            self.count_and_label(call, &adopted(call.tool))?;
            // Its result was never scanned.
            self.add_labels(call.plan.scanned_labels.iter().map(|label| (label, false)))?;
            let called: Vec<_> = call.called.iter().map(|(key, _)| *key).collect();
            let number = (call.is_ordered && !called.is_empty()).then(|| self.next_number()).transpose()?;
            self.update_times(&called, call.tool, |times, _| {
                number.into_iter().for_each(|number| times.order.end(number, number, false));
                times.unsure = times.unsure.max(now);
            })?;
            call.values.iter().try_for_each(|value| self.adopt_value(*value, &call.tried))?;
            keys(call, |kind| matches!(kind, Kind::Text(_))).try_for_each(|key| self.note_gap(key, call.tool))?;
            keys(call, |kind| matches!(kind, Kind::Returned(_)))
                .try_for_each(|key| self.keep_field(key, &call.tried.name(key, call.tool), None))?;
            for (window, share) in &call.window_shares {
                let sum = claimed.entry((*window, call.tool)).or_default();
                *sum = sum.plus(share);
            }
        }
        // The agent's own windows may hold these calls from another session, so only what they lack is added.
        let own: BTreeMap<_, _> = calls.iter().flat_map(|call| &call.shared_with).collect();
        for ((window, tool), sum) in &mut claimed {
            let held = self.slide(**own.get(window).unwrap_or(&window))?;
            *sum = sum.minus(&held.sums.of(tool)).minus(&held.sums.of(&adopted(tool)));
        }
        for ((window, tool), lacking) in claimed.into_iter().filter(|(_, lacking)| *lacking > Number::default()) {
            self.enter(window, &adopted(tool), &lacking, None)?;
        }
        self.note_history()
    }

    /// Sets, as unknown, the labels that these calls give by their tools and arguments. It says whether one is new.
    pub(crate) fn adopt_labels(&mut self, calls: &[StateAccess<'_>]) -> Result<bool> {
        let before = self.header()?.labels.len();
        self.add_labels(calls.iter().flat_map(|call| call.labels.keys()).map(|label| (label, false)))?;
        Ok(self.header()?.labels.len() > before)
    }

    /// Takes on turns whose calls are unknown, and says whether that is new. Any tool may have been called.
    ///
    /// With `loses_counts`, no count of the session is known either.
    pub(crate) fn adopt_unseen_calls(&mut self, plan: &Plan, loses_counts: bool) -> Result<bool> {
        let before = self.header()?;
        self.add_labels(plan.session.call_labels.iter().map(|label| (label, false)))?;
        if !before.has_unseen_calls {
            self.update_header(|header| (header.has_unseen_calls, header.has_lost_counts) = (true, loses_counts))?;
        }
        Ok(!before.has_unseen_calls || self.header()?.labels.len() > before.labels.len())
    }

    pub(super) fn was_called(&mut self, key: Digest, tools: &Tools, lately: Lately) -> Result<Truth> {
        let (now, within_seconds) = (self.now, if let Lately::Within(seconds) = lately { Some(seconds) } else { None });
        let is_recent = |at: &Time| within_seconds.is_none_or(|seconds| at.plus(seconds) > now);
        let called = self.records.read::<Called>(self.place(key))?;
        Ok(Truth::any(called.iter().filter(|(tool, _)| tools.contains(tool)).map(|(_, times)| {
            if let Lately::After(after) = lately {
                let has_any = times.succeeded.or(times.unsure).is_some() || !times.running.is_empty();
                return times.order.is_after(after, has_any);
            }
            match (times.succeeded.iter().any(is_recent), times.running.iter().chain(&times.unsure).any(is_recent)) {
                // One of two clocks is wrong, so the call's age is not known.
                (true, _) if within_seconds.is_some() && times.succeeded > Some(now.plus(SKEW_SECONDS)) => {
                    Truth::Unknown
                }
                (true, _) => Truth::True,
                (false, true) => Truth::Unknown,
                (false, false) => Truth::False,
            }
        })))
    }

    /// The labels that follow a value into this call.
    pub(super) fn labels_taken(&mut self, call: &StateAccess<'_>) -> Result<Labels> {
        let mut labels = Labels::new();
        for (carrier, by) in &call.takes {
            let wider = self.renames.with_earlier_names(by);
            merge(&mut labels, &self.labels_left(carrier, wider.as_ref().unwrap_or(by))?);
        }
        self.renames.add_new_names(&mut labels);
        Ok(labels)
    }

    /// Counts a call under `name`, and gives the labels that its success would make sure.
    fn count_and_label(&mut self, call: &StateAccess<'_>, name: &str) -> Result<Vec<String>> {
        for (key, share) in &call.shares {
            self.records.update(self.place(*key), |sums: &mut Tally| sums.add(&call.tried.name(*key, name), share))?;
        }
        call.spelt.iter().try_for_each(|(key, is_tried)| self.note_spelling(*key, *is_tried))?;
        let mut labels = call.labels.clone();
        merge(&mut labels, &self.labels_taken(call)?);
        self.add_labels(labels.keys().map(|label| (label, false)))?;
        call.leaves.iter().try_for_each(|carrier| self.leave_labels(carrier, call.tool))?;
        Ok(labels.into_iter().filter_map(|(label, is_sure)| is_sure.then_some(label)).collect())
    }

    fn update_times(&mut self, keys: &[Digest], tool: &str, change: impl Fn(&mut Times, &Digest)) -> Result<()> {
        keys.iter().try_for_each(|key| {
            let change = |called: &mut Called| change(called.entry(tool.to_owned()).or_default(), key);
            self.records.update(self.place(*key), change)
        })
    }

    fn take_ticket(&mut self, id: &str) -> Result<Option<Arc<Ticket>>> {
        let ticket = self.records.get(self.ticket_place(id))?;
        if ticket.is_some() {
            self.records.remove(self.ticket_place(id));
        }
        Ok(ticket)
    }

    fn key_place(&self, key: &str) -> Place {
        self.place(Digest::of(&[b"running by key", key.as_bytes()]))
    }

    fn ticket_place(&self, id: &str) -> Place {
        self.place(Digest::of(&[b"running", id.as_bytes()]))
    }
}

impl Times {
    fn stop(&mut self, at: Time) {
        if let Some(index) = self.running.iter().position(|running| *running == at) {
            self.running.remove(index);
        }
    }
}

fn keys<'a>(call: &'a StateAccess<'_>, is_wanted: fn(&Kind) -> bool) -> impl Iterator<Item = Digest> + 'a {
    let wanted = call.plan.kept.iter().filter(move |measure| is_wanted(&measure.kind));
    wanted.filter_map(|measure: &Measure| measure.key_for(&call.sames))
}
