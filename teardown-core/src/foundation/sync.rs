//! Every lock, thread and reading of the clock goes through here, so that the model checker can
//! swap them.

#[cfg(all(test, teardown_model))]
pub(crate) use crate::checks::model::sync::*;
#[cfg(not(all(test, teardown_model)))]
pub(crate) use real::*;

impl Condvar {
    /// Waits for a notification, and with a deadline no longer than that.
    pub(crate) fn wait_until_or_notified<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        deadline: Option<std::time::Instant>,
    ) -> MutexGuard<'a, T> {
        match deadline {
            Some(deadline) => self.wait_until(guard, deadline),
            None => self.wait(guard),
        }
    }
}

#[cfg(not(all(test, teardown_model)))]
mod real {
    use std::sync::{PoisonError, TryLockError};
    use std::time::{Duration, Instant};
    use std::{io, thread};

    pub(crate) use std::sync::{MutexGuard, atomic};
    pub(crate) use std::thread::{sleep, yield_now};
    pub(crate) use std::thread_local;

    /// Ignores poison: no client code runs under our locks, and a teardown must go on regardless.
    #[derive(Debug, Default)]
    pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub(crate) const fn new(value: T) -> Self {
            Self(std::sync::Mutex::new(value))
        }

        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap_or_else(PoisonError::into_inner)
        }

        pub(crate) fn is_held(&self) -> bool {
            matches!(self.0.try_lock(), Err(TryLockError::WouldBlock))
        }

        pub(crate) fn get_mut(&mut self) -> &mut T {
            self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
        }

        pub(crate) fn into_inner(self) -> T {
            self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
        }
    }

    #[derive(Debug, Default)]
    pub(crate) struct Condvar(std::sync::Condvar);

    impl Condvar {
        pub(crate) const fn new() -> Self {
            Self(std::sync::Condvar::new())
        }

        pub(crate) fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
            self.0.wait(guard).unwrap_or_else(PoisonError::into_inner)
        }

        /// May return early, like any wait on a condition variable.
        pub(crate) fn wait_until<'a, T>(
            &self,
            guard: MutexGuard<'a, T>,
            deadline: Instant,
        ) -> MutexGuard<'a, T> {
            // Platforms disagree on how long a wait may be.
            const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
            let timeout = deadline.saturating_duration_since(now()).min(LONGEST);
            let waited = self.0.wait_timeout(guard, timeout);
            waited.unwrap_or_else(PoisonError::into_inner).0
        }

        pub(crate) fn notify_one(&self) {
            self.0.notify_one();
        }

        pub(crate) fn notify_all(&self) {
            self.0.notify_all();
        }
    }

    #[inline]
    pub(crate) fn now() -> Instant {
        Instant::now()
    }

    /// Starts a detached thread.
    pub(crate) fn spawn(name: String, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
        thread::Builder::new().name(name).spawn(body).map(drop)
    }

    pub(crate) fn spawn_with_stack(
        name: String,
        bytes: usize,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let builder = thread::Builder::new().name(name).stack_size(bytes);
        builder.spawn(body).map(drop)
    }
}
