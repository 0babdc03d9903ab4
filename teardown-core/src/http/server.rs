//! The handle of a running server, and its teardown.

use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::{fmt, io};

use tokio::time::Instant;

use super::accept::Intake;
use super::phase::Phase;
use super::registry::Registry;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::role::{HasRole, Work};
use crate::engine::context::StepContext;
use crate::engine::plan::body::Body;
use crate::engine::plan::{Holds, Plan};
use crate::report::StuckAt;
use crate::step::outcome::Outcome;
use crate::worker::unowned::{self, Kind};

const NOT_DROPPED: &str = "waiting for its handlers to be dropped; one is blocking its thread, or \
    nothing is driving the runtime";

/// A running HTTP/1 and HTTP/2 server.
///
/// Every request has the server's [`StopToken`](crate::worker::StopToken) as an extension. A
/// response that never ends by itself, such as an event stream, must end on that.
///
/// Dropping it leaves the server running, until the last `run` of an installed `Lifecycle`.
///
/// # Teardown
///
/// | when | the server |
/// |---|---|
/// | the teardown starts | serves on, but answers 503 on its [readiness path](crate::http::Builder::readiness), says `Connection: close`, and sends a GOAWAY on the HTTP/2 connections that are open |
/// | its turn comes, after any `delay` | takes the callers in its accept queue, closes the listener, and signals the token |
/// | a request, a response or an upgraded connection is under way | waits for it |
/// | a connection has none under way | closes it a second after its accept, last response or GOAWAY. That second restarts once, at the next request's first byte |
/// | it is given up | cuts the connections and drops their handlers. The entry names the oldest request |
///
/// A handler's panic costs its connection, or on HTTP/2 its stream. It is logged, and fails the
/// entry if the teardown had started.
///
/// # Compared to `axum::serve`
///
/// Its graceful shutdown, like hyper-util's and tonic's, closes the listener and every connection
/// that it has not yet read a request from. That drops requests which have already arrived. It also
/// does not wait for WebSockets, and leaves handlers running when you stop waiting for it.
///
/// # Examples
///
/// ```
/// use axum::{Router, routing::get};
/// use teardown_core::{BoundedTeardown, http::Server};
/// use tokio::net::TcpListener;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> std::io::Result<()> {
/// let routes = Router::new().route("/", get(async || "hello"));
/// let listener = TcpListener::bind("127.0.0.1:0").await?;
/// let http = Server::spawn(listener, routes.into_make_service());
/// println!("listening on {}", http.local_addr()?);
///
/// assert!(http.start_teardown().await.is_clean());
/// # Ok(())
/// # }
/// ```
#[must_use = "dropping a server leaves it running"]
pub struct Server {
    running: Running,
    local_addr: Option<SocketAddr>,
}

/// What the steps work on.
#[derive(Clone)]
struct Running {
    intake: Arc<Intake>,
    registry: Arc<Registry>,
    unowned: Weak<unowned::Registration>,
}

impl Server {
    /// The second value lets a `Lifecycle` find the server, for as long as it is kept.
    pub(super) fn new(
        intake: Arc<Intake>,
        registry: Arc<Registry>,
        local_addr: Option<SocketAddr>,
    ) -> (Self, Arc<unowned::Registration>) {
        let mut running = Running {
            intake,
            registry,
            unowned: Weak::new(),
        };
        let name = local_addr.map_or_else(|| "Unix socket".to_owned(), |it| it.to_string());
        let registration = Arc::new(unowned::register(Kind::Server, name, running.clone()));
        running.unowned = Arc::downgrade(&registration);
        let server = Self {
            running,
            local_addr,
        };
        (server, registration)
    }

    /// The address that it listens on, which tells the port if that was 0.
    ///
    /// # Errors
    ///
    /// `Unsupported` on a Unix socket.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        let why = "the server listens on a Unix socket, which has no IP address";
        (self.local_addr).ok_or_else(|| io::Error::new(io::ErrorKind::Unsupported, why))
    }
}

impl BoundedTeardown for Server {
    fn into_plan(self) -> Plan {
        self.running.into_plan()
    }
}

impl HasRole for Server {
    type Role = Work;
}

impl unowned::Work for Running {
    fn has_accepted_work(&self) -> bool {
        true
    }

    /// A server never ends by itself.
    fn was_cut_short(&self) -> bool {
        true
    }

    fn plan(self: Box<Self>) -> Plan {
        self.into_plan()
    }
}

impl Running {
    fn into_plan(self) -> Plan {
        let (stopping, waiting, cutting) = (self.clone(), self.clone(), self.clone());
        BoundedShutdown::new("Server")
            .shutdown_with(Body::sync(move |context| stopping.stop(context)))
            .await_with(Body::of_async(|context| Box::pin(waiting.wait(context))))
            .release_with(Body::of_async(|context| Box::pin(cutting.cut(context))))
            .into_plan()
            .holding(Some(Holds::Server))
            .at_start(move || self.registry.advance(Phase::Leaving))
    }

    fn stop(&self, context: &StepContext) {
        self.withdraw();
        // The last quarter is left for closing them.
        if let Some(cutoff) = Instant::now().checked_add(context.remaining() / 4 * 3) {
            self.registry.phase.set_idle_cutoff(cutoff);
        }
        // The listener goes first, so that callers who are sent away cannot enter its queue again.
        self.intake.close();
        self.registry.advance(Phase::Draining);
        self.registry.stop.stop_from(context);
    }

    /// Needs no live runtime, so it also reports one that has shut down.
    async fn wait(self, context: &mut StepContext) {
        let registry = Arc::clone(&self.registry);
        context.inspect_with(move || Some(StuckAt::described(registry.describe())));
        self.registry.emptied().await;
        if self.registry.phase.get() == Phase::Cut {
            context.note_aborted();
        }
        self.report_failure(context);
    }

    async fn cut(self, context: &mut StepContext) {
        self.withdraw();
        self.intake.abandon();
        self.registry.advance(Phase::Cut);
        self.registry.stop.stop();
        self.report_failure(context);
        context.inspect_with(|| Some(StuckAt::described(NOT_DROPPED.to_owned())));
        self.registry.emptied().await;
    }

    fn report_failure(&self, context: &mut StepContext) {
        if let Some(failure) = self.registry.take_failure() {
            context.read_ended(Outcome::text(failure));
        }
    }

    fn withdraw(&self) {
        if let Some(registration) = self.unowned.upgrade() {
            registration.withdraw();
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("local_addr", &self.local_addr)
            .field("connections", &self.running.registry.open_connections())
            .finish_non_exhaustive()
    }
}
