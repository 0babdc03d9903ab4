//! The settings of a teardown.

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::engine::control::Control;
use crate::foundation::time::{Nanos, nanos};
use crate::report::{Counter, Event};

/// What becomes of an async step that is still pending at its give-up.
///
/// A step that blocks its thread cannot be stopped, whichever is chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OnGiveUp {
    /// It runs on, and keeps its client, locks and sockets for as long as it does.
    Leave,
    /// It is dropped on a worker, and then its client is. Fields that come after it wait for that as
    /// they do for a release. The entry is still `Abandoned`, the release still runs once, and a
    /// step that had not begun is polled once first. An async release is dropped at the end of its
    /// grace.
    #[default]
    Cancel,
}

/// Settings chosen at run time. Each one that is set overrides the outermost value's own.
///
/// Durations saturate at `i64::MAX` nanoseconds, about 292 years, so `Duration::MAX` is valid
/// everywhere.
///
/// ```
/// use std::time::Duration;
/// use teardown_core::{BoundedShutdown, BoundedTeardown, Options};
///
/// let client = BoundedShutdown::new("client").shutdown(|| println!("flushed"));
/// let options = Options::new().timeout(Duration::from_secs(5));
/// assert!(client.start_teardown_with(options).close().is_clean());
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Options {
    pub(crate) timeout: Option<Nanos>,
    pub(crate) release_grace: Option<Nanos>,
    pub(crate) reserve: Option<Nanos>,
    pub(crate) counter: Option<Counter>,
    #[cfg(feature = "tokio")]
    pub(crate) runtime: Option<tokio::runtime::Handle>,
    pub(crate) name: Option<String>,
    pub(crate) on_give_up: Option<OnGiveUp>,
    pub(crate) listeners: Vec<Listener>,
    pub(crate) progress_every: Option<Nanos>,
    pub(crate) follows_tokio_clock: bool,
    /// Whether a signal asked for the shutdown. Child processes may have been sent it too.
    pub(crate) stopped_by_signal: bool,
    /// Whether every `delay` is left out.
    pub(crate) skips_delays: bool,
    /// Whether the teardown is interrupted before its first step, so that all steps get the grace.
    pub(crate) starts_interrupted: bool,
    /// Where `timeout` came from, to follow "from" in the report.
    pub(crate) timeout_source: Option<&'static str>,
    pub(crate) on_start: Option<StartHook>,
}

