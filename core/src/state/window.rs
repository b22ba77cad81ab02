//! A sliding window, of one agent or of many: running sums, and a queue of the calls that are in them.
//!
//! Each window is a partition of its own, as it spans sessions and expires with its latest call.
//!
//! A window has its own time, which never runs back. It is the clock's time, unless the clock has jumped back or is far behind
//! another gate's. Such a clock gets an offset, with which it moves the window on from where it stands.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Ledger;
use super::tally::Tally;
use crate::error::Result;
use crate::lang::ir::EVER;
use crate::seal::Digest;
use crate::store::{Contents, FIRST_KEY, Place, Transaction};
use crate::time::{JUMP_SECONDS, SKEW_SECONDS, Time};
use crate::value::Number;

/// Calls in one record of the queue.
const PAGE: u64 = 16;

/// The offsets that a window remembers, one for each clock that disagrees.
const MOST_OFFSETS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Window {
    pub(super) partition: Digest,
    pub(super) seconds: u64,
}

/// Where a call stands in a window's queue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct WindowSlot {
    #[serde(rename = "shelf")]
    pub(super) partition: Digest,
    number: u64,
    at: Time,
    /// The call's tool and share, in a window that no call ever leaves and that therefore has no queue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lasting: Option<(String, Number)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Queue {
    pub(super) sums: Tally,
    first: u64,
    end: u64,
    /// No call in the queue is older.
    oldest: Time,
    latest: Time,
    /// Microseconds to add to the readings of clocks that are behind the window, the newest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    offsets: Vec<i64>,
    /// The calls that left when the time last leapt forward. They count again if the clock comes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    skipped: Option<Batch>,
    /// Such calls that count again. They are in `sums`, and leave together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    restored: Vec<Batch>,
    /// False for a window that format 1 began.
    #[serde(default)]
    is_new_format: bool,
}

/// The sums of some calls, and a span of the window's time in which they count.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Batch {
    sums: Tally,
    from: Time,
    until: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) at: Time,
    pub(super) tool: String,
    pub(super) amount: Number,
    /// The key of a record in the window's partition that leaves with this call, unless its amount is zero by then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) record: Option<Digest>,
}

type Page = Vec<Entry>;

impl Window {
    pub(super) fn of_agent(namespace: &str, agent: &str, measure: Digest, seconds: u64) -> Self {
        Self { partition: Digest::of(&[b"window", namespace.as_bytes(), agent.as_bytes(), &measure.0]), seconds }
    }

    pub(super) fn shared(namespace: &str, measure: Digest, seconds: u64) -> Self {
        Self { partition: Digest::of(&[b"shared window", namespace.as_bytes(), &measure.0]), seconds }
    }

    /// Gives a window that has had no call these earlier ones, which are in the order of their times.
    pub(super) fn fill(self, records: &mut Transaction<'_>, calls: Vec<Entry>) -> Result<()> {
        let mut queue = Arc::unwrap_or_clone(records.read::<Queue>(queue_of(self.partition))?);
        if calls.is_empty() || !queue.is_unused() {
            return Ok(());
        }
        calls.into_iter().try_for_each(|call| self.push(records, &mut queue, call))?;
        self.save(records, queue)
    }

    fn push(self, records: &mut Transaction<'_>, queue: &mut Queue, call: Entry) -> Result<()> {
        queue.is_new_format |= queue.end == 0;
        if queue.first == queue.end {
            queue.oldest = call.at;
        }
        queue.sums.add(&call.tool, &call.amount);
        queue.latest = call.at;
        queue.end += 1;
        records.update(page_of(self.partition, queue.end - 1).0, |page: &mut Page| page.push(call))
    }

    fn save(self, records: &mut Transaction<'_>, queue: Queue) -> Result<()> {
        // The store trusts a small jump of the clock at once, and must not delete the window for one.
        records.keep_until(self.partition, queue.latest.plus(self.seconds).plus(JUMP_SECONDS))?;
        records.put(queue_of(self.partition), queue);
        Ok(())
    }
}

impl Queue {
    fn is_unused(&self) -> bool {
        self.end == 0 && self.latest == Time::default()
    }

