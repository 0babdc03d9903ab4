//! The service's states, and the running of callbacks one at a time.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant, SystemTime};

use super::clock::Clock;
use super::error::{CallbackError, TimerError};
use super::queue::{Number, Queue};
use super::registration::{Callback, Cancellation, Registration};
use super::tick::Tick;
use crate::foundation::handler::Handler;
use crate::foundation::sync::{Condvar, Mutex, now, spawn};
use crate::foundation::thread_state::OsThread;
use crate::foundation::time::deadline_after;
use crate::foundation::unwind::contain;
use crate::report::cause::Cause;
use crate::step::outcome::Outcome;
use crate::worker::stop::StopToken;

/// Sleeps are on the monotonic clock, so the thread looks this often for a jump of the wall clock.
/// It is also how long the thread stays with nothing to do.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ServiceState {
    Running,
    Quiesced,
    ShutDown,
}

pub(super) struct Scheduler {
    pub(super) clock: Clock,
    pub(super) on_error: Handler<CallbackError>,
    stop: StopToken,
    state: Mutex<State>,
    queue_changed: Condvar,
    callback_ended: Condvar,
    /// When a callback last failed, and how. The error itself may own a client, so it is not kept.
    latest_failure: Mutex<Option<(Instant, Cause)>>,
}

/// - `service` only moves forward, and the queue is empty unless it is `Running`.
/// - At most one callback runs at a time, and its timer is not in the queue.
/// - On the wall clock, `has_thread` is true whenever a timer in the queue has a time.
struct State {
    service: ServiceState,
    queue: Queue,
    /// Set from a callback's start until its error is handled and, if spent, it is dropped.
    running: Option<RunningCallback>,
    has_thread: bool,
}

struct RunningCallback {
    timer: Arc<Registration>,
    thread: ThreadId,
    os_thread: Option<OsThread>,
}

impl Scheduler {
    pub(super) fn new(clock: Clock) -> Arc<Self> {
        let state = State {
            service: ServiceState::Running,
            queue: Queue::default(),
            running: None,
            has_thread: false,
        };
        Arc::new(Self {
            clock,
            on_error: Handler::unset(),
            stop: StopToken::new(),
            state: Mutex::new(state),
            queue_changed: Condvar::new(),
            callback_ended: Condvar::new(),
            latest_failure: Mutex::new(None),
        })
    }

    pub(super) fn service_state(&self) -> ServiceState {
        self.state.lock().service
    }

    /// `at` is `None` for a time that no clock can reach.
    pub(super) fn register(
        self: &Arc<Self>,
        at: Option<SystemTime>,
        callback: Callback,
    ) -> Result<(Number, Arc<Registration>), TimerError> {
        // Declared before the lock is taken, so that a refused callback is dropped outside it.
        let registration = Registration::new(callback);
        let mut state = self.state.lock();
        let number = state.queue.take_number();
        match state.service {
            ServiceState::ShutDown => return Err(TimerError::ShutDown),
            ServiceState::Quiesced => {
                drop(state);
                self.discard(registration.cancel());
            }
            ServiceState::Running => {
                self.ensure_thread(&mut state)?;
                if state.queue.insert(number, at, Arc::clone(&registration)) {
                    self.queue_changed.notify_one();
                }
            }
        }
        Ok((number, registration))
    }

    pub(super) fn cancel(&self, number: Number, timer: &Registration) -> bool {
        let mut state = self.state.lock();
        let cancellation = timer.cancel();
        state.queue.remove(number);
        drop(state);
        let cancelled = !matches!(cancellation, Cancellation::TooLate);
        self.discard(cancellation);
        cancelled
    }

    /// Moves forward to `next`, if not there or beyond, and cancels every timer.
    pub(super) fn advance_to(&self, next: ServiceState) {
        let mut state = self.state.lock();
        state.service = state.service.max(next);
        if let Some(running) = &state.running {
            running.timer.cancel();
        }
        let cleared: Vec<_> = mem::take(&mut state.queue)
            .into_timers()
            .map(|timer| timer.cancel())
            .collect();
        drop(state);
        self.queue_changed.notify_one();
        if next == ServiceState::ShutDown {
            self.stop.stop();
        }
        cleared
            .into_iter()
            .for_each(|cancellation| self.discard(cancellation));
    }

