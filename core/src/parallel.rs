//! Spreads independent parts of a proof over the machine's cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::safety::LARGE_STACK;

/// With fewer items for each, a thread costs more than it saves.
const ITEMS_PER_THREAD: usize = 8;
const MOST_THREADS: usize = 8;

/// What `work` gives for each item, in their order. The caller must be on a large stack, as the other threads are.
///
/// The threads end with the call. A pool's idle ones would be missing in a forked child.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let wanted = (items.len() / ITEMS_PER_THREAD).min(MOST_THREADS);
    let threads =
        if wanted > 1 { thread::available_parallelism().map_or(1, |cores| wanted.min(cores.get())) } else { 1 };
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indexes.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        // If a thread cannot be had, the others do its share.
        let spawn = |_| thread::Builder::new().stack_size(LARGE_STACK).spawn_scoped(scope, take_turns).ok();
        let (others, mut done) = ((1..threads).filter_map(spawn).collect::<Vec<_>>(), take_turns());
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