    /// What a clock's reading means under each known offset.
    fn times(&self, now: Time) -> impl Iterator<Item = Time> {
        self.offsets.iter().chain(&[0]).map(move |offset| Time(now.0.saturating_add(*offset)))
    }

    /// The window's time for a reading: the earliest that fits. There is none if the clock has more likely jumped back.
    ///
    /// A clock that is behind by up to a period fits. It gets no offset, which would make older calls leave early.
    fn time(&self, now: Time, seconds: u64) -> Option<Time> {
        let fits = |time: &Time| self.is_unused() || time.plus(seconds) >= self.latest;
        let time = self.times(now).filter(fits).min()?;
        let distance = |time: Time| time.0.abs_diff(self.latest.0);
        let is_nearest = self.times(now).filter(|other| !fits(other)).all(|other| distance(time) <= distance(other));
        is_nearest.then_some(time)
    }

    /// Whether the clock has come back to this time from a leap.
    fn is_back_at(&self, time: Time) -> bool {
        self.skipped.as_ref().is_some_and(|batch| time.plus(SKEW_SECONDS) >= batch.from && time < batch.until)
    }

    /// Counts the skipped calls again, for as long after `time` as they had left at `back`.
    fn restore(&mut self, back: Time, time: Time, seconds: u64) {
        let Some(Batch { sums, until, .. }) = self.skipped.take() else { return };
        let until = Time(time.0.saturating_add(until.0.saturating_sub(back.0))).min(self.latest.plus(seconds));
        self.sums.add_all(&sums);
        self.restored.push(Batch { sums, from: time, until });
    }

    /// Lets a clock that has jumped back go on from the window's time.
    fn add_offset(&mut self, now: Time, seconds: u64) {
        if let Some(back) = self.times(now).filter(|time| self.is_back_at(*time)).min() {
            self.restore(back, self.latest, seconds);
        }
        self.offsets.push(self.latest.0.saturating_sub(now.0));
        self.offsets.drain(..self.offsets.len().saturating_sub(MOST_OFFSETS));
    }

    fn has_calls_to_drop(&self, time: Time, seconds: u64) -> bool {
        (self.first < self.end && self.oldest.plus(seconds) <= time)
            || self.restored.iter().any(|batch| batch.until <= time)
    }
}

