//! What a session keeps of a result: its fields for `returned by`, and its texts for `came from`.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::calls::Ticket;
use super::hidden::without_markers;
use super::results::Outcome;
use super::tried::{is_marked, unmarked};
use super::{Content, Ledger, Status, changes, echoes};
use crate::error::Result;
use crate::lang::ir::{Returned, Tools};
use crate::plan::{Kind, StatePlan};
use crate::seal::Digest;
use crate::store::{Found, Place};
use crate::time::{SKEW_SECONDS, Time};
use crate::value::Value;
use crate::value::marked::Stored;

/// Stands for a field of a result that the gate was not shown, or withheld.
const NOT_KEPT: &str = "not kept";

/// A field of the latest result of each tool, the latest tool last.
type Latest = Vec<(String, Stored)>;

/// When the call was allowed that left each of those.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Dates {
    allowed_at: BTreeMap<String, Time>,
}

/// What a session has of one field.
pub(super) enum Field {
    NoResult,
    /// It is null where the result lacks the field.
    Fresh(Arc<Value>),
    Stale,
    /// It is older than the rule allows.
    Expired,
    /// There may have been a result that the session does not have.
    Lost,
}

impl Field {
    pub(super) fn is_unset(&self) -> bool {
        matches!(self, Self::NoResult) || matches!(self, Self::Fresh(value) if **value == Value::Null)
    }
}

