//! Timers that stop firing before the things they use are closed.
//!
//! See [`TimerService`].

mod clock;
mod error;
mod handle;
mod manual_clock;
mod queue;
mod registration;
mod scheduler;
mod tick;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use self::clock::Clock;
pub use self::error::{CallbackError, TimerError};
pub use self::handle::Timer;
pub use self::manual_clock::ManualClock;
use self::registration::Callback;
use self::scheduler::{Scheduler, ServiceState};
pub use self::tick::Tick;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::foundation::thread_state::describe_threads;
use crate::report::StuckAt;
use crate::step::outcome::Outcome;
use crate::step::value::StepValue;

/// Runs callbacks at set times, and stops them before what they use is closed.
///
/// Callbacks run one at a time, by time and then by order of registration, and never before
/// [`now`](Self::now) has reached their time. They may register and cancel timers.
///
/// [`quiesce`](Self::quiesce) stops the firing, and [`shutdown`](Self::shutdown) also refuses new
/// timers. Neither can be undone. Clones are handles to the same service, and dropping the last one
/// shuts it down, since nothing else could then stop its timers.
///
/// | state | pending timers | a new timer | [`Tick::stop_token`] |
/// |---|---|---|---|
/// | running | fire | is accepted | |
/// | quiesced | are cancelled | is accepted, already cancelled | |
/// | shut down | are cancelled | [`TimerError::ShutDown`] | is signalled |
///
/// # Teardown
///
/// Quiesces, waits for a running callback, and shuts down as the release. So a callback gets the
/// budget to finish its work before its stop token is signalled. To signal it at once, write
/// `await_termination = timers.shutdown_and_await_pending(remaining)`.
///
/// A callback's error or panic fails the entry if it comes after the teardown has started. Pending
/// timers never fire, so for a flush that must also run at the stop, use `worker::Task::every`.
///
/// # Examples
///
/// ```
/// use std::sync::mpsc;
/// use std::time::Duration;
/// use teardown_core::BoundedTeardown;
/// use teardown_core::timer::TimerService;
///
/// let timers = TimerService::new();
/// let (beats, heard) = mpsc::channel();
/// let period = Duration::from_millis(5);
/// timers.schedule_at_fixed_rate(period, period, move |tick| beats.send(tick.time()))?;
///
/// let (first, second) = (heard.recv()?, heard.recv()?);
/// assert_eq!(second, first + period);
/// assert!(timers.start_teardown().close().is_clean());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct TimerService {
    owner: Arc<Owner>,
}

/// Shared by the handles and not by the thread, so it is dropped with the last handle.
struct Owner(Arc<Scheduler>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.advance_to(ServiceState::ShutDown);
    }
}

impl TimerService {
    /// Creates a service on the system's wall clock.
    ///
    /// Callbacks run on a thread of its own, which exists only while there are timers. If the clock
    /// is set back, timers wait until it reaches their time again. If it is set forward, those that
    /// became due fire within a second.
    #[must_use]
    pub fn new() -> Self {
        Self::on(Clock::Wall(SystemTime::now))
    }

    /// Creates a service with no thread, whose callbacks run inside [`ManualClock::advance`].
    #[must_use]
    pub fn with_clock(clock: ManualClock) -> Self {
        let service = Self::on(clock.as_clock());
        clock.drive(service.scheduler());
        service
    }

    fn on(clock: Clock) -> Self {
        Self {
            owner: Arc::new(Owner(Scheduler::new(clock))),
        }
    }

    /// Sets what is done with a callback's error or panic, for all clones. The default logs it.
    ///
    /// The handler runs on the callback's thread before the next callback. Its own panic is caught.
    #[must_use]
    pub fn on_error(self, handler: impl Fn(&CallbackError) + Send + Sync + 'static) -> Self {
        self.scheduler().on_error.set(handler);
        self
    }

    /// The time on this service's clock, in every state.
    #[must_use]
    pub fn now(&self) -> SystemTime {
        self.scheduler().clock.now()
    }

    /// Calls `callback` once, at `at` or later.
    ///
    /// A time in the past is due at once, but the callback never runs inside this call.
    ///
    /// # Errors
    ///
    /// [`TimerError::ShutDown`] or [`TimerError::NoThread`].
    pub fn register_timer<V: StepValue>(
        &self,
        at: SystemTime,
        callback: impl FnOnce(Tick) -> V + Send + 'static,
    ) -> Result<Timer, TimerError> {
        let callback = Callback::Once(Box::new(move |tick| callback(tick).into_outcome()));
        self.register(Some(at), callback)
    }