impl Ledger<'_> {
    /// The window as it is now. A call exactly one period old has left it.
    pub(super) fn slide(&mut self, window: Window) -> Result<Arc<Queue>> {
        let known: Arc<Queue> = self.records.read(queue_of(window.partition))?;
        let time = known.time(self.now, window.seconds);
        if window.seconds == EVER
            || time.is_some_and(|time| !known.has_calls_to_drop(time, window.seconds) && !known.is_back_at(time))
        {
            return Ok(known);
        }
        let mut queue = Arc::unwrap_or_clone(known);
        match time {
            Some(time) if queue.is_back_at(time) => queue.restore(time, time, window.seconds),
            Some(time) => self.advance(window, &mut queue, time)?,
            None => queue.add_offset(self.now, window.seconds),
        }
        window.save(&mut self.records, queue)?;
        self.records.read(queue_of(window.partition))
    }

    pub(super) fn enter(
        &mut self,
        window: Window,
        tool: &str,
        amount: &Number,
        record: Option<Digest>,
    ) -> Result<WindowSlot> {
        if window.seconds == EVER {
            self.records.update(queue_of(window.partition), |queue: &mut Queue| queue.sums.add(tool, amount))?;
            let lasting = Some((tool.to_owned(), amount.clone()));
            return Ok(WindowSlot { partition: window.partition, number: 0, at: self.now, lasting });
        }
        let mut queue = Arc::unwrap_or_clone(self.slide(window)?);
        // Machines' clocks differ, and the queue must stay in order.
        let at = queue.time(self.now, window.seconds).map_or(queue.latest, |time| time.max(queue.latest));
        let slot = WindowSlot { partition: window.partition, number: queue.end, at, lasting: None };
        let entry = Entry { at, tool: tool.to_owned(), amount: amount.clone(), record };
        window.push(&mut self.records, &mut queue, entry)?;
        window.save(&mut self.records, queue)?;
        Ok(slot)
    }

    /// Gives a call's share back, if it is still in the window.
    pub(super) fn vacate(&mut self, slot: &WindowSlot) -> Result<()> {
        let Some((tool, amount)) = &slot.lasting else { return self.set_amount(slot, Number::default()).map(drop) };
        self.records.update(queue_of(slot.partition), |queue: &mut Queue| queue.sums.subtract(tool, amount))
    }

    /// Changes what a call counts for, and says whether it is still in the window.
    pub(super) fn set_amount(&mut self, slot: &WindowSlot, amount: Number) -> Result<bool> {
        let queue: Arc<Queue> = self.records.read(queue_of(slot.partition))?;
        if !(queue.first..queue.end).contains(&slot.number) {
            return Ok(false);
        }
        let (place, index) = page_of(slot.partition, slot.number);
        let entry = self.records.need::<Page>(place)?[index].clone();
        // A window that has emptied and begun again gives out its numbers anew.
        if entry.at != slot.at {
            return Ok(false);
        }
        let more = amount.minus(&entry.amount);
        self.records.update(place, |page: &mut Page| page[index].amount = amount)?;
        self.records.update(queue_of(slot.partition), |queue: &mut Queue| queue.sums.add(&entry.tool, &more))?;
        Ok(true)
    }

    /// Drops the calls that have left by `time`.
    fn advance(&mut self, Window { partition, seconds }: Window, queue: &mut Queue, time: Time) -> Result<()> {
        let mut left = Batch { sums: Tally::default(), from: queue.latest, until: queue.latest };
        if queue.latest.plus(seconds) <= time {
            self.records.clear(partition)?;
            (left.sums, left.until) = (queue.sums.clone(), queue.latest.plus(seconds));
            (queue.first, queue.end, queue.restored) = (0, 0, Vec::new());
        }
        for batch in queue.restored.extract_if(.., |batch| batch.until <= time) {
            left.sums.add_all(&batch.sums);
            left.until = left.until.max(batch.until);
        }
        while queue.first < queue.end {
            let (place, index) = page_of(partition, queue.first);
            let page = self.records.need::<Page>(place)?;
            let Entry { at, tool, amount, record } = &page[index];
            queue.oldest = *at;
            if at.plus(seconds) > time {
                break;
            }
            if let Some(key) = record.filter(|_| *amount != Number::default()) {
                self.records.remove(Place { partition, key });
            }
            left.sums.add(tool, amount);
            left.until = left.until.max(at.plus(seconds));
            queue.first += 1;
            if queue.first.is_multiple_of(PAGE) {
                self.records.remove(place);
            }
        }
        queue.sums.subtract_all(&left.sums);
        if time > queue.latest.plus(SKEW_SECONDS) {
            (queue.skipped, queue.latest) = (Some(left), time);
        }
        Ok(())
    }
}

/// The calls in a partition with this expiry, if it is a window of so many seconds that format 1 began.
pub(super) fn calls_of_format_1(contents: &Contents, expiry: Time, seconds: u64) -> Option<Vec<Entry>> {
    let queue = contents.get(&FIRST_KEY)?.decode::<Queue>().filter(|queue| !queue.is_new_format)?;
    // A window does not say how long it is, but it expires that long after its latest call.
    let end = queue.latest.plus(seconds);
    if expiry != end.rounded_up() && expiry != end.plus(JUMP_SECONDS).rounded_up() {
        return None;
    }
    let pages = (queue.first / PAGE..queue.end.div_ceil(PAGE))
        .filter_map(|page| contents.get(&page_of(Digest::ZERO, page * PAGE).0.key)?.decode::<Page>());
    Some(pages.flat_map(Arc::unwrap_or_clone).skip((queue.first % PAGE) as usize).collect())
}

fn queue_of(partition: Digest) -> Place {
    Place { partition, key: FIRST_KEY }
}

fn page_of(partition: Digest, number: u64) -> (Place, usize) {
    (Place { partition, key: Digest::of(&[b"page", &(number / PAGE).to_be_bytes()]) }, (number % PAGE) as usize)
}