impl Ledger<'_> {
    /// Keeps what the rules read of a call's result. `None` stands for a result that the model is not given.
    pub(super) fn keep_result(
        &mut self,
        ticket: &Ticket,
        plan: Option<&StatePlan>,
        result: Option<Content<'_>>,
        status: Status,
    ) -> Result<()> {
        let storable = result.map(|result| self.storable(result));
        let outcome = LazyCell::new(|| Outcome::of(storable));
        let original = LazyCell::new(|| Outcome::of(result.map(|result| result.original)));
        let has_hidden = self.is_database && result.is_some_and(|result| result.redacted.is_some());
        let mut look_ups = ticket.look_ups.clone();
        for start in &ticket.changes {
            let keys = plan.iter().flat_map(|plan| &plan.changes).filter(|key| key.same == start.argument);
            // One result cannot show the fields of several things.
            let is_alone = || ticket.changes.iter().filter(|other| other.argument == start.argument).nth(1).is_none();
            let fields = keys.flat_map(|key| &key.fields).filter(|_| status != Status::Failed && is_alone());
            let end =
                self.end_change(start, &fields.map(|field| (field, original.field(field))).collect::<Vec<_>>())?;
            // A tool that both changes a thing and returns its fields does not make its own result stale.
            look_ups.iter_mut().filter(|own| own.record == end.record).for_each(|own| *own = end.clone());
        }
        let kept = plan.iter().flat_map(|plan| &plan.kept);
        for (measure, key) in kept.filter_map(|measure| Some((measure, measure.key_for(&ticket.sames)?))) {
            // The texts of a source, and a digest of each part of them that was redacted.
            let sources = |texts: Vec<&Value>, field: Option<&String>| {
                let result = result.filter(|_| has_hidden)?;
                let digests = self.hidden_digests(result, field.map(|field| original.field(field)).as_ref());
                Some(Value::List(texts.into_iter().map(without_markers).chain([digests]).collect()))
            };
            match &measure.kind {
                Kind::Text(None) => {
                    let (own, unsure) = match status {
                        Status::Succeeded => echoes::split(outcome.all()),
                        _ => (Vec::new(), outcome.all().into_iter().map(Cow::Borrowed).collect()),
                    };
                    let [own, unsure] = [&own, &unsure].map(|parts| {
                        let parts: Vec<_> = parts.iter().map(Cow::as_ref).collect();
                        (sources(parts.clone(), None).filter(|_| !parts.is_empty()), parts)
                    });
                    self.keep_text(measure, key, &ticket.tool, &own.0.as_ref().map_or(own.1, |it| vec![it]))?;
                    self.keep_error(measure, key, &ticket.tool, &unsure.0.as_ref().map_or(unsure.1, |it| vec![it]))?;
                }
                _ if status == Status::Failed => {}
                Kind::Text(Some(field)) => {
                    let text = outcome.field(field);
                    let text = sources(vec![&text], Some(field)).unwrap_or(text);
                    self.keep_text(measure, key, &ticket.tool, &[&text])?;
                }
                Kind::Returned(field) => {
                    let shown = outcome.field(field);
                    let field = if has_hidden { self.with_digests(original.field(field), &shown) } else { shown };
                    self.keep_field(key, &ticket.tried.name(key, &ticket.tool), result.map(|_| field))?;
                    for (index, same) in measure.same.iter().enumerate() {
                        let start = look_ups.iter().find(|start| start.argument == *same);
                        self.end_look_up(part_of(key, index), &ticket.tool, start)?;
                    }
                    if plan.is_some_and(|plan| plan.dates_results) {
                        let date = |dates: &mut Dates| dates.allowed_at.extend([(ticket.tool.clone(), ticket.at)]);
                        self.records.update(self.dates_place(key), date)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `None` stands for a field that cannot be known, which is not the same as one that the result lacks.
    pub(super) fn keep_field(&mut self, key: Digest, tool: &str, field: Option<Value>) -> Result<()> {
        let field = field.unwrap_or_else(|| Value::Opaque(NOT_KEPT.to_owned()));
        self.records.update(self.place(key), |latest: &mut Latest| {
            latest.retain(|(other, _)| unmarked(other) != unmarked(tool));
            latest.push((tool.to_owned(), Stored(Arc::new(field))));
        })
    }

    /// The field that is kept under `key`. `same` is this call's value of `with the same`.
    pub(super) fn field(&mut self, key: Digest, returned: &Returned, same: Option<&Value>) -> Result<Field> {
        let latest = self.records.read::<Latest>(self.place(key))?;
        let mut fields = latest.iter().map(|(tool, field)| (unmarked(tool), field));
        let Some((tool, Stored(value))) = fields.rfind(|(tool, _)| returned.by.tools.contains(tool)) else {
            return Ok(Field::NoResult);
        };
        if matches!(&**value, Value::Opaque(mark) if mark == NOT_KEPT) {
            return Ok(Field::Lost);
        }
        // With several keys, a call that shares any one of them may have changed it.
        let values = same.map_or(&[][..], |same| same.as_list().unwrap_or(std::slice::from_ref(same)));
        for (index, (argument, same)) in returned.stale_by().iter().zip(values).enumerate() {
            if self.is_stale(changes::record_of(argument, same), part_of(key, index), tool, &returned.field, value)? {
                return Ok(Field::Stale);
            }
        }
        if let Some(seconds) = returned.within_seconds {
            let at = self.records.read::<Dates>(self.dates_place(key))?.allowed_at.get(tool).copied();
            // A time that a wrong clock dated ahead tells nothing of the result's age.
            if !at.is_some_and(|at| at.plus(seconds) > self.now && at <= self.now.plus(SKEW_SECONDS)) {
                return Ok(Field::Expired);
            }
        }
        Ok(Field::Fresh(value.clone()))
    }

    /// Whether one of these tools has left a field under `key`.
    pub(super) fn has_field(&mut self, key: Digest, tools: &Tools) -> Result<bool> {
        Ok(self.records.read::<Latest>(self.place(key))?.iter().any(|(tool, _)| tools.contains(unmarked(tool))))
    }

    fn dates_place(&self, key: Digest) -> Place {
        self.place(Digest::of(&[b"dates", &key.0]))
    }
}

/// The key under which a field's look-ups are noted for one of its `with the same` arguments.
fn part_of(key: Digest, index: usize) -> Digest {
    if index == 0 { key } else { Digest::of(&[&key.0, &(index as u64).to_be_bytes()]) }
}

/// Whether a record holds a field of a result that an enforced rule reads.
pub(super) fn is_result(record: &Found) -> bool {
    record.decode::<Latest>().is_some_and(|latest| latest.iter().any(|(tool, _)| !is_marked(tool)))
}
