//! A server on a runtime of its own, with routes that a test can hold and let go.

use std::convert::Infallible;
use std::future::pending;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{ConnectInfo, Path, State};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Extension, Router};
use futures_util::{StreamExt, stream};
use teardown_core::http::{Builder, Server};
use teardown_core::worker::StopToken;
use teardown_core::{BoundedShutdown, BoundedTeardown, Group, Options, Teardown};
use teardown_http_tests::recipes::streams;
use teardown_http_tests::{PATIENCE, eventually};
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use tokio::sync::Semaphore;

use crate::http1::Caller;

/// Longer than the second that an idle connection gets, and than its restart.
pub const PAST_THE_GRACE: Duration = Duration::from_millis(2500);

pub struct Fixture {
    pub address: SocketAddr,
    pub server: Option<Server>,
    pub runtime: Runtime,
    pub handlers: Arc<Handlers>,
    events: mpsc::Receiver<String>,
}

pub struct Handlers {
    events: mpsc::Sender<String>,
    let_go: Semaphore,
    pub dropped: AtomicUsize,
}

impl Fixture {
    pub fn start() -> Self {
        Self::with(Server::builder())
    }

    pub fn with(builder: Builder) -> Self {
        let (sender, events) = mpsc::channel();
        let handlers = Arc::new(Handlers {
            events: sender,
            let_go: Semaphore::new(0),
            dropped: AtomicUsize::new(0),
        });
        let runtime = one_worker();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let make = routes(handlers.clone()).into_make_service_with_connect_info::<SocketAddr>();
        let server = runtime.block_on(async { builder.readiness("/ready").spawn(listener, make) });
        Self {
            address: server.local_addr().unwrap(),
            server: Some(server),
            runtime,
            handlers,
            events,
        }
    }

    pub fn connect(&self) -> Caller {
        Caller::connect(self.address)
    }

    /// A connection that has had one answer.
    pub fn kept_alive(&self) -> Caller {
        let mut caller = self.connect();
        assert!(!caller.get("/").says_close());
        caller
    }

    /// A connection whose request has reached a handler that reports its beginning.
    pub fn in_flight(&self, path: &str) -> Caller {
        let mut caller = self.connect();
        caller.request(path);
        self.expect("began");
        caller
    }

    pub fn expect(&self, event: &str) {
        assert_eq!(self.events.recv_timeout(PATIENCE).unwrap(), event);
    }

    /// Lets one handler of `/held` answer.
    pub fn let_go(&self) {
        self.handlers.let_go.add_permits(1);
    }

    /// Blocks the runtime's only worker until the sender is dropped.
    pub fn block(&self) -> mpsc::Sender<()> {
        let (unblock, blocked) = mpsc::channel();
        let events = self.handlers.events.clone();
        self.runtime.spawn(async move {
            events.send("blocked".into()).unwrap();
            _ = blocked.recv();
        });
        self.expect("blocked");
        unblock
    }

    /// Starts the teardown, and returns once the server's turn has come.
    pub fn stop(&mut self) -> Teardown {
        self.stop_within(PATIENCE)
    }

    pub fn stop_within(&mut self, timeout: Duration) -> Teardown {
        let options = Options::new().timeout(timeout);
        let options = options.release_grace(Duration::from_secs(5));
        let teardown = self.server.take().unwrap().start_teardown_with(options);
        self.await_closed_listener();
        teardown
    }

    /// Starts the teardown, and keeps the server from its turn until the sender is dropped.
    pub fn stop_later(&mut self) -> (Teardown, mpsc::Sender<()>) {
        let (its_turn, earlier) = mpsc::channel();
        let mut group = Group::new();
        let earlier = BoundedShutdown::new("earlier").shutdown(move || _ = earlier.recv());
        let earlier = group.add("earlier", earlier);
        group.add_after("http", self.server.take().unwrap(), [earlier]);
        let teardown = group.start_teardown();
        eventually("a 503", || self.connect().get("/ready").status == 503);
        (teardown, its_turn)
    }

