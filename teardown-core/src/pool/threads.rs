//! The pool's threads: how they start, what they do, and when they exit.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use super::request::{Request, Service};
use super::state::{Alarm, AlarmKey, ClockThread, State, ThreadKind};
use crate::foundation::sync::{
    Condvar, Mutex, MutexGuard, now, spawn, spawn_with_stack, thread_local,
};
use crate::foundation::thread_limits::{MIN_WORKERS, worker_stack_size, workers_with_room};
use crate::foundation::unwind::contain;
use crate::report::WorkerName;
use crate::schedule::policy::THREAD_LINGERS;

thread_local! {
    static CURRENT: Cell<Option<&'static WorkerName>> = const { Cell::new(None) };
}

/// The worker that this thread is, if it is one.
pub(crate) fn current_worker() -> Option<&'static WorkerName> {
    CURRENT.with(Cell::get)
}

/// `request`, `set_alarm` and `cancel_alarm` may be called under another lock. Follow the first two
/// with `dispatch`, under none.
pub(crate) struct Pool {
    state: Mutex<State>,
    wake_clock: Condvar,
    /// Notified when the OS has given or refused a worker.
    os_answered: Condvar,
}

type Locked = MutexGuard<'static, State>;

impl Pool {
    pub(super) fn new() -> Self {
        Self {
            state: Mutex::new(State::new()),
            wake_clock: Condvar::new(),
            os_answered: Condvar::new(),
        }
    }

    /// Asks for `count` workers, which must be at least one.
    pub(crate) fn request(&self, service: Arc<dyn Service>, request: Request, count: usize) {
        self.state.lock().requests.push(service, request, count);
    }

    pub(crate) fn set_alarm(&self, at: Instant, alarm: Arc<dyn Alarm>) -> AlarmKey {
        let mut state = self.state.lock();
        let key = AlarmKey(at, state.next_number());
        state.alarms.insert(key, alarm);
        key
    }

    pub(crate) fn cancel_alarm(&self, key: AlarmKey) {
        let alarm = self.state.lock().alarms.remove(&key);
        drop(alarm);
    }

    /// Wakes the threads that the queued requests and alarms need.
    pub(crate) fn dispatch(&'static self) {
        let mut state = self.with_clock_thread();
        let (worker, wakes_clock) = (state.worker_to_wake(), state.clock_must_wake());
        drop(state);
        if let Some(worker) = worker {
            worker.notify_one();
        }
        if wakes_clock {
            self.wake_clock.notify_one();
        }
    }

    /// Whether alarms will ring. If not, whoever waits must keep the time itself.
    pub(crate) fn has_timekeeper(&'static self) -> bool {
        let state = self.with_clock_thread();
        state.clock != ClockThread::Absent || state.next_duty().is_none()
    }

    /// Starts the clock thread and enough workers for that many steps, and keeps them for good.
    #[cfg(feature = "lifecycle")]
    pub(crate) fn keep_standby(&'static self, steps: usize) -> io::Result<()> {
        let mut state = self.state.lock();
        state.standby = (state.standby).max(steps + super::state::kept_for_releases(steps));
        loop {
            state.retry_at = None;
            match self.grow(state) {
                (next, Some(Ok(()))) => state = next,
                (_, answer) => return answer.unwrap_or(Ok(())),
            }
        }
    }

    /// Whether a request can wait for good: the OS refuses threads, or all that may exist are busy.
    pub(super) fn is_exhausted(&self) -> bool {
        self.state.lock().is_exhausted()
    }

    /// Whether requests wait because no worker is free and the OS, asked now, gives no thread.
    pub(crate) fn is_starved(&'static self) -> bool {
        let mut state = self.state.lock();
        while !state.is_worker_coming() {
            state.retry_at = None;
            state = match self.grow(state) {
                (_, Some(Err(_))) => return true,
                (state, Some(Ok(()))) => state,
                (state, None) if state.unanswered > 0 => self.os_answered.wait(state),
                (_, None) => break,
            };
        }
        false
    }

