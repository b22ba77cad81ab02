//! The context of a call, as typed slots. Cedar's request and an answer's key are made from the same slots, so no fact
//! can change between the two.

use std::borrow::Cow;
use std::collections::BTreeMap;

use cedar_policy::RestrictedExpression as Cedar;
use smallvec::SmallVec;

use super::approvers::APPROVERS;
use super::facts::Fact;
use super::needs::{Input, Needs};
use crate::catalog::{Item, Segment};
use crate::expr::decimal_digits;
use crate::lang::ir::{Approved, Scalar, Situation};
use crate::truth::Truth;
use crate::value::Value;

/// What one attribute of a context holds, or a constant of a policy.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Slot<'a> {
    Absent,
    /// Its attributes have slots of their own. Those that are arguments are read from this value.
    Record(&'a Value),
    Bool(bool),
    Long(i64),
    /// In ten-thousandths, as Cedar counts.
    Decimal(i64),
    Text(Cow<'a, str>),
    Set(Vec<Slot<'a>>),
}

/// The attributes of one tool's context, at every depth. A record comes before those that it holds.
#[derive(Debug, Default)]
pub(crate) struct Layout(Vec<Attribute>);

#[derive(Debug)]
struct Attribute {
    name: String,
    /// The index of the record that holds it, unless that is the context itself.
    holder: Option<usize>,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Record,
    /// With no type, it is a record.
    Argument(Segment, Option<Scalar>),
    Fact(Box<Fact>, Scalar),
    /// The session's labels that are at least this sure.
    Labels(Truth),
    Task,
    Approved,
    /// How many people with one of these roles have approved.
    Approvers(Vec<String>),
}

/// One call's slots, in the order of their layout.
pub(crate) struct Context<'a> {
    layout: &'a Layout,
    slots: SmallVec<[Slot<'a>; 8]>,
}

impl Layout {
    /// All that the schema declares for a tool with these needs.
    pub(crate) fn whole(needs: &Needs) -> Self {
        Self::new(needs, true, true)
    }

    /// Unless `is_whole`, it has no labels and no empty record. A policy that did read one would fail, and deny the call.
    pub(crate) fn new(needs: &Needs, is_whole: bool, has_approvals: bool) -> Self {
        let mut layout = Self::default();
        if is_whole || !needs.input.is_empty() {
            let holder = layout.add("input", None, Source::Record);
            layout.add_inputs(&needs.input, holder);
        }
        if is_whole || !needs.facts.is_empty() {
            let holder = layout.add("facts", None, Source::Record);
            for (name, declared) in &needs.facts {
                layout.add(name, holder, Source::Fact(Box::new(declared.fact.clone()), declared.cedar_type().0));
            }
        }
        if is_whole {
            layout.add("labels", None, Source::Labels(Truth::Unknown));
            layout.add("confirmed_labels", None, Source::Labels(Truth::True));
        }
        if is_whole || has_approvals {
            layout.add("approved", None, Source::Approved);
        }
        if (is_whole || has_approvals) && !needs.approvers.is_empty() {
            let holder = layout.add(APPROVERS, None, Source::Record);
            for (name, roles) in &needs.approvers {
                layout.add(name, holder, Source::Approvers(roles.clone()));
            }
        }
        layout.add("task", None, Source::Task);
        layout
    }

    /// The index of each attribute, by its holder's index and its name.
    pub(crate) fn indexes(&self) -> BTreeMap<(Option<usize>, &str), usize> {
        self.0.iter().enumerate().map(|(index, it)| ((it.holder, it.name.as_str()), index)).collect()
    }

    /// Reads a valid call, and works out its facts.
    pub(crate) fn read<'a>(&'a self, call: &Situation<'a>, approved: Approved<'_>) -> Result<Context<'a>, String> {
        let mut slots = SmallVec::<[Slot<'a>; 8]>::with_capacity(self.0.len());
        for Attribute { holder, source, .. } in &self.0 {
            slots.push(match source {
                Source::Record => Slot::Record(call.args),
                Source::Argument(segment, scalar) => match holder.map(|holder| &slots[holder]) {
                    Some(&Slot::Record(holder)) => match (segment.read(holder)?, scalar) {
                        (Item::Given(value), Some(scalar)) => typed(Cow::Borrowed(value), *scalar)?,
                        (Item::Given(value), None) => Slot::Record(value),
                        _ => Slot::Absent,
                    },
                    _ => Slot::Absent,
                },
                Source::Fact(fact, scalar) => {
                    fact.compute(call).map_or(Ok(Slot::Absent), |value| typed(Cow::Owned(value), *scalar))?
                }
                Source::Labels(least) => {
                    let held = call.history.labels().into_iter().filter(|(_, truth)| truth >= least);
                    Slot::Set(held.map(|(label, _)| Slot::Text(label.into())).collect())
                }
                Source::Task => call.agent.task.as_deref().map_or(Slot::Absent, |task| Slot::Text(task.into())),
                Source::Approved | Source::Approvers(_) => source.of_approval(approved).unwrap_or(Slot::Absent),
            });
        }
        Ok(Context { layout: self, slots })
    }

    fn add(&mut self, name: &str, holder: Option<usize>, source: Source) -> Option<usize> {
        self.0.push(Attribute { name: name.to_owned(), holder, source });
        Some(self.0.len() - 1)
    }

    fn add_inputs(&mut self, fields: &BTreeMap<String, Input>, holder: Option<usize>) {
        for (name, input) in fields {
            let own = self.add(name, holder, Source::Argument(input.segment.clone(), input.scalar));
            self.add_inputs(&input.fields, own);
        }
    }
}

impl Source {
    fn of_approval(&self, approved: Approved<'_>) -> Option<Slot<'static>> {
        match self {
            Self::Approved => Some(Slot::Bool(approved != Approved::No)),
            Self::Approvers(roles) => Some(Slot::Long(i64::try_from(approved.count(roles)).unwrap_or(0))),
            _ => None,
        }
    }
}

impl<'a> Context<'a> {
    pub(crate) fn slots(&self) -> &[Slot<'a>] {
        &self.slots
    }

    /// Makes it the context of the same call with another approval.
    pub(crate) fn approve(&mut self, approved: Approved<'_>) {
        for (slot, attribute) in self.slots.iter_mut().zip(&self.layout.0) {
            if let Some(changed) = attribute.source.of_approval(approved) {
                *slot = changed;
            }
        }
    }

    /// Values are built directly, never from JSON, so `__entity` and `__extn` in arguments are plain data.
    pub(crate) fn to_cedar(&self) -> Result<cedar_policy::Context, String> {
        let (mut top, mut held) = (Vec::new(), vec![Vec::new(); self.slots.len()]);
        for (index, (slot, attribute)) in self.slots.iter().zip(&self.layout.0).enumerate().rev() {
            let value = match slot {
                Slot::Record(_) => {
                    Some(Cedar::new_record(std::mem::take(&mut held[index])).map_err(|cause| cause.to_string())?)
                }
                _ => slot.to_cedar(),
            };
            let holder = attribute.holder.map_or(&mut top, |holder| &mut held[holder]);
            holder.extend(value.map(|value| (attribute.name.clone(), value)));
        }
        cedar_policy::Context::from_pairs(top).map_err(|cause| cause.to_string())
    }
}

impl Slot<'_> {
    fn to_cedar(&self) -> Option<Cedar> {
        Some(match self {
            Self::Absent | Self::Record(_) => return None,
            Self::Bool(flag) => Cedar::new_bool(*flag),
            Self::Long(whole) => Cedar::new_long(*whole),
            Self::Decimal(units) => Cedar::new_decimal(decimal_digits(*units)),
            Self::Text(text) => Cedar::new_string(text.as_ref().to_owned()),
            Self::Set(items) => Cedar::new_set(items.iter().filter_map(Self::to_cedar)),
        })
    }
}

fn typed(value: Cow<'_, Value>, scalar: Scalar) -> Result<Slot<'_>, String> {
    let set = |items: Result<_, _>| items.map(Slot::Set);
    match (value, scalar) {
        (Cow::Borrowed(Value::Text(text)), Scalar::Text) => Ok(Slot::Text(text.into())),
        (Cow::Owned(Value::Text(text)), Scalar::Text) => Ok(Slot::Text(text.into())),
        (Cow::Borrowed(Value::List(items)), _) => {
            set(items.iter().map(|it| typed(Cow::Borrowed(it), scalar)).collect())
        }
        (Cow::Owned(Value::List(items)), _) => set(items.into_iter().map(|it| typed(Cow::Owned(it), scalar)).collect()),
        (value, _) => {
            let slot = match (&*value, scalar) {
                (Value::Bool(flag), Scalar::Bool) => Some(Slot::Bool(*flag)),
                (Value::Number(number), Scalar::Long) => number.as_i64().map(Slot::Long),
                (Value::Number(number), Scalar::Decimal) => Some(Slot::Decimal(number.saturating_ten_thousandths())),
                _ => None,
            };
            slot.ok_or_else(|| format!("{} is not of its declared type", value.shown()))
        }
    }
}
