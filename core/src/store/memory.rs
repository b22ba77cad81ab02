//! A store in this process's memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};

use super::{
    Change, Contents, Expiry, FIRST_KEY, FirstRecords, Found, Locked, Place, Record, Remainder, Store, busy, sibling,
};
use crate::error::Result;
use crate::seal::Digest;
use crate::time::Time;
use crate::timeout::Timeout;

/// Partitions share a lock by their first byte, so sorted partitions take locks in order.
pub(super) struct Memory {
    shards: [Mutex<Shard>; 256],
    timeout: Timeout,
    expiry: Expiry,
    /// That of the latest sweep. Each shard is swept when it is next locked, so that no step pays for all.
    cutoff: AtomicI64,
    shared_partition: Digest,
    /// A copy of that partition's first record, which no reader waits for.
    shared_record: ArcSwapOption<Arc<dyn Record>>,
}

#[derive(Default)]
struct Shard {
    partitions: HashMap<Digest, Partition>,
    /// The cutoff by which it was last swept.
    swept: Time,
}

struct Partition {
    expires: Time,
    records: HashMap<Digest, Arc<dyn Record>>,
}

struct Held<'a> {
    memory: &'a Memory,
    shards: Vec<(u8, MutexGuard<'a, Shard>)>,
}

impl Memory {
    pub(super) fn new(expiry: Expiry, shared_partition: Digest) -> Self {
        Self {
            shards: std::array::from_fn(|_| Mutex::default()),
            timeout: Timeout::default(),
            expiry,
            cutoff: AtomicI64::new(i64::MIN),
            shared_partition,
            shared_record: ArcSwapOption::empty(),
        }
    }

    /// The lock's holder may itself be waiting for the log, so this wait has a time-out too.
    fn shard(&self, partition: &Digest) -> Result<MutexGuard<'_, Shard>> {
        let shard = &self.shards[usize::from(partition.0[0])];
        let wait = |deadline| shard.try_lock_until(deadline).ok_or_else(|| busy(self.timeout.limit()));
        shard.try_lock().map_or_else(|| self.timeout.wait(wait), Ok)
    }
}

impl Store for Memory {
    fn lock(&self, partitions: &[Digest]) -> Result<Box<dyn Locked + '_>> {
        let mut held = Vec::new();
        for neighbours in partitions.chunk_by(|a, b| a.0[0] == b.0[0]) {
            let mut shard = self.shard(&neighbours[0])?;
            shard.sweep(Time(self.cutoff.load(Ordering::Relaxed)), self.expiry.remainder);
            held.push((neighbours[0].0[0], shard));
        }
        Ok(Box::new(Held { memory: self, shards: held }))
    }

    fn read_at_once(&self, partition: Digest) -> Option<FirstRecords> {
        let shard = self.shards[usize::from(partition.0[0])].try_lock()?;
        let first = |id| {
            let partition = shard.partitions.get(&id)?;
            Some((partition.expires, partition.records.get(&FIRST_KEY).cloned().map(Found::Live)))
        };
        // A shard is swept by whoever locks it next.
        (shard.swept.0 == self.cutoff.load(Ordering::Relaxed)).then(|| FirstRecords {
            first_records: [first(partition), first(sibling(partition))],
            shared_record: self.shared_record.load().as_deref().cloned().map(Found::Live),
        })
    }

    fn forget(&self, partition: Digest) -> Result<()> {
        let mut shard = self.shard(&partition)?;
        shard.partitions.remove(&partition);
        shard.partitions.remove(&sibling(partition));
        Ok(())
    }

    fn sweep(&self, cutoff: Time) -> Result<bool> {
        self.cutoff.store(cutoff.0, Ordering::Relaxed);
        Ok(false)
    }

    fn partitions_with(&self, key: Digest) -> Result<Vec<Digest>> {
        let mut found = Vec::new();
        for first_byte in 0..=u8::MAX {
            let shard = self.shard(&Digest([first_byte; 32]))?;
            let has_it =
                |partition: &Partition| partition.expires != Time::NEVER && partition.records.contains_key(&key);
            found.extend(shard.partitions.iter().filter(|(_, partition)| has_it(partition)).map(|(id, _)| *id));
        }
        Ok(found)
    }

    fn shared_partition(&self) -> Digest {
        self.shared_partition
    }

    fn expiry(&self) -> &Expiry {
        &self.expiry
    }

    fn blocks(&self) -> bool {
        false
    }

    fn timeout(&self) -> Duration {
        self.timeout.limit()
    }
}

