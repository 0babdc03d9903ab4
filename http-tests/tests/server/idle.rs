//! A connection with nothing under way gets a second, and cannot hold the teardown for longer.

use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use teardown_core::http::Server;
use teardown_http_tests::PATIENCE;
use tokio::io::AsyncReadExt;

use crate::fixture::{Fixture, PAST_THE_GRACE, assert_clean};
use crate::http2::{HEADERS, Http2Caller, PING, PREFACE};

/// The grace, its restart and the extension for unread input, with room for a busy machine.
const SOON: Duration = Duration::from_secs(8);

#[track_caller]
fn assert_stops_soon(mut fixture: Fixture) {
    let took = assert_clean(fixture.stop());
    assert!(took < SOON, "{took:?}");
}

#[test]
fn silence_and_unfinished_heads_do_not_hold_it() {
    let fixture = Fixture::start();
    let mut callers = Vec::new();
    for start in [
        "",
        "GET / HTT",
        "GET / HTTP/1.1\r\nhost: te",
        &PREFACE[..9],
        PREFACE,
    ] {
        callers.push(fixture.connect());
        callers.last_mut().unwrap().send(start);
    }
    let mut second_head = fixture.kept_alive();
    second_head.send("GET / HTT");
    let _deaf = Http2Caller::connect(fixture.address);
    let mut half_a_frame = Http2Caller::connect(fixture.address);
    half_a_frame
        .socket
        .send([0, 0, 99, HEADERS, 0, 0, 0, 0, 1, 0x82]);

    assert_stops_soon(fixture);
}

#[test]
fn an_unfinished_handshake_does_not_hold_it() {
    let builder = Server::builder()
        .wrap_socket(async |mut socket| socket.read_exact(&mut [0; 100]).await.map(|_| socket));
    let fixture = Fixture::with(builder);
    let mut caller = fixture.connect();
    caller.send("hello");

    assert_stops_soon(fixture);
}

#[test]
fn a_trickle_does_not_hold_it() {
    let fixture = Fixture::start();
    let mut caller = fixture.kept_alive();
    caller.send("GET /");
    let trickle = thread::spawn(move || {
        let began = Instant::now();
        while began.elapsed() < PATIENCE && caller.0.get_mut().write(b"a").is_ok() {
            thread::sleep(Duration::from_millis(50));
        }
    });

    assert_stops_soon(fixture);
    trickle.join().unwrap();
}

#[test]
fn pings_do_not_hold_it() {
    let fixture = Fixture::start();
    let mut caller = Http2Caller::connect(fixture.address);
    let pings = thread::spawn(move || {
        let (began, socket) = (Instant::now(), caller.socket.0.get_mut());
        let ping = [&[0, 0, 8, PING][..], &[0; 13]].concat();
        while began.elapsed() < PATIENCE && socket.write_all(&ping).is_ok() {
            thread::sleep(Duration::from_millis(20));
        }
    });

    assert_stops_soon(fixture);
    pings.join().unwrap();
}

#[test]
fn a_connection_that_has_long_been_idle_goes_at_once() {
    let mut fixture = Fixture::start();
    let caller = fixture.kept_alive();
    thread::sleep(PAST_THE_GRACE);

    let took = assert_clean(fixture.stop());

    assert!(took < Duration::from_millis(900), "{took:?}");
    assert_eq!(caller.rest(), b"");
}

#[test]
fn a_connection_is_kept_for_a_second_after_its_accept_or_its_response() {
    for connect in [Fixture::connect, Fixture::kept_alive] {
        let mut fixture = Fixture::start();
        let began = Instant::now();
        let caller = connect(&fixture);

        let teardown = fixture.stop();

        assert_eq!(caller.rest(), b"");
        assert!(began.elapsed() >= Duration::from_secs(1));
        assert_clean(teardown);
    }
}

#[test]
fn the_second_restarts_at_the_first_byte_of_a_request() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.kept_alive();
    thread::sleep(PAST_THE_GRACE);
    let began = Instant::now();
    caller.send("GET / HTT");

    let teardown = fixture.stop();

    assert_eq!(caller.rest(), b"");
    assert!(began.elapsed() >= Duration::from_secs(1));
    assert_clean(teardown);
}

#[test]
fn a_request_within_the_second_is_answered() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.kept_alive();

    let teardown = fixture.stop();

    assert!(caller.get("/").says_close());
    drop(caller);
    assert_clean(teardown);
}

#[test]
fn an_idle_connection_does_not_use_up_a_budget_of_less_than_its_second() {
    let mut fixture = Fixture::start();
    let _caller = fixture.kept_alive();

    assert_clean(fixture.stop_within(Duration::from_millis(900)));
}
