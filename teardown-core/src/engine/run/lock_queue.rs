//! Counts the workers that wait for a teardown's lock. They are not stuck, and more would not help.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::foundation::sync::{Mutex, MutexGuard};
use crate::pool::Lane;

/// The counts guard no other data, so they need no ordering.
#[derive(Default)]
pub(super) struct LockQueue {
    /// By [`Lane`], those that will take a job.
    between_jobs: [AtomicUsize; 2],
    between_steps: AtomicUsize,
}

impl LockQueue {
    #[inline]
    pub(super) fn lock_between_jobs<'a, T>(
        &self,
        lane: Lane,
        lock: &'a Mutex<T>,
    ) -> MutexGuard<'a, T> {
        counted(&self.between_jobs[lane as usize], lock)
    }

    #[inline]
    pub(super) fn lock_between_steps<'a, T>(&self, lock: &'a Mutex<T>) -> MutexGuard<'a, T> {
        counted(&self.between_steps, lock)
    }

    /// Whether a worker of the lane is waiting to take a job.
    #[inline]
    pub(super) fn has_worker_for(&self, lane: Lane) -> bool {
        self.between_jobs[lane as usize].load(Relaxed) > 0
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        let [releases, steps] = &self.between_jobs;
        releases.load(Relaxed) + steps.load(Relaxed) + self.between_steps.load(Relaxed)
    }
}

#[inline]
fn counted<'a, T>(count: &AtomicUsize, lock: &'a Mutex<T>) -> MutexGuard<'a, T> {
    lock.try_lock().unwrap_or_else(|| {
        count.fetch_add(1, Relaxed);
        let guard = lock.lock();
        count.fetch_sub(1, Relaxed);
        guard
    })
}