    /// Finds out by taking the port, since a probing connection would be one more to serve.
    pub fn await_closed_listener(&self) {
        let is_free = || std::net::TcpListener::bind(self.address).is_ok();
        eventually("the listener's close", is_free);
    }
}

pub fn one_worker() -> Runtime {
    let mut builder = runtime::Builder::new_multi_thread();
    builder.worker_threads(1).enable_all().build().unwrap()
}

/// Returns the time that it took.
#[track_caller]
pub fn assert_clean(teardown: Teardown) -> Duration {
    let report = teardown.close();
    assert!(report.is_clean(), "{report}");
    report.elapsed()
}

#[track_caller]
pub fn assert_outlasts_the_grace(teardown: &Teardown) {
    thread::sleep(PAST_THE_GRACE);
    assert!(!teardown.is_finished());
}

type Shared = State<Arc<Handlers>>;

fn routes(handlers: Arc<Handlers>) -> Router {
    let peer = async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.to_string();
    let is_stopped = async |Extension(stop): Extension<StopToken>| stop.is_stopped().to_string();
    Router::new()
        .route("/", any(async || "hello"))
        .route("/peer", any(peer))
        .route("/is-stopped", any(is_stopped))
        .route("/held", any(held))
        .route("/bytes/{count}", any(bytes))
        .route("/panic", any(panic))
        .route("/panic-in-body", any(panic_in_body))
        .route("/upload", any(upload))
        .route("/events", any(events))
        .route("/chat", any(chat))
        .route("/polite-chat", any(polite_chat))
        .fallback(stuck)
        .with_state(handlers)
}

impl Handlers {
    fn tell(&self, event: impl Into<String>) {
        _ = self.events.send(event.into());
    }
}

async fn held(State(handlers): Shared) -> &'static str {
    handlers.tell("began");
    handlers.let_go.acquire().await.unwrap().forget();
    "answered"
}

async fn stuck(State(handlers): Shared) {
    struct CountsDrop(Arc<Handlers>);
    impl Drop for CountsDrop {
        fn drop(&mut self) {
            // Slow, so that a teardown that did not wait for it would end first.
            thread::sleep(Duration::from_millis(50));
            self.0.dropped.fetch_add(1, SeqCst);
        }
    }
    handlers.tell("began");
    let _counted = CountsDrop(handlers);
    pending().await
}

async fn bytes(State(handlers): Shared, Path(count): Path<usize>) -> Vec<u8> {
    handlers.tell("began");
    vec![b'x'; count]
}

async fn panic(handlers: Shared) {
    held(handlers).await;
    panic!("out of tea");
}

async fn panic_in_body(handlers: Shared) -> Body {
    Body::from_stream(stream::once(async {
        panic(handlers).await;
        Ok::<&str, Infallible>("")
    }))
}

/// Answers first, and then reads the request.
async fn upload(State(handlers): Shared, body: Body) {
    tokio::spawn(async move {
        let uploaded = to_bytes(body, usize::MAX).await;
        handlers.tell(format!("uploaded {:?}", uploaded.ok()));
    });
}

async fn events(Extension(stop): Extension<StopToken>) -> impl IntoResponse {
    let news = stream::iter([Event::default().data("first")]).chain(stream::pending());
    streams::events(news, stop)
}

async fn polite_chat(Extension(stop): Extension<StopToken>, request: WebSocketUpgrade) -> Response {
    request.on_upgrade(async |socket| streams::echo(socket, stop).await.unwrap())
}

/// An echo that knows nothing of the teardown.
async fn chat(State(handlers): Shared, request: WebSocketUpgrade) -> Response {
    request.on_upgrade(async move |mut socket: WebSocket| {
        while let Some(message) = socket.recv().await {
            match message {
                Ok(text @ Message::Text(_)) => socket.send(text).await.unwrap(),
                Ok(_) => {}
                Err(error) => return handlers.tell(error.to_string()),
            }
        }
    })
}