    /// The lock, once the clock thread has been asked for if it is needed.
    fn with_clock_thread(&'static self) -> Locked {
        let state = self.state.lock();
        match state.clock {
            ClockThread::Absent => self.grow(state).0,
            _ => state,
        }
    }

    /// Starts the thread that the pool needs next, and returns the OS's answer. `None` if it needs none.
    fn grow(&'static self, mut state: Locked) -> (Locked, Option<io::Result<()>>) {
        let answer = match state.next_thread() {
            None => return (state, None),
            Some(ThreadKind::Clock) => {
                let answer = spawn("teardown-clock".to_owned(), || self.keep_time());
                state.record_clock(answer.is_ok());
                answer
            }
            Some(ThreadKind::Worker) => {
                let (name, workers) = (state.expect_worker(), state.workers());
                drop(state);
                // The closure holds no request, so a refusal drops no client.
                let life = move || self.work(name);
                let answer = spawn_with_stack(name.as_str().to_owned(), worker_stack_size(), life);
                let has_doubled = workers >= MIN_WORKERS && workers.is_power_of_two();
                let cap = (answer.is_ok() && has_doubled).then(|| workers_with_room(workers));

                state = self.state.lock();
                state.record_worker(name, answer.is_ok());
                state.cap = cap.unwrap_or(state.cap);
                self.os_answered.notify_all();
                // The clock thread may have gone to sleep counting on this worker.
                if state.clock_must_wake() {
                    self.wake_clock.notify_one();
                }
                answer
            }
        };
        (state, Some(answer))
    }

    /// The life of the clock thread.
    fn keep_time(&'static self) {
        let (mut state, mut exit_at) = (self.state.lock(), None);
        loop {
            state.clock = ClockThread::Awake;
            // The alarms that are due and one new worker take turns, so neither starves the other.
            let began = now();
            while let Some(alarm) = state.take_alarm_due_by(began) {
                drop(state);
                contain(|| alarm.ring());
                state = self.state.lock();
            }
            let answer;
            (state, answer) = self.grow(state);
            if answer.is_some() {
                continue;
            }

            // Waking every so often means that `cancel_alarm` need not wake this thread.
            let soon = now() + THREAD_LINGERS;
            let wake_at = match state.next_duty() {
                Some(duty) => {
                    exit_at = None;
                    Some(duty.min(soon))
                }
                None if state.standby > 0 => None,
                None if now() < *exit_at.get_or_insert(soon) => exit_at,
                None => return state.clock = ClockThread::Absent,
            };
            state.clock = ClockThread::Asleep(wake_at);
            state = self.wake_clock.wait_until_or_notified(state, wake_at);
        }
    }

    /// The life of a worker.
    fn work(&'static self, name: &'static WorkerName) {
        name.take_over();
        CURRENT.with(|current| current.set(Some(name)));
        let (wake, mut exit_at) = (Arc::new(Condvar::new()), None);
        let mut state = self.state.lock();
        state.starting -= 1;
        state.free += 1;
        loop {
            if let Some((service, request)) = state.take_request() {
                let has_more_requests = !state.requests.is_empty();
                drop(state);
                if has_more_requests {
                    self.dispatch();
                }
                contain(|| service.serve(request));
                state = self.state.lock();
                state.end_request(request);
                exit_at = None;
                continue;
            }
            if exit_at.is_some_and(|at| now() >= at) {
                if state.free > state.standby && !state.needs_every_free_worker() {
                    return state.remove_worker(name);
                }
                exit_at = None;
            }
            let is_standby = state.free <= state.standby;
            exit_at = (!is_standby).then(|| exit_at.unwrap_or_else(|| now() + THREAD_LINGERS));
            let number = state.fall_asleep(Arc::clone(&wake));
            state = wake.wait_until_or_notified(state, exit_at);
            state.wake_up(number);
        }
    }
}
