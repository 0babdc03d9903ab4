//! Counts the workers that wait for a teardown's lock. They are not stuck, and more would not help.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::pool::Lane;

/// The counts guard no other data, so they need no ordering.
#[derive(Default)]
pub(super) struct LockQueue {
    /// By [`Lane`], those that will take a job.
    between_jobs: [AtomicUsize; 2],
    between_steps: AtomicUsize,
}

impl LockQueue {
    /// Also says whether another worker of the lane is now waiting to take a job.
    #[inline]
    pub(super) fn wait_between_jobs<G>(&self, lane: Lane, lock: impl FnOnce() -> G) -> (G, bool) {
        counted(&self.between_jobs[lane as usize], lock)
    }

    #[inline]
    pub(super) fn wait_between_steps<G>(&self, lock: impl FnOnce() -> G) -> G {
        counted(&self.between_steps, lock).0
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        let [releases, steps] = &self.between_jobs;
        releases.load(Relaxed) + steps.load(Relaxed) + self.between_steps.load(Relaxed)
    }
}

#[inline]
fn counted<G>(count: &AtomicUsize, lock: impl FnOnce() -> G) -> (G, bool) {
    count.fetch_add(1, Relaxed);
    let guard = lock();
    (guard, count.fetch_sub(1, Relaxed) > 1)
}