    pub(super) fn await_callback(&self, timeout: Duration) -> bool {
        let deadline = deadline_after(timeout);
        let mut state = self.state.lock();
        while let Some(running) = &state.running {
            if running.thread == thread::current().id() || now() >= deadline {
                return false;
            }
            state = self.callback_ended.wait_until(state, deadline);
        }
        true
    }

    pub(super) fn take_failure_since(&self, start: Instant) -> Option<Cause> {
        let (time, cause) = self.latest_failure.lock().take()?;
        (time >= start).then_some(cause)
    }

    /// The thread on which a callback is running.
    pub(super) fn callback_thread(&self) -> Option<OsThread> {
        self.state.lock().running.as_ref()?.os_thread
    }

    pub(super) fn first_due(&self) -> Option<SystemTime> {
        let now = self.clock.now();
        let (at, _) = self.state.lock().queue.first()?;
        (at <= now).then_some(at)
    }

    /// Runs the first timer if it is due. Only one thread calls this at a time: the service's own,
    /// or the one that is advancing the manual clock.
    pub(super) fn fire_next(&self) {
        let now = self.clock.now();
        let mut state = self.state.lock();
        let Some((at, number, timer)) = state.queue.pop_due(now) else {
            return;
        };
        let callback = timer.begin_tick();
        state.running = Some(RunningCallback {
            timer: Arc::clone(&timer),
            thread: thread::current().id(),
            os_thread: OsThread::current(),
        });
        drop(state);

        let tick = Tick {
            time: at,
            stop: self.stop.clone(),
        };
        let mut state = match callback {
            Callback::Once(call) => {
                self.run(|| call(tick));
                let state = self.state.lock();
                timer.mark_fired();
                state
            }
            Callback::Repeating(period, mut call) => {
                self.run(|| call(tick));
                let callback = Callback::Repeating(period, call);
                let mut state = self.state.lock();
                if timer.is_cancelled() {
                    drop(state);
                    self.discard(Cancellation::Withdrawn(callback));
                    state = self.state.lock();
                } else {
                    timer.rearm(callback);
                    state.queue.insert(number, at.checked_add(period), timer);
                }
                state
            }
        };
        state.running = None;
        drop(state);
        self.callback_ended.notify_all();
    }

    fn discard(&self, cancellation: Cancellation) {
        if let Cancellation::Withdrawn(callback) = cancellation {
            self.run(|| {
                drop(callback);
                Outcome::done()
            });
        }
    }

    /// Runs user code, and passes its error or panic to the handler.
    fn run(&self, code: impl FnOnce() -> Outcome) {
        let outcome = catch_unwind(AssertUnwindSafe(code)).unwrap_or_else(Outcome::panic);
        // The subscriber and the error's `Drop` are user code too.
        contain(|| {
            if let Some(error) = CallbackError::of(outcome) {
                let cause = Cause::new(error.status(), error.to_string());
                *self.latest_failure.lock() = Some((now(), cause));
                if !self.on_error.call(&error) {
                    tracing::warn!(target: "teardown_core", "{error}");
                }
            }
        });
    }

    fn ensure_thread(self: &Arc<Self>, state: &mut State) -> Result<(), TimerError> {
        if !state.has_thread && matches!(self.clock, Clock::Wall(_)) {
            let scheduler = Arc::clone(self);
            spawn("teardown-timer".to_owned(), move || {
                while scheduler.sleep_until_due() {
                    scheduler.fire_next();
                }
            })
            .map_err(|_| TimerError::NoThread)?;
            state.has_thread = true;
        }
        Ok(())
    }

    /// Returns `false` when the thread should end.
    fn sleep_until_due(&self) -> bool {
        let mut state = self.state.lock();
        let mut idle_until = None;
        loop {
            let wake_at = if let Some((at, _)) = state.queue.first() {
                idle_until = None;
                match at.duration_since(self.clock.now()) {
                    Ok(left) if !left.is_zero() => deadline_after(left.min(LONGEST_SLEEP)),
                    _ => return true,
                }
            } else {
                let until = *idle_until.get_or_insert_with(|| deadline_after(LONGEST_SLEEP));
                if state.service != ServiceState::Running || now() >= until {
                    state.has_thread = false;
                    return false;
                }
                until
            };
            state = self.queue_changed.wait_until(state, wake_at);
        }
    }
}
