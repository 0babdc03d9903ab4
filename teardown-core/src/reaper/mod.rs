//! Bounds the clients that are open or still closing, and closes them off the hot path.
//!
//! See [`Reaper`].

mod error;
mod shared;
mod slot;
mod slots;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use self::error::AcquireError;
use self::shared::Shared;
pub use self::slot::Slot;
use self::slots::Slots;
use crate::api::nest::nest;
use crate::api::{BoundedShutdown, BoundedTeardown, Group, Teardown};
use crate::engine::plan::body::Body;
use crate::engine::plan::{Options, Plan};
use crate::foundation::handler::Handler;
use crate::foundation::time::deadline_after;
use crate::impls::count::waiting_for;
use crate::report::{Report, TeardownError};
use crate::step::outcome::Outcome;

/// A fixed number of slots, each held by one client from before it opens until it has closed.
///
/// Closing in the background keeps a slow close off the hot path, but without a bound the clients
/// that are still closing pile up. A reaper turns that into back-pressure: take a [`Slot`], open
/// the client, and give both to [`Slot::close_eventually`] when done.
///
/// Slots go out in the order they were asked for. Clones are handles to the same reaper.
///
/// # Teardown
///
/// Fails waiting and later acquires, then waits for the closes under way. It does not wait for
/// slots whose clients are still open.
///
/// # Examples
///
/// ```
/// use std::time::Duration;
/// use teardown_core::BoundedShutdown;
/// use teardown_core::reaper::Reaper;
///
/// let reaper = Reaper::new(2);
/// for batch in 0..10 {
///     let slot = reaper.acquire()?;
///     let producer = BoundedShutdown::new("producer").shutdown(|| println!("flushed"));
///     slot.close_eventually(format!("batch {batch}"), producer);
/// }
/// assert!(reaper.await_idle(Duration::from_secs(60)));
/// assert_eq!(reaper.available_slots(), 2);
/// # Ok::<(), teardown_core::reaper::AcquireError>(())
/// ```
#[derive(Clone)]
pub struct Reaper {
    shared: Arc<Shared>,
}

impl Reaper {
    /// Creates a reaper with `max` slots. It starts no thread.
    ///
    /// With zero, every acquire fails with [`AcquireError::ZeroCapacity`] instead of hanging.
    #[must_use]
    pub fn new(max: usize) -> Self {
        Self {
            shared: Arc::new(Shared {
                slots: Slots::new(max),
                on_fatal: Handler::unset(),
            }),
        }
    }

