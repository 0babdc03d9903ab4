//! How it serves, and protects itself, before any teardown.

use std::convert::Infallible;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use axum::Router;
use hyper::body::Incoming;
use hyper::{Request, Response};
use teardown_core::BoundedTeardown;
use teardown_core::http::Server;
use teardown_http_tests::{PATIENCE, eventually};
use tokio::net::{TcpListener, UnixListener};
use tower::service_fn;

use crate::fixture::{Fixture, PAST_THE_GRACE, assert_clean, one_worker};
use crate::give_up::assert_failed;
use crate::http1::Caller;
use crate::http2::{GOAWAY, Http2Caller, PREFACE, RST_STREAM};

const SHORT: Duration = Duration::from_millis(700);

#[test]
fn a_slow_head_is_timed_out_but_an_idle_connection_and_a_slow_handler_are_not() {
    let fixture = Fixture::with(Server::builder().head_timeout(SHORT));
    let (mut idle, mut slow) = (fixture.kept_alive(), fixture.in_flight("/held"));
    let began = Instant::now();
    let (silent, mut first, mut second) =
        (fixture.connect(), fixture.connect(), fixture.kept_alive());
    first.send("GET / HTT");
    second.send("GET / HTT");
    let mut http2 = Http2Caller::connect(fixture.address);

    for caller in [second, first, silent] {
        assert_eq!(caller.rest(), b"");
        assert!(began.elapsed() >= SHORT);
    }
    http2.next_of(GOAWAY);
    http2.socket.rest();

    fixture.let_go();
    assert_eq!(slow.answer().body, "answered");
    assert_eq!(idle.get("/").body, "hello");
}

#[test]
fn an_idle_connection_is_timed_out() {
    let fixture = Fixture::with(Server::builder().idle_timeout(SHORT));
    let began = Instant::now();
    let http1 = fixture.kept_alive();
    let mut http2 = Http2Caller::connect(fixture.address);
    assert_eq!(http2.get("/"), "hello");

    assert_eq!(http1.rest(), b"");
    assert!(began.elapsed() >= SHORT);
    http2.next_of(GOAWAY);
}

#[test]
fn the_timeouts_can_be_lifted() {
    let builder = Server::builder().head_timeout(Duration::MAX);
    let mut fixture = Fixture::with(builder.idle_timeout(Duration::MAX));
    let _callers = (fixture.connect(), fixture.kept_alive());
    assert_clean(fixture.stop_within(Duration::MAX));
}

#[test]
fn an_endless_head_is_refused() {
    let fixture = Fixture::start();
    let mut caller = fixture.connect();
    caller.send("GET / HTTP/1.1\r\nlong: ");
    let sent = (0..1024).take_while(|_| caller.0.get_mut().write_all(&[b'a'; 1 << 16]).is_ok());
    assert!(sent.count() < 1024, "it took 64 MB");
}

#[test]
fn a_panic_costs_one_connection_or_stream_and_fails_no_later_teardown() {
    let mut fixture = Fixture::start();
    let (mut other, mut http2) = (fixture.kept_alive(), Http2Caller::connect(fixture.address));
    for path in ["/panic", "/panic-in-body"] {
        let caller = fixture.in_flight(path);
        fixture.let_go();
        assert!(!caller.rest().ends_with(b"0\r\n\r\n"));

        http2.request(path);
        fixture.expect("began");
        fixture.let_go();
        http2.next_of(RST_STREAM);
    }

    assert_eq!([other.get("/").body, http2.get("/")], ["hello", "hello"]);
    assert_clean(fixture.stop());
}

#[test]
fn a_hook_that_fails_or_panics_costs_one_connection() {
    let calls = Arc::new(AtomicUsize::new(0));
    let builder =
        Server::builder().wrap_socket(async move |socket| match calls.fetch_add(1, SeqCst) {
            0 => Err(format!("{} is not welcome", socket.peer_addr())),
            1 => panic!("out of tea"),
            _ => Ok(socket),
        });
    let mut fixture = Fixture::with(builder);

    assert_eq!(fixture.connect().rest(), b"");
    assert_eq!(fixture.connect().rest(), b"");
    assert_eq!(fixture.connect().get("/").body, "hello");
    assert_clean(fixture.stop());
}