impl Shard {
    fn sweep(&mut self, cutoff: Time, remainder: Remainder) {
        if std::mem::replace(&mut self.swept, cutoff) != cutoff {
            self.partitions.retain(|_, partition| {
                if partition.expires > cutoff {
                    return true;
                }
                let records = remainder(&partition.contents()).into_iter().collect();
                *partition = Partition { expires: Time::NEVER, records };
                !partition.records.is_empty()
            });
            self.partitions.shrink_to(self.partitions.len() * 2);
        }
    }
}

impl Partition {
    fn contents(&self) -> Contents {
        self.records.iter().map(|(key, record)| (*key, Found::Live(record.clone()))).collect()
    }
}

impl Held<'_> {
    fn partitions_beside(&mut self, partition: &Digest) -> &mut HashMap<Digest, Partition> {
        let index = self.shards.partition_point(|(first_byte, _)| *first_byte < partition.0[0]);
        &mut self.shards[index].1.partitions
    }
}

impl Locked for Held<'_> {
    fn expiry(&self, partition: Digest) -> Option<Time> {
        let (_, shard) =
            self.shards.get(self.shards.partition_point(|(first_byte, _)| *first_byte < partition.0[0]))?;
        shard.partitions.get(&partition).map(|partition| partition.expires)
    }

    fn get(&mut self, place: Place) -> Result<Option<Found>> {
        let partition = self.partitions_beside(&place.partition).get(&place.partition);
        Ok(partition.and_then(|partition| partition.records.get(&place.key)).cloned().map(Found::Live))
    }

    fn contents(&mut self, partition: Digest) -> Result<Contents> {
        Ok(self.partitions_beside(&partition).get(&partition).map(Partition::contents).unwrap_or_default())
    }

    fn shared_record(&mut self) -> Result<Option<Found>> {
        Ok(self.memory.shared_record.load().as_deref().cloned().map(Found::Live))
    }

    fn commit(mut self: Box<Self>, changes: Vec<Change>) -> Result<()> {
        let memory = self.memory;
        for change in changes {
            let partitions = self.partitions_beside(&change.partition);
            if change.is_cleared {
                partitions.remove(&change.partition);
            }
            if change.records.is_empty() && !partitions.contains_key(&change.partition) {
                continue;
            }
            let new = || Partition { expires: Time::NEVER, records: HashMap::default() };
            let partition = partitions.entry(change.partition).or_insert_with(new);
            partition.expires = change.expiry_after(Some(partition.expires));
            for (key, record) in change.records {
                match record {
                    Some(record) => partition.records.insert(key, record),
                    None => partition.records.remove(&key),
                };
            }
            if change.partition == memory.shared_partition {
                memory.shared_record.store(partition.records.get(&FIRST_KEY).cloned().map(Arc::new));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Transaction;

    #[test]
    fn partitions_that_nobody_returns_to_are_freed() {
        let memory = Memory::new(Expiry::new("", |_| Vec::new()), Digest::ZERO);
        let fill = |round: u8, now: Time| {
            for number in 0..5_000_u32 {
                let partition = Digest::of(&[&[round], &number.to_be_bytes()]);
                let mut records = Transaction::begin(&memory, vec![partition], now).unwrap();
                records.put(Place { partition, key: FIRST_KEY }, number);
                records.keep_until(partition, now.plus(100)).unwrap();
                records.commit().unwrap();
            }
            // One more holds the store's time.
            memory.shards.iter().map(|shard| shard.lock().partitions.len()).sum::<usize>() - 1
        };
        assert_eq!(fill(0, Time(0)), 5_000);
        assert_eq!(fill(1, Time(0).plus(99)), 10_000);
        assert_eq!(fill(2, Time(0).plus(200)), 5_000);
    }
}