    /// Calls `callback` after `initial_delay`, and then every `period`.
    ///
    /// The times are fixed at the start, so they do not drift. Ticks that were missed are made up,
    /// each with its own [`Tick::time`]. An error or a panic does not end the repetition. A tick
    /// later than the clock can read, as after `Duration::MAX`, stays pending for ever.
    ///
    /// # Errors
    ///
    /// [`TimerError::ZeroPeriod`], [`TimerError::ShutDown`] or [`TimerError::NoThread`].
    pub fn schedule_at_fixed_rate<V: StepValue>(
        &self,
        initial_delay: Duration,
        period: Duration,
        mut callback: impl FnMut(Tick) -> V + Send + 'static,
    ) -> Result<Timer, TimerError> {
        let now = self.now();
        // Windows counts in steps of 100 ns, so a shorter period is zero there.
        if now.checked_add(period) == Some(now) {
            return Err(TimerError::ZeroPeriod);
        }
        let call = Box::new(move |tick| callback(tick).into_outcome());
        self.register(
            now.checked_add(initial_delay),
            Callback::Repeating(period, call),
        )
    }

    /// Cancels every timer, and those registered later. It does not wait for a running callback.
    ///
    /// Registering still succeeds, so code that re-arms a timer need not know about the shutdown.
    pub fn quiesce(&self) {
        self.scheduler().advance_to(ServiceState::Quiesced);
    }

    /// Waits until no callback is running, and says whether that came within `timeout`.
    ///
    /// After [`quiesce`](Self::quiesce), `true` means that none will ever run again. From inside a
    /// callback it returns `false` at once.
    #[must_use = "`false` means that a callback is still running"]
    pub fn await_pending_after_quiesce(&self, timeout: Duration) -> bool {
        self.scheduler().await_callback(timeout)
    }

    /// Cancels every timer, refuses new ones and signals the ticks' stop token. It does not wait.
    pub fn shutdown(&self) {
        self.scheduler().advance_to(ServiceState::ShutDown);
    }

    /// Shuts down, then waits as [`await_pending_after_quiesce`](Self::await_pending_after_quiesce)
    /// does.
    #[must_use = "`false` means that a callback is still running"]
    pub fn shutdown_and_await_pending(&self, timeout: Duration) -> bool {
        self.shutdown();
        self.scheduler().await_callback(timeout)
    }

    /// Whether the service was shut down. A callback may still be running.
    #[must_use]
    pub fn is_terminated(&self) -> bool {
        self.scheduler().service_state() == ServiceState::ShutDown
    }

    fn register(&self, at: Option<SystemTime>, callback: Callback) -> Result<Timer, TimerError> {
        let (number, registration) = self.scheduler().register(at, callback)?;
        Ok(Timer {
            registration,
            number,
            scheduler: Arc::downgrade(self.scheduler()),
        })
    }

    fn scheduler(&self) -> &Arc<Scheduler> {
        &self.owner.0
    }
}

impl BoundedTeardown for TimerService {
    fn into_plan(self) -> Plan {
        let (quiescing, waiting) = (self.clone(), self.clone());
        BoundedShutdown::named("TimerService")
            .shutdown(move || quiescing.quiesce())
            .await_with(Body::sync(move |context| {
                let scheduler = Arc::downgrade(waiting.scheduler());
                context.inspect_with(move || Some(describe_callback(&*scheduler.upgrade()?)));
                let remaining = context.remaining();
                context.run(|| {
                    Ok(Outcome::answer(
                        waiting.await_pending_after_quiesce(remaining),
                    ))
                });
                let started = context.teardown_started();
                if let Some(cause) = waiting.scheduler().take_failure_since(started) {
                    context.fail(cause);
                }
            }))
            .release(move || self.shutdown())
            .into_plan()
    }
}

fn describe_callback(scheduler: &Scheduler) -> StuckAt {
    let thread = scheduler.callback_thread();
    StuckAt::described(match describe_threads(thread.as_slice()).pop().flatten() {
        Some(activity) => format!("waiting for a callback, which is {activity}"),
        None => "waiting for a callback".to_owned(),
    })
}

impl Default for TimerService {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for TimerService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TimerService")
            .field("state", &self.scheduler().service_state())
            .finish()
    }
}

#[cfg(all(test, not(teardown_model)))]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::sync::mpsc::{self, RecvTimeoutError};

    use super::*;

    #[test]
    fn a_timer_follows_the_wall_clock_through_jumps() {
        static SET_BACK: AtomicBool = AtomicBool::new(false);
        const HOUR: Duration = Duration::from_secs(3600);
        let timers = TimerService::on(Clock::Wall(|| {
            SystemTime::now()
                - if SET_BACK.load(SeqCst) {
                    HOUR
                } else {
                    Duration::ZERO
                }
        }));

        // The first callback sets the clock back, when the second is already due.
        let (fired, heard) = mpsc::channel();
        let (proceed, held) = mpsc::channel();
        let at = timers.now();
        let set_back = move |_| held.recv().map(|()| SET_BACK.store(true, SeqCst));
        timers.register_timer(at, set_back).unwrap();
        timers
            .register_timer(at, move |tick| fired.send(tick.time()))
            .unwrap();
        proceed.send(()).unwrap();
        assert_eq!(
            heard.recv_timeout(Duration::from_millis(700)),
            Err(RecvTimeoutError::Timeout)
        );

        SET_BACK.store(false, SeqCst);
        assert_eq!(heard.recv_timeout(Duration::from_secs(30)), Ok(at));
    }
}
