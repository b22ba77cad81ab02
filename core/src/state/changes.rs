//! Calls that may have changed what a look-up returned, and so make its fields stale.
//!
//! A session keeps one record for each value of a key, such as one `order_id`. It numbers the starts and ends of the
//! calls that may change that thing. A look-up notes the last number at its own start. Its result is stale once a call
//! with a later number is running or has ended, unless all that have ended since show the same value.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::error::Result;
use crate::plan::Changed;
use crate::seal::Digest;
use crate::store::Place;
use crate::text::near;
use crate::value::Value;

/// Running calls that one record tells apart. An older one counts as ended, even if it is released.
const MOST_RUNNING: usize = 32;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Changes {
    /// The last number that was given out.
    latest: u64,
    /// The numbers of the starts of the calls that are running.
    running: Vec<u64>,
    /// The number of the latest end.
    ended: u64,
    /// The fields that the result of that call showed.
    shown: BTreeMap<String, Shown>,
}

/// A value that each call has shown which ended after the number `since`.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Shown {
    digest: String,
    since: u64,
}

/// The number that each tool's latest look-up started at. A result with no entry is older than every change.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct LookUps {
    started_at: BTreeMap<String, u64>,
}

/// A running call's number in the record of one key's value.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Position {
    pub(super) argument: String,
    pub(super) record: Digest,
    number: u64,
}

/// The key of the record for one value of an argument. Near matches share it, as do `42` and `"42"`.
pub(super) fn record_of(argument: &str, value: &Value) -> Digest {
    let text = value.as_text().map_or_else(|| value.to_string(), near::folded);
    Digest::of(&[b"changes", argument.as_bytes(), text.as_bytes()])
}

/// The records of all that a call may change, each with its key's name.
pub(super) fn records_changed<'p>(changed: &'p [Changed], args: &Value) -> BTreeMap<Digest, &'p str> {
    let of_key =
        |key: &'p Changed| key.values(args).into_iter().map(|value| (record_of(&key.same, &value), &*key.same));
    changed.iter().flat_map(of_key).collect()
}

impl Ledger<'_> {
    pub(super) fn start_look_up(&mut self, argument: &str, record: Digest) -> Result<Position> {
        let number = self.records.read::<Changes>(self.place(record))?.latest;
        Ok(Position { argument: argument.to_owned(), record, number })
    }

    /// Notes when the look-up started whose field is now kept under `key`.
    pub(super) fn end_look_up(&mut self, key: Digest, tool: &str, start: Option<&Position>) -> Result<()> {
        let (place, number) = (self.look_ups_place(key), start.map_or(0, |start| start.number));
        if self.records.read::<LookUps>(place)?.started_at.get(tool).copied().unwrap_or(0) == number {
            return Ok(());
        }
        self.records.update(place, |look_ups: &mut LookUps| look_ups.started_at.extend([(tool.to_owned(), number)]))
    }

    pub(super) fn start_change(&mut self, argument: &str, record: Digest) -> Result<Position> {
        let number = self.records.update(self.place(record), |changes: &mut Changes| {
            changes.latest += 1;
            changes.running.push(changes.latest);
            if changes.running.len() > MOST_RUNNING {
                let oldest = changes.running.remove(0);
                changes.ended = changes.ended.max(oldest);
                changes.shown.values_mut().for_each(|shown| shown.since = shown.since.max(oldest));
            }
            changes.latest
        })?;
        Ok(Position { argument: argument.to_owned(), record, number })
    }

    /// Ends a call that may have had its effect. `fields` are those that its result shows.
    ///
    /// It gives the position from which the call's own result counts: its end, unless another change overlapped it.
    pub(super) fn end_change(&mut self, start: &Position, fields: &[(&String, Value)]) -> Result<Position> {
        let salt = self.salt();
        self.records.update(self.place(start.record), |changes: &mut Changes| {
            changes.running.retain(|number| *number != start.number);
            let was_alone = changes.running.iter().chain([&changes.ended]).all(|number| *number < start.number);
            let shown = fields.iter().filter(|(_, value)| *value != Value::Null).filter_map(|(field, value)| {
                let digest = salt.digest(value)?;
                let same = changes.shown.get(*field).filter(|shown| shown.digest == digest);
                Some(((*field).clone(), Shown { since: same.map_or(changes.ended, |shown| shown.since), digest }))
            });
            changes.shown = shown.collect();
            changes.latest += 1;
            changes.ended = changes.latest;
            Position { number: if was_alone { changes.latest } else { start.number }, ..start.clone() }
        })
    }

    /// Takes back a call that never ran.
    pub(super) fn cancel_change(&mut self, start: &Position) -> Result<()> {
        let cancel = |changes: &mut Changes| changes.running.retain(|number| *number != start.number);
        self.records.update(self.place(start.record), cancel)
    }

    /// Whether the `value` of a field, which a result of `tool` left under `key`, may have changed since.
    pub(super) fn is_stale(
        &mut self,
        record: Digest,
        key: Digest,
        tool: &str,
        field: &str,
        value: &Value,
    ) -> Result<bool> {
        let Some(changes) = self.records.get::<Changes>(self.place(record))? else { return Ok(false) };
        let start = self.records.read::<LookUps>(self.look_ups_place(key))?.started_at.get(tool).copied().unwrap_or(0);
        let is_the_same =
            |shown: &Shown| shown.since <= start && self.salt().digest(value).as_ref() == Some(&shown.digest);
        let has_changed = changes.ended > start && !changes.shown.get(field).is_some_and(is_the_same);
        Ok(has_changed || changes.running.iter().any(|number| *number > start))
    }

    pub(super) fn look_ups_place(&self, key: Digest) -> Place {
        self.place(Digest::of(&[b"look-ups", &key.0]))
    }
}
