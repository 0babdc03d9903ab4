//! A sentry client that knows whether its events were sent.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io};

use sentry::protocol::EnvelopeItem;
use sentry::protocol::client_report::{LossSource, Reason};
use sentry::transports::DefaultTransportFactory;
use sentry::{
    Client, ClientInitGuard, ClientOptions, Envelope, Transport, TransportFactory, TransportOptions,
};
use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan};

use super::background_drop::drop_in_background;

/// Takes the place of sentry's `ClientInitGuard`, and derefs to the `Client` as that does.
///
/// Its teardown closes the client, and waits for the queued events for as long as the budget allows.
/// It is `Failed` if, at any time since the start, an event met a full queue, a network error or an
/// error from the server, or was held back by a rate limit. Sampling and `before_send` are no loss.
/// sentry does not record the one request that was answered with 429, so that goes unseen.
///
/// ```no_run
/// use teardown_core::clients::sentry_0_49::Sentry;
///
/// let errors = Sentry::init(sentry::ClientOptions::new());
/// ```
#[must_use = "dropping it closes the client"]
pub struct Sentry {
    guard: ClientInitGuard,
    watch: Arc<Watch>,
}

#[derive(Default)]
struct Watch {
    /// Why events were lost. Their number is not kept, as a report that is lost is sent again.
    losses: Mutex<BTreeSet<&'static str>>,
    /// While this is set, the guard's drop does not shut the transport down.
    is_closing: AtomicBool,
}

impl Sentry {
    /// Like `sentry::init`.
    pub fn init(options: impl Into<ClientOptions>) -> Self {
        let (mut options, watch) = (options.into(), Arc::<Watch>::default());
        let factory = options.transport.take();
        let guard = sentry::init(options.transport(Watched {
            inner: factory.unwrap_or_else(|| Arc::new(DefaultTransportFactory)),
            watch: Arc::clone(&watch),
        }));
        Self { guard, watch }
    }

    fn close(self, remaining: Duration) -> io::Result<()> {
        let began = Instant::now();
        let left = || Some(remaining.saturating_sub(began.elapsed()));
        let timed_out = || io::Error::new(io::ErrorKind::TimedOut, "events are still queued");

        // The guard ends the session and empties the client's batches. The clone keeps the transport.
        let client = Client::clone(&self.guard);
        self.watch.is_closing.store(true, Ordering::Relaxed);
        drop(self.guard);
        if !client.flush(left()) {
            // The transport's `Drop` joins its thread with no limit.
            drop_in_background(client);
            return Err(timed_out());
        }
        // The client shows its losses only by attaching them to the next envelope.
        client.send_envelope(Envelope::new());
        self.watch.is_closing.store(false, Ordering::Relaxed);
        if !client.close(left()) {
            return Err(timed_out());
        }

        let losses = Vec::from_iter(self.watch.losses().iter().copied());
        if losses.is_empty() {
            return Ok(());
        }
        let text = format!("events were lost to {}", losses.join(" and "));
        Err(io::Error::other(text))
    }
}

impl BoundedTeardown for Sentry {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new("Sentry")
            .await_termination(move |remaining| self.close(remaining))
            .describe(|| "waiting for the server to take the queued events".to_owned())
            .into_plan()
    }
}

impl HasRole for Sentry {
    type Role = SharedClient;
}

impl Deref for Sentry {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.guard
    }
}

impl fmt::Debug for Sentry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sentry").finish_non_exhaustive()
    }
}

impl Watch {
    fn losses(&self) -> MutexGuard<'_, BTreeSet<&'static str>> {
        self.losses.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The user's transport, or its factory.
struct Watched<T: ?Sized> {
    inner: Arc<T>,
    watch: Arc<Watch>,
}

impl TransportFactory for Watched<dyn TransportFactory> {
    fn create_transport_with_options(&self, options: TransportOptions) -> Arc<dyn Transport> {
        Arc::new(Watched {
            inner: self.inner.create_transport_with_options(options),
            watch: Arc::clone(&self.watch),
        })
    }
}

impl Transport for Watched<dyn Transport> {
    fn send_envelope(&self, envelope: Envelope) {
        let is_report = |item: &&EnvelopeItem| matches!(item, EnvelopeItem::ClientReport(_));
        for report in envelope.items().filter(is_report) {
            let causes = report.losses().filter_map(|loss| cause(loss.reason?));
            self.watch.losses().extend(causes);
        }
        let only_asks_for_losses = self.watch.is_closing.load(Ordering::Relaxed)
            && envelope.items().all(|item| is_report(&item));
        if !only_asks_for_losses {
            self.inner.send_envelope(envelope);
        }
    }

    fn flush(&self, timeout: Duration) -> bool {
        self.inner.flush(timeout)
    }

    fn shutdown(&self, timeout: Duration) -> bool {
        self.watch.is_closing.load(Ordering::Relaxed) || self.inner.shutdown(timeout)
    }
}

/// `None` for what the user chose to discard.
fn cause(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::BeforeSend | Reason::EventProcessor | Reason::SampleRate => return None,
        Reason::SendError => "an error from the server",
        Reason::NetworkError => "a network error",
        Reason::RatelimitBackoff => "a rate limit",
        Reason::QueueOverflow | Reason::BufferOverflow => "a full queue",
        _ => "an error in the SDK",
    })
}
