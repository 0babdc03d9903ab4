//! sentry's own HTTP transport, with a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use sentry::protocol::Event;
use sentry::{Client, ClientOptions};
use teardown_core::clients::sentry_0_49::Sentry;

use crate::support::*;

#[derive(Clone, Default)]
struct Server {
    requests: Arc<AtomicUsize>,
    valve: Valve,
    /// How many requests it answers with an error, before it recovers.
    refusals: usize,
}

impl Server {
    fn shut() -> Self {
        let server = Self::default();
        server.valve.shut();
        server
    }

    fn start(&self) -> ClientOptions {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let dsn = format!("http://key@{}/1", listener.local_addr().unwrap());
        let server = self.clone();
        thread::spawn(move || {
            (listener.incoming().take(100)).for_each(|it| server.answer(it.unwrap()))
        });
        // An invalid proxy is ignored, and keeps the environment's from being used.
        ClientOptions::new().dsn(&dsn).http_proxy("not a proxy")
    }

    fn answer(&self, mut stream: TcpStream) {
        let mut request = BufReader::new(&stream);
        let head = (&mut request).lines().map(Result::unwrap);
        let head = Vec::from_iter(head.take_while(|line| !line.is_empty()));
        let length = head
            .iter()
            .find_map(|it| it.strip_prefix("content-length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        request.read_exact(&mut body).unwrap();

        self.valve.pass();
        let is_refused = self.requests.fetch_add(1, SeqCst) < self.refusals;
        let status = if is_refused { "500 No" } else { "200 OK" };
        _ = write!(
            stream,
            "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"
        );
    }

    fn requests(&self) -> usize {
        self.requests.load(SeqCst)
    }
}

fn capture(client: &Client, count: usize) {
    (0..count).for_each(|_| _ = client.capture_event(Event::new(), None));
}

fn with_events(options: ClientOptions, count: usize) -> Sentry {
    let sentry = Sentry::init(options);
    capture(&sentry, count);
    sentry
}

#[test]
fn the_guard_alone_discards_what_a_slow_server_has_not_taken() {
    let server = Server::shut();
    let guard = sentry::init(server.start().shutdown_timeout(Duration::ZERO));
    capture(&guard, 10);
    server.valve.open_after(4 * A_WHILE);

    assert_clean(&start(only(|| drop(guard))).close());
    assert!(server.requests() < 10);
}

#[test]
fn a_slow_server_gets_every_event_and_nothing_else() {
    let server = Server::shut();
    let sentry = with_events(server.start().shutdown_timeout(Duration::ZERO), 10);
    server.valve.open_after(4 * A_WHILE);

    assert_clean(&start(sentry).close());
    assert_eq!(server.requests(), 10);
}

#[test]
fn a_refusal_is_reported_whether_it_was_the_last_or_not() {
    for later_events in [0, 3] {
        let server = Server {
            refusals: 1,
            ..Server::default()
        };
        let sentry = with_events(server.start(), 1);
        assert!(sentry.flush(Some(PATIENCE)));
        capture(&sentry, later_events);

        assert_failed(&start(sentry).close(), "lost to an error from the server");
    }
}

#[test]
fn a_full_queue_is_reported() {
    let server = Server::shut();
    let sentry = with_events(server.start().transport_channel_capacity(2), 10);
    server.valve.open();

    assert_failed(&start(sentry).close(), "lost to a full queue");
    assert!(server.requests() < 10);
}

#[test]
fn sampling_is_no_loss() {
    let server = Server::default();
    let sentry = with_events(server.start().sample_rate(0.0), 10);

    assert_clean(&start(sentry).close());
    assert_eq!(server.requests(), 0);
}

#[test]
fn a_frozen_server_uses_the_budget() {
    let sentry = with_events(Server::shut().start(), 3);
    assert_stuck_at(&start_within(SHORT, sentry).close(), "the queued events");
}
