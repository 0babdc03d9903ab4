//! Pending timers in firing order. Plain data, with no lock and no clock.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;
use std::time::SystemTime;

use super::registration::Registration;

/// Below this many keys, a rebuild of the heap is not worth its pass.
const REBUILD_ABOVE: usize = 64;

/// A timer's place in the order of registration. A repeating timer keeps it for all its ticks.
pub(super) type Number = u64;

/// Every timer in `timers` that has a time has its key in `heap`. The heap may also hold the keys of
/// cancelled timers: those are skipped, and cleared out once they are most of it.
///
/// A single tree ordered by time would be simpler, but slower with many scattered times, since each
/// of its levels costs a cache miss.
#[derive(Default)]
pub(super) struct Queue {
    /// The time is `None` where it is later than any clock can read.
    timers: BTreeMap<Number, (Option<SystemTime>, Arc<Registration>)>,
    heap: BinaryHeap<Reverse<(SystemTime, Number)>>,
    numbered: Number,
}

impl Queue {
    pub(super) fn take_number(&mut self) -> Number {
        self.numbered += 1;
        self.numbered
    }

    /// Says whether the timer is now the first.
    pub(super) fn insert(
        &mut self,
        number: Number,
        at: Option<SystemTime>,
        timer: Arc<Registration>,
    ) -> bool {
        self.timers.insert(number, (at, timer));
        at.is_some_and(|at| {
            let key = Reverse((at, number));
            self.heap.push(key);
            self.heap.peek() == Some(&key)
        })
    }

    pub(super) fn remove(&mut self, number: Number) -> Option<Arc<Registration>> {
        let (_, timer) = self.timers.remove(&number)?;
        // By capacity, so that the memory of a burst comes back whether it fired or was cancelled.
        if self.heap.capacity() > REBUILD_ABOVE.max(4 * self.timers.len()) {
            let key = |(&number, &(at, _)): (_, &(Option<_>, _))| Some(Reverse((at?, number)));
            self.heap = self.timers.iter().filter_map(key).collect();
        }
        Some(timer)
    }

    pub(super) fn first(&mut self) -> Option<(SystemTime, Number)> {
        loop {
            let Reverse((at, number)) = *self.heap.peek()?;
            if self.timers.contains_key(&number) {
                return Some((at, number));
            }
            self.heap.pop();
        }
    }

    pub(super) fn pop_due(
        &mut self,
        now: SystemTime,
    ) -> Option<(SystemTime, Number, Arc<Registration>)> {
        let (at, number) = self.first().filter(|&(at, _)| at <= now)?;
        self.heap.pop();
        Some((at, number, self.remove(number)?))
    }

    pub(super) fn into_timers(self) -> impl Iterator<Item = Arc<Registration>> {
        self.timers.into_values().map(|(_, timer)| timer)
    }
}
