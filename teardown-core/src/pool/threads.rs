//! Starts the threads that the pool needs, and runs and ends its workers.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::request::{Request, Service};
use super::state::{ClockThread, State};
use crate::foundation::sync::{Condvar, Mutex, MutexGuard, now, spawn_with_stack, thread_local};
use crate::foundation::thread_limits::{MIN_WORKERS, worker_stack_size, workers_with_room};
use crate::foundation::unwind::contain;
use crate::report::WorkerName;

/// How long a thread with nothing to do stays.
pub(super) const LINGER: Duration = Duration::from_millis(300);

thread_local! {
    static CURRENT: Cell<Option<&'static WorkerName>> = const { Cell::new(None) };
}

/// The worker that this thread is, if it is one.
#[inline]
pub(crate) fn current_worker() -> Option<&'static WorkerName> {
    CURRENT.with(Cell::get)
}

/// The methods that queue a request or an alarm take only the pool's own lock, so they may be called
/// under another. Follow them with [`dispatch`](Self::dispatch), under none.
pub(crate) struct Pool {
    pub(super) state: Mutex<State>,
    pub(super) wake_clock: Condvar,
    /// Notified when the OS has answered about the clock thread.
    pub(super) clock_answered: Condvar,
}

pub(super) type Locked<'a> = MutexGuard<'a, State>;

impl Pool {
    pub(super) fn new() -> Self {
        Self {
            state: Mutex::new(State::new()),
            wake_clock: Condvar::new(),
            clock_answered: Condvar::new(),
        }
    }

    /// Asks for `count` workers, which must be at least one.
    pub(crate) fn request(&self, service: Arc<dyn Service>, request: Request, count: usize) {
        self.state.lock().requests.push(service, request, count);
    }

    /// Starts the first threads if the pool has none, so that they get going while their work is
    /// laid out. The clock thread is put off if the caller is likely to block in `close`.
    pub(crate) fn expect_work(&'static self, may_block: bool) {
        let mut state = self.state.lock();
        let has_no_thread = state.clock == ClockThread::Absent && state.free + state.starting == 0;
        if has_no_thread && state.may_spawn() {
            state.clock = ClockThread::LeftToWorker;
            let (state, spawned) = self.add_worker(state);
            if state.lacks_clock() && (spawned.is_err() || !may_block) {
                drop(self.add_clock(state));
            }
        }
    }

    /// Wakes or starts the threads that the queued requests and alarms need.
    pub(crate) fn dispatch(&'static self) {
        let mut state = self.state.lock();
        if state.lacks_clock() && state.lacks_workers() {
            state.stop_putting_off_clock();
        }
        if state.clock == ClockThread::Absent && state.next_duty().is_some() && state.may_spawn() {
            // One worker from here saves waiting for the clock thread to start. More could keep
            // the caller past its deadline.
            if state.starting == 0 && state.lacks_workers() {
                state = self.add_worker(state).0;
            }
            if state.lacks_clock() {
                state = self.add_clock(state).0;
            }
        }
        let (worker, wakes_clock) = (state.worker_to_wake(), state.clock_must_wake());
        drop(state);
        if let Some(worker) = worker {
            worker.notify_one();
        }
        if wakes_clock {
            self.wake_clock.notify_one();
        }
    }

    /// Starts the clock thread and workers for that many steps at once, and keeps them for the life of the process.
    #[cfg(feature = "lifecycle")]
    pub(crate) fn keep_standby(&'static self, steps: usize) -> io::Result<()> {
        let workers = steps + super::state::kept_for_releases(steps);
        let mut state = self.state.lock();
        state.standby = state.standby.max(workers);
        let mut spawned = Ok(());
        if state.lacks_clock() {
            (state, spawned) = self.add_clock(state);
        }
        while spawned.is_ok() && state.free + state.starting < workers {
            (state, spawned) = self.add_worker(state);
        }
        spawned
    }

    #[allow(dead_code)]
    pub(crate) fn has_busy_worker(&self) -> bool {
        self.state.lock().busy > 0
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.state.lock().is_exhausted()
    }

    /// Whether requests wait because no worker is free and the OS, asked now, gives no thread.
    pub(crate) fn is_starved(&'static self) -> bool {
        let mut state = self.state.lock();
        if state.workers_wanted() > state.free && state.lacks_clock() {
            state = self.add_clock(state).0;
        }
        state = self.await_answer_about_clock(state);
        // A thread that was given just now shows that the OS gives them, so a burst of callers
        // leaves the asking to the clock thread. Without that one, it may not become a worker.
        let given = match state.has_clock() {
            true => state.starting.saturating_sub(state.unanswered),
            false => 0,
        };
        if (given > 0 && state.retry_at.is_none()) || state.workers_wanted() <= state.free + given {
            return false;
        }
        !state.has_clock() || self.add_worker(state).1.is_err()
    }

    /// Lets go of the lock meanwhile. The thread's closure holds no request, so a refusal drops no
    /// client.
    pub(super) fn add_worker<'a>(
        &'static self,
        mut state: Locked<'a>,
    ) -> (Locked<'a>, io::Result<()>) {
        let name = state.expect_worker();
        let workers = state.starting + state.free + state.busy;
        let reads_limit = workers >= MIN_WORKERS && workers.is_power_of_two();
        drop(state);
        let life = move || self.work_or_keep_time(name);
        let spawned = spawn_with_stack(name.as_str().to_owned(), worker_stack_size(), life);
        let max_workers = (reads_limit && spawned.is_ok()).then(|| workers_with_room(workers));

        let mut state = self.state.lock();
        state.max_workers = max_workers.or(state.max_workers);
        state.record_worker(spawned.is_ok());
        state.unused_names.extend(spawned.is_err().then_some(name));
        // The clock thread may have gone to sleep counting on this worker.
        if spawned.is_err() && state.clock_must_wake() {
            self.wake_clock.notify_one();
        }
        (state, spawned)
    }

    /// The life of a thread that was started as a worker. It keeps the time instead if the OS gives
    /// no other thread for that.
    fn work_or_keep_time(&'static self, name: &'static WorkerName) {
        name.take_over();
        let mut state = self.await_answer_about_clock(self.state.lock());
        if state.lacks_clock() && state.clock != ClockThread::LeftToCaller {
            state = self.add_clock(state).0;
        }
        state.starting -= 1;
        match state.clock {
            ClockThread::Absent => self.keep_time(state),
            _ => self.work(state, name),
        }
    }

    /// The life of a worker.
    fn work(&'static self, mut state: Locked<'static>, name: &'static WorkerName) {
        CURRENT.with(|current| current.set(Some(name)));
        let wake = Arc::new(Condvar::new());
        state.free += 1;
        let mut exit_at = None;
        loop {
            if let Some((service, request)) = state.take_request() {
                // Each worker wakes the next, so that whoever made the requests wakes only one.
                let needs_help = !state.requests.is_empty();
                drop(state);
                if needs_help {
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
                    state.free -= 1;
                    return state.unused_names.push(name);
                }
                exit_at = None;
            }
            let is_standby = state.free <= state.standby;
            exit_at = (!is_standby).then(|| exit_at.unwrap_or_else(|| now() + LINGER));
            let number = state.fall_asleep(Arc::clone(&wake));
            state = wake.wait_until_or_notified(state, exit_at);
            state.wake_up(number);
        }
    }
}
