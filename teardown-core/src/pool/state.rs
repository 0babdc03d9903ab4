//! What the pool keeps under its lock, and the decisions that follow from it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use super::request::{Lane, Request, Requests, Service};
use crate::foundation::sync::{Condvar, now};
use crate::foundation::thread_limits::MAX_WORKERS;
use crate::report::WorkerName;
use crate::schedule::policy::THREAD_RETRY;

pub(crate) trait Alarm: Send + Sync {
    /// Runs on the clock thread, so neither this nor the alarm's drop may run client code.
    fn ring(self: Arc<Self>);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AlarmKey(pub(super) Instant, pub(super) u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ClockThread {
    Absent,
    Awake,
    /// Until the instant, or with `None` until it is notified.
    Asleep(Option<Instant>),
}

pub(super) enum ThreadKind {
    Clock,
    Worker,
}

/// Every worker is counted in exactly one of `starting`, `free` and `busy`. Those in `asleep` are free.
pub(super) struct State {
    pub(super) requests: Requests,
    pub(super) starting: usize,
    /// Those among `starting` for which the OS has not answered yet.
    pub(super) unanswered: usize,
    pub(super) free: usize,
    busy: usize,
    /// Those among `busy` that were requested for steps.
    on_steps: usize,
    /// Numbered in the order in which they fell asleep. The latest is woken first, so that the
    /// others can exit.
    asleep: VecDeque<(u64, Arc<Condvar>)>,
    /// How many free workers stay for good.
    pub(super) standby: usize,
    /// The most workers that there may be.
    pub(super) cap: usize,
    names_made: usize,
    unused_names: Vec<&'static WorkerName>,
    pub(super) clock: ClockThread,
    pub(super) alarms: BTreeMap<AlarmKey, Arc<dyn Alarm>>,
    last_number: u64,
    /// When to ask for a thread again, if the OS refused the last one.
    pub(super) retry_at: Option<Instant>,
}

/// How many free workers that many steps must leave for releases. The OS gives no warning before
/// it refuses threads, so they have to exist by then.
pub(super) fn kept_for_releases(steps: usize) -> usize {
    if steps < 3 {
        0
    } else {
        (steps / 16).clamp(1, 4)
    }
}

impl State {
    pub(super) fn new() -> Self {
        Self {
            requests: Requests::default(),
            starting: 0,
            unanswered: 0,
            free: 0,
            busy: 0,
            on_steps: 0,
            asleep: VecDeque::new(),
            standby: 0,
            cap: MAX_WORKERS,
            names_made: 0,
            unused_names: Vec::new(),
            clock: ClockThread::Absent,
            alarms: BTreeMap::new(),
            last_number: 0,
            retry_at: None,
        }
    }

    /// A number above all that it gave before.
    pub(super) fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    /// The thread to ask the OS for now, if any.
    pub(super) fn next_thread(&self) -> Option<ThreadKind> {
        if self.retry_at.is_some_and(|at| now() < at) {
            None
        } else if self.clock == ClockThread::Absent {
            self.next_duty().map(|_| ThreadKind::Clock)
        } else {
            self.lacks_workers().then_some(ThreadKind::Worker)
        }
    }

    pub(super) fn workers(&self) -> usize {
        self.starting + self.free + self.busy
    }

    /// Counts a worker that the OS is about to be asked for, and names it.
    pub(super) fn expect_worker(&mut self) -> &'static WorkerName {
        self.starting += 1;
        self.unanswered += 1;
        self.unused_names.pop().unwrap_or_else(|| {
            self.names_made += 1;
            WorkerName::numbered(self.names_made)
        })
    }

    /// The OS has answered about an [expected](Self::expect_worker) worker.
    pub(super) fn record_worker(&mut self, name: &'static WorkerName, was_given: bool) {
        self.unanswered -= 1;
        self.retry_at = (!was_given).then(|| now() + THREAD_RETRY);
        if !was_given {
            self.starting -= 1;
            self.unused_names.push(name);
        }
    }

    pub(super) fn record_clock(&mut self, was_given: bool) {
        self.retry_at = (!was_given).then(|| now() + THREAD_RETRY);
        if was_given {
            self.clock = ClockThread::Awake;
        }
    }

    /// The calling free worker exits.
    pub(super) fn remove_worker(&mut self, name: &'static WorkerName) {
        self.free -= 1;
        self.unused_names.push(name);
    }

    pub(super) fn take_alarm_due_by(&mut self, time: Instant) -> Option<Arc<dyn Alarm>> {
        let first = self.alarms.first_entry()?;
        (first.key().0 <= time).then(|| first.remove())
    }

    /// Makes the calling free worker busy, if there is a request that it may take.
    pub(super) fn take_request(&mut self) -> Option<(Arc<dyn Service>, Request)> {
        let may_take_steps = self.free > kept_for_releases(self.on_steps + 1);
        let taken = self.requests.take(self.busy, self.cap, may_take_steps)?;
        self.free -= 1;
        self.busy += 1;
        self.on_steps += usize::from(taken.1.lane == Lane::Steps);
        Some(taken)
    }

    pub(super) fn end_request(&mut self, request: Request) {
        self.free += 1;
        self.busy -= 1;
        self.on_steps -= usize::from(request.lane == Lane::Steps);
    }

    /// Returns the number to give [`wake_up`](Self::wake_up).
    pub(super) fn fall_asleep(&mut self, wake: Arc<Condvar>) -> u64 {
        let number = self.next_number();
        self.asleep.push_back((number, wake));
        number
    }

    pub(super) fn wake_up(&mut self, number: u64) {
        if let Ok(at) = self.asleep.binary_search_by_key(&number, |worker| worker.0) {
            self.asleep.remove(at);
        }
        // The room for thousands of workers would otherwise outlast them.
        if self.asleep.len() < self.asleep.capacity() / 4 {
            self.asleep.shrink_to(2 * self.asleep.len() + 8);
        }
    }

    /// A sleeping worker for which there is a request. The caller must notify it.
    pub(super) fn worker_to_wake(&mut self) -> Option<Arc<Condvar>> {
        if self.asleep.is_empty() || self.requests.is_empty() {
            return None;
        }
        let [releases, steps] = self.requests.admitted(self.busy, self.cap);
        let spare = (self.free).saturating_sub(releases + kept_for_releases(self.on_steps + 1));
        let awake = self.free - self.asleep.len();
        if releases + steps.min(spare) <= awake {
            return None;
        }
        self.asleep.pop_back().map(|(_, worker)| worker)
    }

    /// How many free workers the waiting requests need.
    fn workers_wanted(&self) -> usize {
        match self.requests.admitted(self.busy, self.cap) {
            [releases, 0] => releases,
            [releases, steps] => releases + steps + kept_for_releases(self.on_steps + steps),
        }
    }

    fn lacks_workers(&self) -> bool {
        let lacks_for_requests = self.workers_wanted() > self.free + self.starting;
        (lacks_for_requests || self.workers() < self.standby) && self.workers() < self.cap
    }

    /// Whether the waiting requests have their workers, or the OS has just given one and so can be
    /// expected to give the rest.
    pub(super) fn is_worker_coming(&self) -> bool {
        let given = self.starting.saturating_sub(self.unanswered);
        (given > 0 && self.retry_at.is_none()) || self.workers_wanted() <= self.free + given
    }

    /// Whether a free worker that has had nothing to do must stay all the same.
    pub(super) fn needs_every_free_worker(&self) -> bool {
        // A teardown that has not finished has an alarm.
        let has_work_ahead = !self.alarms.is_empty() || !self.requests.is_empty();
        has_work_ahead && self.free <= kept_for_releases(self.on_steps + 1)
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.free == 0 && (self.retry_at.is_some() || self.busy >= self.cap)
    }

    /// When the clock thread next has something to do.
    pub(super) fn next_duty(&self) -> Option<Instant> {
        let alarm = self.alarms.keys().next().map(|key| key.0);
        let spawn = (self.lacks_workers()).then(|| self.retry_at.unwrap_or_else(now));
        alarm.into_iter().chain(spawn).min()
    }

    /// Whether the clock thread would oversleep. If so, the caller must notify it.
    pub(super) fn clock_must_wake(&mut self) -> bool {
        let ClockThread::Asleep(until) = self.clock else {
            return false;
        };
        let is_sooner = |duty| until.is_none_or(|until| duty < until);
        let oversleeps = self.next_duty().is_some_and(is_sooner);
        if oversleeps {
            self.clock = ClockThread::Awake;
        }
        oversleeps
    }
}
