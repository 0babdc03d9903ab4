//! What the pool keeps under its lock, and the decisions that follow from it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::request::{Lane, Request, Requests, Service};
use crate::foundation::sync::{Condvar, now};
use crate::foundation::thread_limits::MAX_WORKERS;
use crate::report::WorkerName;

/// How soon the OS is asked again after it refused a thread.
pub(crate) const RETRY: Duration = Duration::from_millis(5);

pub(crate) trait Alarm: Send + Sync {
    /// Runs on the clock thread, so neither this nor the alarm's drop may run client code.
    fn ring(self: Arc<Self>);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AlarmKey(pub(super) Instant, pub(super) u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ClockThread {
    Absent,
    /// The first worker is starting, and will ask for it before it runs anything.
    LeftToWorker,
    /// A caller keeps the time for a moment, and will ask for it if it is still needed then.
    LeftToCaller,
    /// The OS has been asked for it, and has not answered.
    Requested,
    Awake,
    /// Until the instant, or with `None` until it is notified.
    Asleep(Option<Instant>),
}

/// Invariants:
///
/// - Every worker is counted in exactly one of `starting`, `free` and `busy`.
/// - Those in `asleep` are free. A free worker that is not there looks for a request before it
///   sleeps or exits, under this lock, so no request counts on a worker that has gone.
/// - A new thread becomes a worker only while the clock thread or a caller keeps the time, so if the
///   OS gives just one and nobody waits, that one keeps it.
pub(super) struct State {
    pub(super) requests: Requests,
    pub(super) starting: usize,
    /// Those among `starting` for which the OS has not answered yet.
    pub(super) unanswered: usize,
    pub(super) free: usize,
    pub(super) busy: usize,
    /// Those among `busy` that were requested for steps.
    pub(super) on_steps: usize,
    /// Numbered in the order in which they fell asleep. The latest is woken first, so that the
    /// others can exit.
    asleep: VecDeque<(u64, Arc<Condvar>)>,
    /// How many free workers stay for good.
    pub(super) standby: usize,
    /// `None` until there are so many workers that the OS's limit is worth reading.
    pub(super) max_workers: Option<usize>,
    names_made: usize,
    pub(super) unused_names: Vec<&'static WorkerName>,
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
            max_workers: None,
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
    pub(super) fn record_worker(&mut self, was_given: bool) {
        self.unanswered -= 1;
        self.starting -= usize::from(!was_given);
        self.retry_at = (!was_given).then(|| now() + RETRY);
    }

    /// The OS has answered about the clock thread, which may be running already.
    pub(super) fn record_clock(&mut self, was_given: bool) {
        self.retry_at = (!was_given).then(|| now() + RETRY);
        if !was_given {
            self.clock = ClockThread::Absent;
        } else if self.clock == ClockThread::Requested {
            self.clock = ClockThread::Awake;
        }
    }

    /// Makes the calling free worker busy, if there is a request that it may take.
    pub(super) fn take_request(&mut self) -> Option<(Arc<dyn Service>, Request)> {
        let may_take_steps = self.free > kept_for_releases(self.on_steps + 1);
        let taken = self.requests.take(self.busy, self.cap(), may_take_steps)?;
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
        let [releases, steps] = self.requests.admitted(self.busy, self.cap());
        let spare = (self.free).saturating_sub(releases + kept_for_releases(self.on_steps + 1));
        let awake = self.free - self.asleep.len();
        if releases + steps.min(spare) <= awake {
            return None;
        }
        self.asleep.pop_back().map(|(_, worker)| worker)
    }

    /// How many free workers the waiting requests need.
    pub(super) fn workers_wanted(&self) -> usize {
        match self.requests.admitted(self.busy, self.cap()) {
            [releases, 0] => releases,
            [releases, steps] => releases + steps + kept_for_releases(self.on_steps + steps),
        }
    }

    pub(super) fn lacks_workers(&self) -> bool {
        let coming = self.free + self.starting;
        self.workers_wanted() > coming && self.busy + coming < self.cap()
    }

    /// Whether a free worker that has had nothing to do must stay all the same.
    pub(super) fn needs_every_free_worker(&self) -> bool {
        // A teardown that has not finished has an alarm.
        let has_work_ahead = !self.alarms.is_empty() || !self.requests.is_empty();
        has_work_ahead && self.free <= kept_for_releases(self.on_steps + 1)
    }

    /// Whether a request can wait for good: the OS refuses threads, or all that may exist are busy.
    pub(super) fn is_exhausted(&self) -> bool {
        self.free == 0 && (self.retry_at.is_some() || self.busy >= self.cap())
    }

    pub(super) fn may_spawn(&self) -> bool {
        self.retry_at.is_none_or(|at| now() >= at)
    }

    pub(super) fn has_clock(&self) -> bool {
        matches!(self.clock, ClockThread::Awake | ClockThread::Asleep(_))
    }

    /// Whether there is no clock thread, and the OS has not been asked for one.
    pub(super) fn lacks_clock(&self) -> bool {
        !self.has_clock() && self.clock != ClockThread::Requested
    }

    pub(super) fn is_clock_refused(&self) -> bool {
        self.lacks_clock() && self.retry_at.is_some()
    }

    /// Makes it the next dispatch's task to ask for the clock thread, if that was left to another.
    pub(super) fn stop_putting_off_clock(&mut self) {
        if self.lacks_clock() {
            self.clock = ClockThread::Absent;
        }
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

    fn cap(&self) -> usize {
        self.max_workers.unwrap_or(MAX_WORKERS)
    }
}