impl Options {
    /// Options that override nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The whole budget; 25 s where nothing sets it. Zero gives up at once, and still starts every
    /// step and runs every release.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(nanos(timeout));
        self
    }

    /// How long past a give-up releases, drops and warnings are waited for; 100 ms where nothing
    /// sets it.
    pub fn release_grace(mut self, grace: Duration) -> Self {
        self.release_grace = Some(nanos(grace));
        self
    }

    /// The time kept back for each later level of `after`; a tenth of the budget where nothing
    /// sets it. It is cut so that all the reserves fit in half the budget.
    pub fn reserve(mut self, reserve: Duration) -> Self {
        self.reserve = Some(nanos(reserve));
        self
    }

    /// The [`Counter`] for entries that have none nearer to them.
    pub fn counter(mut self, counter: impl Into<Counter>) -> Self {
        self.counter = Some(counter.into());
        self
    }

    /// The tokio runtime entered around steps and drops; the caller's where nothing sets it.
    #[cfg(feature = "tokio")]
    pub fn runtime(mut self, runtime: tokio::runtime::Handle) -> Self {
        self.runtime = Some(runtime);
        self
    }

    /// The name in the report and in logs; the value's own where nothing sets it.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// What becomes of pending async steps at their give-up, where nothing nearer to them says.
    pub fn on_give_up(mut self, choice: OnGiveUp) -> Self {
        self.on_give_up = Some(choice);
        self
    }

    /// Adds a listener, which is told each [`Event`] in order. This is the hook for metrics.
    ///
    /// It is called on a worker, and has had the last event before `close` returns. One that blocks
    /// or panics holds up no step, and `close` by at most a second an event, within its bound. It
    /// has no effect in the options of a [`Guard`](crate::Guard) or a
    /// [`SharedTeardown`](crate::SharedTeardown) that is nested in another value.
    ///
    /// ```
    /// use teardown_core::progress::Event;
    /// use teardown_core::{BoundedShutdown, BoundedTeardown, Options};
    ///
    /// let options = Options::new().on_event(|event| {
    ///     if let Event::EntryEnded(entry) = event {
    ///         println!("{}: {} in {:?}", entry.path(), entry.status(), entry.elapsed());
    ///     }
    /// });
    /// let client = BoundedShutdown::new("client").shutdown(|| ());
    /// assert!(client.start_teardown_with(options).close().is_clean());
    /// ```
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listeners.push(Listener(Arc::new(listener)));
        self
    }

    /// How often the log and the listeners are told what the teardown is still waiting for, the
    /// first time too. Where nothing sets it, that is after 1 s and then every 5 s. The shortest
    /// interval is 1 ms, and `Duration::MAX` turns it off.
    pub fn progress_every(mut self, interval: Duration) -> Self {
        self.progress_every = Some(nanos(interval));
        self
    }

    /// Makes the teardown follow its tokio runtime's clock, for tests that pause it.
    ///
    /// Deadlines and the report's times are then in the runtime's time, which does not jump while a
    /// step is at work on a thread. So a blocking step that is stuck, or that waits for a tokio
    /// timer, stops that clock, and is given up in real time. A teardown that a step or a task starts
    /// meanwhile follows the same clock. Without a runtime the report has a failed entry that says so.
    ///
    /// ```
    /// use std::time::Duration;
    /// use teardown_core::{BoundedShutdown, BoundedTeardown, Options};
    ///
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let drain = async { tokio::time::sleep(Duration::from_secs(3600)).await };
    /// let client = BoundedShutdown::new("client").shutdown_async(drain);
    /// let report = client.start_teardown_with(Options::new().tokio_clock()).await;
    /// assert_eq!(report.elapsed(), Duration::from_secs(25));
    /// # }
    /// ```
    #[cfg(all(feature = "testing", feature = "tokio"))]
    pub fn tokio_clock(mut self) -> Self {
        self.follows_tokio_clock = true;
        self
    }

    /// Only the timeout and the release grace.
    pub(crate) fn budget(&self) -> Self {
        Self {
            timeout: self.timeout,
            release_grace: self.release_grace,
            ..Self::new()
        }
    }

    /// A copy for the outermost plan, which takes the listeners and hooks along.
    pub(crate) fn split_off_outer(&mut self) -> Self {
        let (listeners, on_start) = (std::mem::take(&mut self.listeners), self.on_start.take());
        Self {
            listeners,
            on_start,
            ..self.clone()
        }
    }

    /// These options, with `fallback` filling in what they leave unset. Both keep their listeners.
    pub(crate) fn or(mut self, fallback: Self) -> Self {
        self.listeners.extend(fallback.listeners);
        Self {
            timeout: self.timeout.or(fallback.timeout),
            release_grace: self.release_grace.or(fallback.release_grace),
            reserve: self.reserve.or(fallback.reserve),
            counter: self.counter.or(fallback.counter),
            #[cfg(feature = "tokio")]
            runtime: self.runtime.or(fallback.runtime),
            name: self.name.or(fallback.name),
            on_give_up: self.on_give_up.or(fallback.on_give_up),
            listeners: self.listeners,
            progress_every: self.progress_every.or(fallback.progress_every),
            follows_tokio_clock: self.follows_tokio_clock || fallback.follows_tokio_clock,
            stopped_by_signal: self.stopped_by_signal || fallback.stopped_by_signal,
            skips_delays: self.skips_delays || fallback.skips_delays,
            starts_interrupted: self.starts_interrupted || fallback.starts_interrupted,
            timeout_source: self
                .timeout_source
                .or(fallback.timeout_source.filter(|_| self.timeout.is_none())),
            on_start: self.on_start.or(fallback.on_start),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Listener(pub(crate) Arc<dyn Fn(&Event) + Send + Sync>);

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}

/// Called on the caller, once the teardown has started.
#[derive(Clone)]
pub(crate) struct StartHook(pub(crate) Arc<dyn Fn(Weak<dyn Control>) + Send + Sync>);

impl fmt::Debug for StartHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StartHook")
    }
}
