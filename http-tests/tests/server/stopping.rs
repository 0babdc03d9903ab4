//! Every request that reached the server is answered, and its callers are sent away.

use std::net::TcpStream;
use std::thread;

use crate::fixture::{Fixture, PAST_THE_GRACE, assert_clean, assert_outlasts_the_grace};
use crate::http2::{GOAWAY, Http2Caller};

#[test]
fn requests_in_the_accept_queue_of_a_busy_server_are_answered() {
    let mut fixture = Fixture::start();
    let blocked = fixture.block();
    let mut callers: Vec<_> = (0..40).map(|_| fixture.connect()).collect();
    callers
        .iter_mut()
        .for_each(|caller| caller.request("/peer"));

    let teardown = fixture.stop();
    drop(blocked);

    for mut caller in callers {
        assert_eq!(caller.answer().body, caller.address().to_string());
    }
    assert_clean(teardown);
}

#[test]
fn requests_that_a_busy_server_has_not_read_from_long_idle_connections_are_answered() {
    let mut fixture = Fixture::start();
    let mut callers: Vec<_> = (0..20).map(|_| fixture.kept_alive()).collect();
    callers.extend((0..20).map(|_| fixture.connect()));
    // Accepted last, so its answer shows that the others were.
    drop(fixture.kept_alive());
    thread::sleep(PAST_THE_GRACE);
    let blocked = fixture.block();
    callers.iter_mut().for_each(|caller| caller.request("/"));

    let teardown = fixture.stop();
    assert_outlasts_the_grace(&teardown);
    drop(blocked);

    for mut caller in callers {
        assert_eq!(caller.answer().body, "hello");
    }
    assert_clean(teardown);
}

#[test]
fn an_http2_request_that_a_busy_server_has_not_read_is_answered() {
    let mut fixture = Fixture::start();
    let mut caller = Http2Caller::connect(fixture.address);
    let blocked = fixture.block();
    caller.request("/");

    let teardown = fixture.stop();
    assert_outlasts_the_grace(&teardown);
    drop(blocked);

    assert_eq!(caller.body(), "hello");
    assert_clean(teardown);
}

#[test]
fn a_request_in_flight_is_waited_for_while_new_callers_are_refused() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.in_flight("/held");

    let teardown = fixture.stop();
    assert!(TcpStream::connect(fixture.address).is_err());
    assert_outlasts_the_grace(&teardown);
    fixture.let_go();

    let answer = caller.answer();
    assert_eq!(answer.body, "answered");
    assert!(answer.says_close());
    assert_eq!(caller.rest(), b"");
    assert_clean(teardown);
}

#[test]
fn an_http2_request_that_crosses_the_go_away_is_answered() {
    let mut fixture = Fixture::start();
    let mut caller = Http2Caller::connect(fixture.address);
    let teardown = fixture.stop();
    caller.next_of(GOAWAY);

    caller.request("/held");
    fixture.expect("began");
    assert_outlasts_the_grace(&teardown);
    fixture.let_go();

    assert_eq!(caller.body(), "answered");
    assert_clean(teardown);
}

#[test]
fn before_its_turn_it_is_not_ready_and_serves_on_but_sends_callers_away() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.kept_alive();
    assert_eq!(caller.get("/ready?verbose").status, 200);

    let (teardown, its_turn) = fixture.stop_later();
    thread::sleep(PAST_THE_GRACE);

    for mut caller in [caller, fixture.connect()] {
        let answer = caller.get("/is-stopped");
        assert_eq!((answer.status, answer.body.as_str()), (200, "false"));
        assert!(answer.says_close());
        assert_eq!(caller.rest(), b"");
    }
    drop(its_turn);
    assert_clean(teardown);
}

#[test]
fn open_http2_connections_are_sent_away_at_the_start_and_newer_ones_at_its_turn() {
    let mut fixture = Fixture::start();
    let mut older = Http2Caller::connect(fixture.address);

    let (teardown, its_turn) = fixture.stop_later();
    older.next_of(GOAWAY);
    let mut newer = Http2Caller::connect(fixture.address);
    assert_eq!([newer.get("/"), newer.get("/")], ["hello", "hello"]);
    assert_eq!(newer.go_aways, 0);

    drop(its_turn);
    newer.next_of(GOAWAY);
    assert_clean(teardown);
}
