//! What the report says when requests are lost, and that nothing of them is left.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use teardown_core::{BoundedTeardown, Options, Report, Status};

use crate::fixture::{Fixture, assert_clean};
use crate::http2::{Http2Caller, RST_STREAM};

const SHORT: Duration = Duration::from_secs(1);

#[track_caller]
pub fn assert_stuck_at(report: &Report, part: &str) {
    let stuck_at = report
        .entry("Server")
        .unwrap()
        .stuck_at()
        .map(ToString::to_string);
    assert!(stuck_at.is_some_and(|it| it.contains(part)), "{report}");
}

#[track_caller]
pub fn assert_failed(report: &Report, part: &str) {
    assert_eq!(
        report.entry("Server").unwrap().status(),
        Status::Failed,
        "{report}"
    );
    assert!(report.to_string().contains(part), "{report}");
}

#[test]
fn the_oldest_request_is_named_and_all_handlers_are_dropped() {
    let mut fixture = Fixture::start();
    let mut newer = fixture.connect();
    let oldest = fixture.in_flight("/orders/7?token=secret");
    newer.request("/newer");
    let mut newest = Http2Caller::connect(fixture.address);
    newest.request("/newest");
    fixture.expect("began");
    fixture.expect("began");

    let report = fixture.stop_within(SHORT).close();

    assert_eq!(fixture.handlers.dropped.load(SeqCst), 3);
    assert_eq!(report.entry("Server").unwrap().status(), Status::Abandoned);
    let name = format!("waiting for GET /orders/7 from {}, ", oldest.address());
    assert_stuck_at(&report, &name);
    assert_stuck_at(&report, "s old, and 2 more requests");
    assert_eq!(oldest.rest(), b"");
    newest.socket.rest();
}

#[test]
fn a_callers_method_and_path_are_shortened_and_escaped() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.connect();
    let (method, path) = ("M".repeat(5000), "é".repeat(5000));
    caller.send(format!("{method} /\u{202e}\u{9b}x{path} HTTP/1.1\r\n\r\n"));
    fixture.expect("began");

    let report = fixture.stop_within(SHORT).close();

    assert_stuck_at(&report, r"MMM… /\u{202e}\u{9b}xééé");
    assert_stuck_at(&report, "é… from 127.0.0.1:");
    assert!(report.to_string().len() < 1000, "{report}");
}

#[test]
fn a_response_that_its_caller_does_not_read_is_named() {
    let mut fixture = Fixture::start();
    let _caller = fixture.in_flight("/bytes/50000000");

    let report = fixture.stop_within(SHORT).close();

    assert_stuck_at(&report, "waiting for GET /bytes/50000000 from");
}

#[test]
fn the_connections_of_a_blocked_runtime_are_cut_all_the_same() {
    let mut fixture = Fixture::start();
    let caller = fixture.in_flight("/stuck");
    let _blocked = fixture.block();

    let server = fixture.server.take().unwrap();
    let report = (server.start_teardown_with(Options::new().timeout(SHORT))).close();

    assert_eq!(report.entry("Server").unwrap().status(), Status::Abandoned);
    assert_eq!(caller.rest(), b"");
}

#[test]
fn the_service_is_gone_when_the_entry_ends() {
    let mut fixture = Fixture::start();
    let _callers = (fixture.kept_alive(), Http2Caller::connect(fixture.address));

    assert_clean(fixture.stop());

    assert_eq!(Arc::strong_count(&fixture.handlers), 1);
}

#[test]
fn panics_during_the_teardown_fail_the_entry() {
    let mut fixture = Fixture::start();
    let first = fixture.in_flight("/panic");
    let mut second = Http2Caller::connect(fixture.address);
    second.request("/panic-in-body");
    fixture.expect("began");

    let teardown = fixture.stop();
    let name = format!("the handler of GET /panic from {}", first.address());
    fixture.let_go();
    assert_eq!(first.rest(), b"");
    fixture.let_go();
    second.next_of(RST_STREAM);

    let failure = format!("{name} panicked: out of tea (and 1 more)");
    assert_failed(&teardown.close(), &failure);
}

#[test]
fn a_runtime_that_shuts_down_first_fails_the_entry() {
    let mut fixture = Fixture::start();
    let _caller = fixture.in_flight("/held");
    let server = fixture.server.take().unwrap();

    drop(fixture);

    assert_failed(&server.start_teardown().close(), "runtime shut down");
}
