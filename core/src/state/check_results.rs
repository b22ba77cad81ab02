//! The latest results that the host's checks read.
//!
//! They go stale as the fields of `returned by` do, by records of their own, so rules and checks can change apart.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::changes::{self, Position};
use super::results::Outcome;
use super::{Content, Ledger, Status};
use crate::catalog::Tool;
use crate::checks::EarlierResult;
use crate::error::Result;
use crate::limits;
use crate::plan::{Read, ToolReads};
use crate::seal::Digest;
use crate::store::{Found, Place};
use crate::value::Value;
use crate::value::marked::Stored;

/// The results that are kept for one tool and key, the oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Index {
    results: Vec<(Slot, usize)>,
    /// Whether there has been a result that is not among them.
    has_gaps: bool,
}

/// Where the result for one value of a key is kept.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Slot {
    key: Digest,
    /// The record of the calls that may change that thing. Near matches share it.
    changes: Option<Digest>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Kept {
    result: Stored,
    is_withheld: bool,
    reports_error: bool,
}

/// A running call that checks will read, or that makes what they read stale.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Running {
    tool: String,
    /// Each with its index's key, and its start.
    slots: Vec<(Digest, Slot, Option<Position>)>,
    changes: Vec<Position>,
}

impl Read {
    fn index(&self) -> Digest {
        Digest::of(&[b"results for checks", self.tool.as_bytes(), self.same.as_deref().unwrap_or_default().as_bytes()])
    }

    fn slot(&self, tool: &Tool, args: &Value) -> Option<Slot> {
        let value = self.key(tool, args)?;
        let key = Digest::of(&[&self.index().0, &value.as_ref().map_or(Digest::ZERO, Digest::of_value).0]);
        let changes = self.same.as_ref().zip(value).map(|(same, value)| for_checks(changes::record_of(same, &value)));
        Some(Slot { key, changes })
    }
}

impl Ledger<'_> {
    /// Notes a call that was allowed.
    pub(crate) fn start_for_checks(&mut self, id: &str, reads: &ToolReads, tool: &Tool, args: &Value) -> Result<()> {
        let mut running = Running { tool: tool.full_name().to_owned(), slots: Vec::new(), changes: Vec::new() };
        for (record, argument) in changes::records_changed(&reads.changes, args) {
            running.changes.push(self.start_change(argument, for_checks(record))?);
        }
        for (read, slot) in reads.kept.iter().filter_map(|read| Some((read, read.slot(tool, args)?))) {
            let start = read.same.as_ref().zip(slot.changes).map(|(same, record)| self.start_look_up(same, record));
            running.slots.push((read.index(), slot, start.transpose()?));
        }
        self.records.put(self.running_place(id), running);
        Ok(())
    }

    /// Ends that call. `None` stands for a result that the model is not given. `status` is given the call's tool.
    pub(crate) fn end_for_checks(
        &mut self,
        id: &str,
        result: Option<Content<'_>>,
        status: impl FnOnce(&str) -> Status,
    ) -> Result<()> {
        let Some(running) = self.take_running_for_checks(id)? else { return Ok(()) };
        let ends = running.changes.iter().map(|start| self.end_change(start, &[])).collect::<Result<Vec<_>>>()?;
        let status = status(&running.tool);
        if status == Status::Failed || running.slots.is_empty() {
            return Ok(());
        }
        // A check's reason goes to the model, so no store gives a check the text that the model was spared.
        let result = result.map(|result| Outcome::of(Some(result.redacted.unwrap_or(result.original))).into_data());
        let size = result
            .as_ref()
            .map_or(0, |result| result.check_readable().map_or(usize::MAX, |()| result.to_string().len()));
        let kept = Kept {
            is_withheld: result.is_none(),
            result: Stored(Arc::new(result.unwrap_or_default())),
            reports_error: status == Status::ReportedError,
        };
        for (index, slot, start) in &running.slots {
            // A tool that both changes a thing and returns it does not make its own result stale.
            let own_end = ends.iter().find(|end| Some(end.record) == slot.changes);
            self.records.put(self.place(slot.key), kept.clone());
            self.end_look_up(slot.key, &running.tool, own_end.or(start.as_ref()))?;
            for dropped in self.records.update(self.place(*index), |index: &mut Index| index.add(*slot, size))? {
                self.records.remove(self.place(dropped.key));
                self.records.remove(self.look_ups_place(dropped.key));
            }
        }
        Ok(())
    }

    /// Takes back a call that never ran.
    pub(crate) fn release_for_checks(&mut self, id: &str) -> Result<()> {
        let running = self.take_running_for_checks(id)?;
        running.iter().flat_map(|running| &running.changes).try_for_each(|start| self.cancel_change(start))
    }

    /// Notes a call of a history, whose result a client may have written.
    pub(crate) fn adopt_for_checks(&mut self, reads: &ToolReads) -> Result<()> {
        let mut indexes = reads.kept.iter().map(Read::index);
        indexes.try_for_each(|index| self.records.update(self.place(index), |index: &mut Index| index.has_gaps = true))
    }

    /// What a check is shown, when it is asked about this call.
    pub(crate) fn result_for_check(&mut self, read: &Read, tool: &Tool, args: &Value) -> Result<EarlierResult> {
        let Some(slot) = read.slot(tool, args) else { return Ok(EarlierResult::Unknown) };
        let Some(kept) = self.records.get::<Kept>(self.place(slot.key))? else {
            let (index, header) = (self.records.read::<Index>(self.place(read.index()))?, self.header()?);
            let is_spelt_otherwise = index.results.iter().any(|(other, _)| other.changes == slot.changes);
            let may_be_lost = index.has_gaps || header.has_unseen_calls || header.has_lost_results;
            return Ok(if is_spelt_otherwise || may_be_lost { EarlierResult::Unknown } else { EarlierResult::None });
        };
        if kept.is_withheld {
            return Ok(EarlierResult::Withheld);
        }
        let Stored(value) = &kept.result;
        if let Some(record) = slot.changes
            && self.is_stale(record, slot.key, &read.tool, "", value)?
        {
            return Ok(EarlierResult::Stale);
        }
        let value = Value::clone(value);
        Ok(if kept.reports_error { EarlierResult::Error(value) } else { EarlierResult::Fresh(value) })
    }

    fn take_running_for_checks(&mut self, id: &str) -> Result<Option<Arc<Running>>> {
        let running = self.records.get(self.running_place(id))?;
        if running.is_some() {
            self.records.remove(self.running_place(id));
        }
        Ok(running)
    }

    fn running_place(&self, id: &str) -> Place {
        self.place(Digest::of(&[b"running for checks", id.as_bytes()]))
    }
}

impl Index {
    /// Gives the slots that must go to make room. One that could never fit goes alone.
    fn add(&mut self, slot: Slot, size: usize) -> Vec<Slot> {
        self.results.retain(|(other, _)| other.key != slot.key);
        if size > limits::CHECK_RESULT_BYTES {
            self.has_gaps = true;
            return vec![slot];
        }
        self.results.push((slot, size));
        let mut dropped = Vec::new();
        while self.results.len() > limits::CHECK_RESULTS
            || self.results.iter().map(|(_, size)| size).sum::<usize>() > limits::CHECK_RESULT_BYTES
        {
            self.has_gaps = true;
            dropped.push(self.results.remove(0).0);
        }
        dropped
    }
}

/// Whether a record shows that the session had results for checks.
pub(super) fn is_index(record: &Found) -> bool {
    record.decode::<Index>().is_some()
}

fn for_checks(record: Digest) -> Digest {
    Digest::of(&[b"for checks", &record.0])
}
