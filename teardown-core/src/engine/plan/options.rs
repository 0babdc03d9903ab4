use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::api::Interrupter;
use crate::foundation::time::{MILLISECOND, Nanos, SECOND, nanos};
use crate::report::Counter;

pub(crate) const DEFAULT_TIMEOUT: Nanos = 25 * SECOND;
pub(crate) const DEFAULT_RELEASE_GRACE: Nanos = 100 * MILLISECOND;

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

    #[cfg(all(feature = "signal", unix))]
    pub(crate) fn on_start(mut self, hook: Arc<dyn Fn(Interrupter) + Send + Sync>) -> Self {
        self.on_start = Some(StartHook(hook));
        self
    }

    /// These options, with `fallback` filling in what they leave unset.
    pub(crate) fn or(self, fallback: Self) -> Self {
        Self {
            timeout: self.timeout.or(fallback.timeout),
            release_grace: self.release_grace.or(fallback.release_grace),
            reserve: self.reserve.or(fallback.reserve),
            counter: self.counter.or(fallback.counter),
            #[cfg(feature = "tokio")]
            runtime: self.runtime.or(fallback.runtime),
            on_start: self.on_start.or(fallback.on_start),
        }
    }
}

#[derive(Clone)]
pub(crate) struct StartHook(pub(crate) Arc<dyn Fn(Interrupter) + Send + Sync>);

impl fmt::Debug for StartHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StartHook")
    }
}