    /// Sets what is told of a panic or a fatal error in a [`Slot::close_eventually`], for all clones.
    ///
    /// The handler is called once for each, even after the give-up, and before the slot is free. It
    /// runs on the thread that closed the client. Its own panic is caught.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::sync::mpsc;
    /// use teardown_core::reaper::Reaper;
    /// use teardown_core::{BoundedShutdown, Fatal};
    ///
    /// let (alarm, heard) = mpsc::channel();
    /// let reaper = Reaper::new(1).on_fatal(move |error| _ = alarm.send(error.clone()));
    ///
    /// let store = BoundedShutdown::new("store").shutdown(|| Err::<(), _>(Fatal::new("torn write")));
    /// reaper.acquire()?.close_eventually("tenant 7", store);
    /// assert_eq!(heard.recv()?.path(), "tenant 7");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn on_fatal(self, handler: impl Fn(&TeardownError) + Send + Sync + 'static) -> Self {
        self.shared.on_fatal.set(handler);
        self
    }

    /// Blocks until it is this caller's turn for a slot.
    ///
    /// # Errors
    ///
    /// [`AcquireError::Closed`], also when that happens during the wait, or
    /// [`AcquireError::ZeroCapacity`].
    pub fn acquire(&self) -> Result<Slot, AcquireError> {
        if let Some(waiter) = self.shared.slots.take_or_queue()? {
            waiter.notifier.wait(|| waiter.claim())?;
        }
        Ok(Slot::taken_from(&self.shared))
    }

    /// Takes a slot if one is free. It never waits, and never goes ahead of one who does.
    ///
    /// # Errors
    ///
    /// [`AcquireError::Full`], or those of [`acquire`](Self::acquire).
    pub fn try_acquire(&self) -> Result<Slot, AcquireError> {
        self.shared.slots.try_take()?;
        Ok(Slot::taken_from(&self.shared))
    }

    /// Like [`acquire`](Self::acquire), but leaves the queue after `timeout`.
    ///
    /// # Errors
    ///
    /// [`AcquireError::TimedOut`], or those of `acquire`.
    pub fn acquire_timeout(&self, timeout: Duration) -> Result<Slot, AcquireError> {
        let deadline = deadline_after(timeout);
        if let Some(waiter) = self.shared.slots.take_or_queue()? {
            waiter
                .notifier
                .wait_until(deadline, || waiter.claim())
                .ok_or(AcquireError::TimedOut)??;
        }
        Ok(Slot::taken_from(&self.shared))
    }

    /// The async form of [`acquire`](Self::acquire), for any executor. It joins the same queue, at
    /// its first poll.
    ///
    /// # Errors
    ///
    /// Those of `acquire`.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses its place in the queue and nothing else. A slot that it was already
    /// handed goes to the next caller.
    pub async fn acquire_async(&self) -> Result<Slot, AcquireError> {
        if let Some(waiter) = self.shared.slots.take_or_queue()? {
            waiter.notifier.wait_async(|| waiter.claim()).await?;
        }
        Ok(Slot::taken_from(&self.shared))
    }

    /// The number of slots that are neither open nor closing.
    #[must_use]
    pub fn available_slots(&self) -> usize {
        self.shared.slots.available()
    }

    /// The number of callers that wait for a slot.
    #[must_use]
    pub fn waiting(&self) -> usize {
        self.shared.slots.waiting()
    }

    /// Waits until no close is under way, and says whether that came within `timeout`.
    ///
    /// A close that was given up counts until it has really ended. Open slots do not count.
    #[must_use = "`false` means that a client is still closing"]
    pub fn await_idle(&self, timeout: Duration) -> bool {
        self.shared.slots.await_closes(u64::MAX, timeout)
    }

    /// Closes the clients that are still open, side by side under one deadline, and ends the reaper.
    ///
    /// Waiting and later acquires fail with [`AcquireError::Closed`]; a slot that is already held
    /// still works. Each item is an entry under its name. Its failures go to the report and not to
    /// [`on_fatal`](Self::on_fatal). If earlier closes are under way, a last entry named
    /// `earlier closes` waits for them.
    ///
    /// For clients of different types, pass each one's [`into_plan`](BoundedTeardown::into_plan).
    ///
    /// # Examples
    ///
    /// ```
    /// use teardown_core::reaper::{AcquireError, Reaper};
    /// use teardown_core::{BoundedShutdown, Options};
    ///
    /// let reaper = Reaper::new(8);
    /// let open = [(reaper.acquire()?, "orders", BoundedShutdown::new("producer").shutdown(|| ()))];
    ///
    /// let report = reaper.close_all(open, Options::new());
    /// assert!(report.is_clean() && report.entry("orders").is_some());
    /// assert_eq!(reaper.acquire().unwrap_err(), AcquireError::Closed);
    /// # Ok::<(), AcquireError>(())
    /// ```
    pub fn close_all<N: Into<String>, T: BoundedTeardown>(
        &self,
        items: impl IntoIterator<Item = (Slot, N, T)>,
        options: Options,
    ) -> Report {
        self.start_close_all(items, options).close()
    }

    /// Starts [`close_all`](Self::close_all) without waiting, so that async code can await it.
    pub fn start_close_all<N: Into<String>, T: BoundedTeardown>(
        &self,
        items: impl IntoIterator<Item = (Slot, N, T)>,
        options: Options,
    ) -> Teardown {
        let earlier = self.shared.slots.refuse_acquires();
        let mut group = Group::new().name("Reaper");
        for (slot, name, client) in items {
            group.add(name.into(), slot.hold_during(nest(client)));
        }
        if let Some(newest) = earlier {
            let wait = self.wait_for_closes(newest);
            group.add(
                "earlier closes",
                BoundedShutdown::named("Reaper").await_with(wait),
            );
        }
        group.start_teardown_with(options)
    }

    /// The step that waits for the closes up to and including `newest`.
    fn wait_for_closes(&self, newest: u64) -> Body {
        let shared = Arc::clone(&self.shared);
        Body::sync(move |context| {
            let reaper = Arc::downgrade(&shared);
            context.inspect_with(move || {
                let closing = reaper.upgrade()?.slots.count_closes(newest);
                waiting_for(closing, "client to close", "clients to close")
            });
            let remaining = context.remaining();
            context.run(|| {
                Ok(Outcome::answer(
                    shared.slots.await_closes(newest, remaining),
                ))
            });
        })
    }
}

impl BoundedTeardown for Reaper {
    fn into_plan(self) -> Plan {
        let shared = Arc::clone(&self.shared);
        BoundedShutdown::named("Reaper")
            .shutdown(move || _ = shared.slots.refuse_acquires())
            .await_with(self.wait_for_closes(u64::MAX))
            .into_plan()
    }
}

impl fmt::Debug for Reaper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reaper")
            .field("max", &self.shared.slots.max())
            .field("available", &self.available_slots())
            .field("waiting", &self.waiting())
            .finish()
    }
}