#[test]
fn a_request_waits_for_a_tower_service_that_is_slow_to_be_made() {
    let make = service_fn(async |peer: SocketAddr| {
        tokio::time::sleep(PAST_THE_GRACE).await;
        let answer = move |_: Request<Incoming>| async move {
            Ok::<_, Infallible>(Response::new(peer.to_string()))
        };
        io::Result::Ok(service_fn(answer))
    });
    let server = one_worker();
    let listener = server.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let http = server.block_on(async { Server::spawn(listener, make) });
    let mut caller = Caller::connect(http.local_addr().unwrap());
    caller.request("/");

    let teardown = http.start_teardown();

    assert_eq!(caller.answer().body, caller.address().to_string());
    drop(caller);
    assert_clean(teardown);
}

#[test]
fn nothing_is_kept_of_a_connection_that_has_closed() {
    let fixture = Fixture::start();
    let shows = |text| format!("{:?}", fixture.server).contains(text);
    let mut http2 = Http2Caller::connect(fixture.address);
    http2.request("/stuck");
    fixture.expect("began");
    let callers = (http2, fixture.in_flight("/stuck"), fixture.kept_alive());
    assert!(shows("connections: 3"));

    drop(callers);

    eventually("their end", || shows("connections: 0"));
    assert_eq!(fixture.handlers.dropped.load(SeqCst), 2);
}

#[test]
fn hypers_settings_apply() {
    let builder = Server::builder()
        .http1(|http1| http1.title_case_headers(true))
        .http2(|http2| http2.max_concurrent_streams(7));
    let fixture = Fixture::with(builder);

    assert!(fixture.connect().get("/ready").head.contains("\r\nDate: "));
    let settings = Http2Caller::connect(fixture.address).settings;
    assert!(settings.chunks(6).any(|it| it == [0, 3, 0, 0, 0, 7]));
}

#[test]
fn the_protocol_is_told_from_bytes_that_come_one_by_one() {
    let fixture = Fixture::start();
    let trickled = |text: &str| {
        let mut caller = fixture.connect();
        for byte in text.bytes() {
            caller.send([byte]);
            thread::sleep(Duration::from_millis(2));
        }
        caller
    };

    assert_eq!(trickled("PUT / HTTP/1.0\r\n\r\n").answer().body, "hello");
    assert_eq!(
        Http2Caller::after_preface(trickled(PREFACE)).get("/"),
        "hello"
    );
}

#[test]
fn a_unix_listener_is_served_and_its_queue_taken() {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), one_worker());
    let _context = runtime.enter();
    let path = folder.path().join("socket");
    let http = Server::spawn(
        UnixListener::bind(&path).unwrap(),
        Router::new().fallback("hello").into_make_service(),
    );
    assert!(http.local_addr().is_err());
    let ask = || {
        let mut socket = UnixStream::connect(&path).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
        socket
    };
    let assert_answered = |mut socket: UnixStream| {
        let mut answer = String::new();
        socket.read_to_string(&mut answer).unwrap();
        assert!(answer.ends_with("hello"), "{answer}");
    };
    assert_answered(ask());

    let barrier = Arc::new(std::sync::Barrier::new(2));
    let blocked = barrier.clone();
    runtime.spawn(async move { _ = (blocked.wait(), blocked.wait()) });
    barrier.wait();
    let queued = ask();
    let teardown = http.start_teardown();
    eventually("a refusal", || UnixStream::connect(&path).is_err());
    barrier.wait();

    assert_answered(queued);
    assert_clean(teardown);
}

#[test]
fn the_readiness_path_needs_no_slash_but_must_be_a_path() {
    let runtime = one_worker();
    let spawn = |path| {
        runtime.block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            (Server::builder().readiness(path)).spawn(listener, Router::new().into_make_service())
        })
    };

    let http = spawn("healthz");
    let mut caller = Caller::connect(http.local_addr().unwrap());
    assert_eq!(caller.get("/healthz").status, 200);
    assert_eq!(caller.get("/healthz/more").status, 404);
    for path in ["/ready?full", "GET /ready"] {
        assert_failed(&spawn(path).start_teardown().close(), "readiness path");
    }
}

#[test]
fn without_a_runtime_or_its_timers_the_entry_fails_and_says_why() {
    let runtime = (tokio::runtime::Builder::new_multi_thread()
        .enable_io()
        .build())
    .unwrap();
    let listener = || runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let spawn = |listener| Server::spawn(listener, Router::new().into_make_service());

    let outside = spawn(listener());
    assert!(TcpStream::connect(outside.local_addr().unwrap()).is_err());
    assert_failed(&outside.start_teardown().close(), "outside a tokio runtime");

    let listener = listener();
    let inside = runtime.block_on(async { spawn(listener) });
    assert_failed(&inside.start_teardown().close(), "enable_time");
}
