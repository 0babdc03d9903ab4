//! The jobs that a `Queue` has accepted.
//!
//! A job is accepted, and the backlog is closed, under one lock. A worker ends only when it finds the
//! backlog closed and empty. So a job is either given back, or counted until it is done.

use std::collections::VecDeque;
use std::mem;
use std::pin::pin;
use std::task::Poll;

use tokio::sync::{Notify, Semaphore, TryAcquireError};

use crate::foundation::sync::Mutex;
use crate::foundation::sync::atomic::{AtomicUsize, Ordering};
use crate::foundation::unwind::contain;

/// Room for this many jobs is kept while the backlog is empty.
const KEPT_CAPACITY: usize = 1024;

pub(crate) struct Backlog<T> {
    state: Mutex<State<T>>,
    /// A permit for each job that still fits. It is fair to senders that wait.
    room: Semaphore,
    /// Wakes one worker for a job, and all of them for the close.
    changed: Notify,
    /// How many jobs a handler has ended for. It wraps around, as `State::accepted` does.
    done: AtomicUsize,
}

struct State<T> {
    jobs: VecDeque<T>,
    accepted: usize,
    /// At least as many as there are workers that sleep and were not woken yet.
    sleepers: usize,
    is_closed: bool,
}

/// A job that was not accepted.
pub(crate) enum Rejected<T> {
    Full(T),
    Closed(T),
}

impl<T> Backlog<T> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self {
            state: Mutex::new(State {
                jobs: VecDeque::new(),
                accepted: 0,
                sleepers: 0,
                is_closed: false,
            }),
            room: Semaphore::new(capacity.min(Semaphore::MAX_PERMITS)),
            changed: Notify::new(),
            done: AtomicUsize::new(0),
        }
    }

    pub(crate) async fn push(&self, job: T) -> Result<(), Rejected<T>> {
        match self.room.acquire().await {
            Ok(permit) => permit.forget(),
            Err(_) => return Err(Rejected::Closed(job)),
        }
        self.accept(job)
    }

    pub(crate) fn try_push(&self, job: T) -> Result<(), Rejected<T>> {
        match self.room.try_acquire() {
            Ok(permit) => permit.forget(),
            Err(TryAcquireError::NoPermits) => return Err(Rejected::Full(job)),
            Err(TryAcquireError::Closed) => return Err(Rejected::Closed(job)),
        }
        self.accept(job)
    }

    fn accept(&self, job: T) -> Result<(), Rejected<T>> {
        let mut state = self.state.lock();
        if state.is_closed {
            return Err(Rejected::Closed(job));
        }
        state.jobs.push_back(job);
        state.accepted = state.accepted.wrapping_add(1);
        if state.sleepers > 0 {
            state.sleepers -= 1;
            drop(state);
            self.changed.notify_one();
        }
        Ok(())
    }

    /// The next job, or `None` once the backlog is closed and empty. It is cancel safe.
    pub(crate) async fn pop(&self) -> Option<T> {
        loop {
            if let Poll::Ready(job) = self.try_pop() {
                return job;
            }
            // Enabled before the second look, so that each job that comes later wakes a worker.
            let mut changed = pin!(self.changed.notified());
            changed.as_mut().enable();
            if let Poll::Ready(job) = self.pop_or(|state| state.sleepers += 1) {
                return job;
            }
            changed.await;
        }
    }

    pub(crate) fn try_pop(&self) -> Poll<Option<T>> {
        self.pop_or(|state| state.jobs.shrink_to(KEPT_CAPACITY))
    }

    fn pop_or(&self, if_empty: impl FnOnce(&mut State<T>)) -> Poll<Option<T>> {
        let mut state = self.state.lock();
        match state.jobs.pop_front() {
            Some(job) => {
                drop(state);
                self.room.add_permits(1);
                Poll::Ready(Some(job))
            }
            None if state.is_closed => Poll::Ready(None),
            None => {
                if_empty(&mut state);
                Poll::Pending
            }
        }
    }

    pub(crate) fn mark_done(&self, jobs: usize) {
        // Release pairs with `not_done`.
        self.done.fetch_add(jobs, Ordering::Release);
    }

    /// How many accepted jobs are waiting, running or lost.
    pub(crate) fn not_done(&self) -> usize {
        // Under the lock, so that no job is accepted and done between the two readings.
        let state = self.state.lock();
        (state.accepted).wrapping_sub(self.done.load(Ordering::Acquire))
    }

    pub(super) fn waiting(&self) -> usize {
        self.state.lock().jobs.len()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    pub(crate) fn close(&self) {
        self.state.lock().is_closed = true;
        self.room.close();
        self.changed.notify_waiters();
    }

    /// Closes the backlog and drops its jobs, which stay counted as not done.
    pub(crate) fn discard(&self) {
        self.close();
        let jobs = mem::take(&mut self.state.lock().jobs);
        jobs.into_iter().for_each(|job| contain(|| drop(job)));
    }
}
