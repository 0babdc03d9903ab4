//! The token that asks a thread or a task to stop.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::context::StepContext;
use crate::engine::plan::body::Body;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;
use crate::foundation::sync::atomic::{AtomicBool, Ordering};
use crate::foundation::time::deadline_after;
use crate::pool::timeout_at;
use crate::step::outcome::Outcome;

/// Tells work that it should end. Once signalled it stays so.
///
/// A [`Worker`](super::Worker) is given one, and so are a `Task`, the tasks of a `Tasks` and each
/// timer [`Tick`](crate::timer::Tick). Clones watch the same signal.
///
/// # Examples
///
/// ```
/// use std::time::Duration;
/// use teardown_core::BoundedTeardown;
/// use teardown_core::worker::{Stopped, Worker};
///
/// let worker = Worker::spawn("poller", |stop| stop.sleep(Duration::MAX))?;
/// let stop = worker.stop_token();
/// assert!(!stop.is_stopped());
///
/// assert!(worker.start_teardown().close().is_clean());
/// assert_eq!(stop.check(), Err(Stopped));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct StopToken {
    signal: Arc<Signal>,
}

struct Signal {
    stopped: AtomicBool,
    /// Tells the time until the give-up. `None` once stopped means that no time is left.
    countdown: Mutex<Option<Countdown>>,
    changed: Notifier,
    /// Takes the place of `changed` for futures. It needs no allocation for a waiter.
    #[cfg(feature = "tokio")]
    changed_async: tokio::sync::Notify,
    #[cfg(feature = "tokio")]
    has_warned_of_blocking: AtomicBool,
}

type Countdown = Arc<dyn Fn() -> Duration + Send + Sync>;

impl StopToken {
    pub(crate) fn new() -> Self {
        let signal = Signal {
            stopped: AtomicBool::new(false),
            countdown: Mutex::new(None),
            changed: Notifier::new(),
            #[cfg(feature = "tokio")]
            changed_async: tokio::sync::Notify::new(),
            #[cfg(feature = "tokio")]
            has_warned_of_blocking: AtomicBool::new(false),
        };
        Self {
            signal: Arc::new(signal),
        }
    }

    /// Signals the token, with the time that this step's client has left as `remaining`.
    pub(crate) fn stop_from(&self, context: &StepContext) {
        self.signal_with(Some(Arc::new(context.countdown())));
    }

    /// A shutdown step that only calls [`stop_from`](Self::stop_from).
    pub(crate) fn stopping_step(&self) -> Body {
        let token = self.clone();
        Body::sync(move |context| token.stop_from(context))
    }

    /// Signals the token with no time left, as at a give-up.
    pub(crate) fn stop(&self) {
        self.signal_with(None);
    }

    fn signal_with(&self, countdown: Option<Countdown>) {
        *self.signal.countdown.lock() = countdown;
        // Release, so work that sees the signal sees what was done before it.
        self.signal.stopped.store(true, Ordering::Release);
        self.signal.changed.notify();
        #[cfg(feature = "tokio")]
        crate::foundation::unwind::contain(|| self.signal.changed_async.notify_waiters());
    }

