//! A teardown on drop.

#[cfg(all(feature = "lifecycle", feature = "tokio"))]
pub(crate) mod rollback;

use std::ops::{Deref, DerefMut};
#[cfg(all(feature = "lifecycle", feature = "tokio"))]
use std::sync::atomic::{AtomicU64, Ordering};

use super::bounded_teardown::BoundedTeardown;
use super::nest::nest;
use super::teardown::Teardown;
use crate::engine::plan::{Options, Plan};
use crate::order::Order;

/// Tears its value down when dropped, during a panic too, under a budget that starts then.
///
/// The drop logs what was not clean. For the report, start the guard's teardown yourself.
///
/// The drop waits, except where that would stall a tokio runtime: inside a task, or on a
/// current-thread runtime if there are async steps. There the teardown goes on in the background,
/// with a warning. The process's exit may cut it short, unless an installed `Lifecycle` ends the
/// process. Inside the `start` of `Lifecycle::main`, it closes when `start` next waits or ends.
///
/// ```
/// use std::sync::mpsc;
/// use teardown_core::{BoundedShutdown, Guard};
///
/// let (closed, was_closed) = mpsc::channel();
/// let start_up = || -> Result<(), &str> {
///     let _client = Guard::new(BoundedShutdown::new("client").shutdown(move || closed.send(())));
///     Err("the second client could not connect")
/// };
/// assert!(start_up().is_err());
/// assert!(was_closed.try_recv().is_ok());
/// ```
#[derive(Debug)]
#[must_use = "dropping a guard tears its value down at once"]
pub struct Guard<T: BoundedTeardown> {
    /// `None` only while the guard is being consumed.
    value: Option<T>,
    options: Options,
    /// Its place in the order of creation.
    #[cfg(all(feature = "lifecycle", feature = "tokio"))]
    number: u64,
}

#[cfg(all(feature = "lifecycle", feature = "tokio"))]
static CREATED: AtomicU64 = AtomicU64::new(0);

const HELD: &str = "a guard holds its value until it is consumed";

impl<T: BoundedTeardown> Guard<T> {
    /// Guards a value, which keeps its own settings.
    pub fn new(value: T) -> Self {
        Self::with_options(value, Options::new())
    }

    /// Guards a value, with its own settings overridden.
    pub fn with_options(value: T, options: Options) -> Self {
        Self {
            value: Some(value),
            options,
            // Relaxed: the counter guards no other data.
            #[cfg(all(feature = "lifecycle", feature = "tokio"))]
            number: CREATED.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// Disarms the guard and gives the value back, with no step run.
    pub fn into_inner(guard: Self) -> T {
        Self::into_parts(guard).0
    }

    fn into_parts(mut guard: Self) -> (T, Options) {
        let value = guard.value.take().expect(HELD);
        (value, std::mem::take(&mut guard.options))
    }
}

impl<T: BoundedTeardown + Default> Default for Guard<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: BoundedTeardown> Deref for Guard<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect(HELD)
    }
}

impl<T: BoundedTeardown> DerefMut for Guard<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect(HELD)
    }
}

impl<T: BoundedTeardown> BoundedTeardown for Guard<T> {
    fn into_plan(self) -> Plan {
        let (value, options) = Self::into_parts(self);
        value.into_plan().overridden(options)
    }

    fn start_teardown_with(self, overrides: Options) -> Teardown {
        let (value, options) = Self::into_parts(self);
        value.start_teardown_with(overrides.or(options))
    }

    fn teardown_order() -> Order {
        T::teardown_order()
    }

    fn __budget(&self) -> Options {
        let own = Options {
            timeout: self.options.timeout,
            release_grace: self.options.release_grace,
            ..Options::new()
        };
        own.or(T::__budget(self))
    }
}

impl<T: BoundedTeardown> Drop for Guard<T> {
    fn drop(&mut self) {
        let Some(value) = self.value.take() else {
            return;
        };
        let options = std::mem::take(&mut self.options);
        #[cfg(all(feature = "lifecycle", feature = "tokio"))]
        if rollback::is_collecting() {
            return rollback::add(self.number, nest(value).overridden(options));
        }
        let teardown = if std::thread::panicking() {
            // A second panic, from `into_plan`, would abort.
            nest(value).start_teardown_with(options)
        } else {
            value.start_teardown_with(options)
        };
        if teardown.run.waiting_would_stall() {
            teardown.run.warn_that_guard_did_not_wait();
        } else {
            teardown.run.wait_without_report();
        }
    }
}
