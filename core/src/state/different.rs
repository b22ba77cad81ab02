//! Counts of different values. Each value has a record of its own beside the count, so a check reads only two.
//!
//! In a sliding window, the latest call with a value stands in the queue for 1, and earlier ones for nothing.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Ledger;
use super::tally::{Tally, adopted};
use super::tried::Tried;
use super::window::{Window, WindowSlot};
use crate::error::Result;
use crate::lang::ir::EVER;
use crate::seal::Digest;
use crate::store::Place;
use crate::value::{Number, Value};

/// The name under which a count stands in a tally, since it is of all its tools together.
pub(super) const ALL_TOOLS: &str = "";

/// The latest calls with one value that a window tells apart. If all of them are released, the value stays counted.
const MOST_USES: usize = 32;

/// Where a count is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Counter {
    /// Under this key of the session.
    Session(Digest),
    Window(Window),
}

/// One value in one count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct CountedValue {
    pub(super) counter: Counter,
    /// The key of the value's record.
    key: Digest,
}

/// A running call's use of a value, with what it takes to undo that.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Use {
    pub(super) value: CountedValue,
    slot: Option<WindowSlot>,
}

/// The calls with one value that are in a sliding window, the latest last.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Uses {
    slots: Vec<WindowSlot>,
    has_more: bool,
}

impl Counter {
    pub(super) fn window(self) -> Option<Window> {
        if let Self::Window(window) = self { Some(window) } else { None }
    }

    /// The name under which a call stands in this count, and in the record of its value.
    fn entry<'n>(self, name: &'n str, tried: &Tried) -> Cow<'n, str> {
        if let Self::Session(key) = self { tried.name(key, name) } else { name.into() }
    }

    fn sliding(self) -> Option<Window> {
        self.window().filter(|window| window.seconds != EVER)
    }
}

impl CountedValue {
    pub(super) fn new(counter: Counter, value: &Value) -> Self {
        let (Counter::Session(count) | Counter::Window(Window { partition: count, .. })) = counter;
        Self { counter, key: Digest::of(&[b"value", &count.0, &Digest::of_value(value).0]) }
    }
}

impl Ledger<'_> {
    pub(super) fn is_new(&mut self, value: CountedValue) -> Result<bool> {
        let Some(window) = value.counter.sliding() else {
            return Ok(self.records.read::<Tally>(self.value_place(value))?.is_zero());
        };
        // A value's record leaves with its latest call.
        self.slide(window)?;
        Ok(self.records.get::<Uses>(self.value_place(value))?.is_none())
    }

    pub(super) fn use_value(&mut self, value: CountedValue, tried: &Tried) -> Result<Use> {
        self.use_value_as(ALL_TOOLS, value, tried)
    }

    pub(super) fn adopt_value(&mut self, value: CountedValue, tried: &Tried) -> Result<()> {
        if self.is_new(value)? { self.use_value_as(&adopted(ALL_TOOLS), value, tried).map(drop) } else { Ok(()) }
    }

    fn use_value_as(&mut self, name: &str, value: CountedValue, tried: &Tried) -> Result<Use> {
        let (place, one) = (self.value_place(value), Number::from(1));
        let Some(window) = value.counter.sliding() else {
            if self.is_new(value)? {
                self.add_to_count(value.counter, &value.counter.entry(name, tried), &one)?;
            }
            self.records.update(place, |uses: &mut Tally| uses.add(&value.counter.entry(ALL_TOOLS, tried), &one))?;
            return Ok(Use { value, slot: None });
        };
        let slot = self.enter(window, name, &one, Some(value.key))?;
        let before = self.records.update(place, |uses: &mut Uses| {
            let before = uses.slots.last().cloned();
            uses.slots.push(slot.clone());
            if uses.slots.len() > MOST_USES {
                uses.has_more = true;
                uses.slots.remove(0);
            }
            before
        })?;
        before.iter().try_for_each(|before| self.set_amount(before, 0.into()).map(drop))?;
        Ok(Use { value, slot: Some(slot) })
    }

    /// Takes back a call that never ran. Its value stays counted if another call had it.
    pub(super) fn release_value(&mut self, Use { value, slot }: &Use, tried: &Tried) -> Result<()> {
        let place = self.value_place(*value);
        let Some(slot) = slot else {
            let name = value.counter.entry(ALL_TOOLS, tried);
            self.records.update(place, |uses: &mut Tally| uses.subtract(&name, &1.into()))?;
            if self.is_new(*value)? {
                self.records.remove(place);
                self.add_to_count(value.counter, &name, &(-1).into())?;
            }
            return Ok(());
        };
        let Some(uses) = self.records.get::<Uses>(place)? else { return Ok(()) };
        let mut uses = Uses::clone(&uses);
        let was_latest = uses.slots.last() == Some(slot);
        uses.slots.retain(|other| other != slot);
        if was_latest && uses.slots.is_empty() && uses.has_more {
            return Ok(());
        }
        if was_latest {
            self.set_amount(slot, 0.into())?;
            if !uses.slots.last().map_or(Ok(false), |latest| self.set_amount(latest, 1.into()))? {
                self.records.remove(place);
                return Ok(());
            }
        }
        self.records.put(place, uses);
        Ok(())
    }

    fn add_to_count(&mut self, counter: Counter, name: &str, amount: &Number) -> Result<()> {
        match counter {
            Counter::Session(key) => self.records.update(self.place(key), |count: &mut Tally| count.add(name, amount)),
            Counter::Window(window) => self.enter(window, name, amount, None).map(drop),
        }
    }

    fn value_place(&self, value: CountedValue) -> Place {
        Place { partition: value.counter.window().map_or(self.partition, |window| window.partition), key: value.key }
    }
}