    /// Whether the token was signalled. It is one atomic load, so it can go in an inner loop.
    #[inline]
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        // Acquire pairs with `stop`.
        self.signal.stopped.load(Ordering::Acquire)
    }

    /// [`is_stopped`](Self::is_stopped) in a form for `?`.
    ///
    /// # Errors
    ///
    /// [`Stopped`] once the token is signalled.
    #[inline]
    pub fn check(&self) -> Result<(), Stopped> {
        if self.is_stopped() {
            Err(Stopped)
        } else {
            Ok(())
        }
    }

    /// Once the token is signalled, the time until this work is given up, less a margin in which to
    /// end. `None` before that.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn send() -> std::io::Result<()> { Ok(()) }
    /// # fn retry(stop: teardown_core::worker::StopToken) -> std::io::Result<()> {
    /// let pause = Duration::from_millis(200);
    /// while let Err(error) = send() {
    ///     if stop.remaining().is_some_and(|left| left < pause) {
    ///         return Err(error);
    ///     }
    ///     std::thread::sleep(pause);
    /// }
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn remaining(&self) -> Option<Duration> {
        self.is_stopped().then(|| {
            let countdown = self.signal.countdown.lock().clone();
            countdown.map_or(Duration::ZERO, |time_left| time_left())
        })
    }

    /// Blocks for `duration` of real time. `Duration::MAX` waits for the signal.
    ///
    /// Async code needs [`sleep_async`](Self::sleep_async). Inside a tokio task, this logs a warning.
    ///
    /// # Errors
    ///
    /// [`Stopped`] as soon as the token is signalled, and at once if it already was.
    pub fn sleep(&self, duration: Duration) -> Result<(), Stopped> {
        #[cfg(feature = "tokio")]
        self.warn_if_in_task();
        let deadline = deadline_after(duration);
        self.signal
            .changed
            .wait_until(deadline, || self.check().err())
            .map_or(Ok(()), Err)
    }

    /// Waits for `duration`, on tokio's clock inside a runtime and in real time on any other
    /// executor. It is cancel safe.
    ///
    /// # Errors
    ///
    /// [`Stopped`] as soon as the token is signalled, and at once if it already was.
    pub async fn sleep_async(&self, duration: Duration) -> Result<(), Stopped> {
        #[cfg(feature = "tokio")]
        if tokio::runtime::Handle::try_current().is_ok() {
            _ = tokio::time::timeout(duration, self.wait()).await;
            return self.check();
        }
        // Boxed, so that this rare case does not add to the size of every task.
        Box::pin(timeout_at(deadline_after(duration), self.wait())).await;
        self.check()
    }

    /// Resolves once the token is signalled, on any executor.
    ///
    /// The future borrows nothing, so it can be handed to a server as its shutdown signal. It is
    /// cancel safe.
    pub fn stopped(&self) -> impl Future<Output = ()> + Send + Sync + 'static + use<> {
        let token = self.clone();
        async move { token.wait().await }
    }

    #[cfg(feature = "tokio")]
    async fn wait(&self) {
        // It hears `notify_waiters` from the moment that it is made, so it comes before the check.
        let changed = self.signal.changed_async.notified();
        if !self.is_stopped() {
            changed.await;
        }
    }

    #[cfg(not(feature = "tokio"))]
    async fn wait(&self) {
        let stopped = || self.is_stopped().then_some(());
        self.signal.changed.wait_async(stopped).await;
    }

    #[cfg(feature = "tokio")]
    fn warn_if_in_task(&self) {
        // Relaxed: the flag guards no other data.
        let has_warned = &self.signal.has_warned_of_blocking;
        if is_in_async_task() && !has_warned.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                target: "teardown_core",
                "`StopToken::sleep` blocks a thread of the tokio runtime, which can freeze every \
                 other task; in async code, write `stop.sleep_async(duration).await`"
            );
        }
    }
}

/// Whether this thread is polling a tokio task.
///
/// `spawn_blocking` and `block_in_place` have a task id too, and may block. What tells them apart is
/// that tokio gives them no cooperative budget, which is a `u8`, to use up.
#[cfg(feature = "tokio")]
fn is_in_async_task() -> bool {
    use std::task::{Context, Waker};

    let is_out_of_budget = |_| {
        let consume = std::pin::pin!(tokio::task::coop::consume_budget());
        (consume.poll(&mut Context::from_waker(Waker::noop()))).is_pending()
    };
    tokio::task::try_id().is_some() && (0..=u8::MAX).any(is_out_of_budget)
}

impl fmt::Debug for StopToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StopToken")
            .field("stopped", &self.is_stopped())
            .finish()
    }
}

/// Work ended early because its [`StopToken`] was signalled.
///
/// From a worker, a task or a timer callback this is a clean end, also when it is boxed, wrapped by anyhow
/// or eyre, or the source of another error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stopped;

impl Stopped {
    /// The outcome, or a clean one in place of an error that a stop caused.
    pub(crate) fn read_as_done(outcome: Outcome) -> Outcome {
        if outcome.is_caused_by::<Signalled>() {
            Outcome::done()
        } else {
            outcome
        }
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the work was stopped")
    }
}

// By hand, since thiserror takes a source only from a field.
impl Error for Stopped {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&Signalled)
    }
}

/// What `Stopped` is recognised by. anyhow, `io::Error` and transparent variants hide the type of
/// the error they wrap, but pass on its source.
#[derive(Debug, thiserror::Error)]
#[error("its stop token was signalled")]
struct Signalled;
