//! A request is under way until its caller has been sent all of the response.

use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use teardown_http_tests::PATIENCE;

use crate::fixture::{Fixture, assert_clean, assert_outlasts_the_grace};
use crate::http2::{DATA, END_STREAM, HEADERS, Http2Caller};

/// More than the buffers of a loopback connection hold.
const HUGE: usize = 48 << 20;

#[test]
fn a_response_that_the_socket_has_not_taken_is_waited_for() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.in_flight(&format!("/bytes/{HUGE}"));

    let teardown = fixture.stop();
    assert_outlasts_the_grace(&teardown);

    assert_eq!(caller.answer().body.len(), HUGE);
    drop(caller);
    assert_clean(teardown);
}

/// The response fits the server's send buffer, but not the caller's receive buffer. Were the socket
/// closed, the next request would cause a reset, and that would discard the rest.
#[cfg(target_os = "linux")]
#[test]
fn a_response_that_the_kernel_has_not_sent_is_waited_for() {
    const LENGTH: usize = 600_000;
    for begins_before_the_teardown in [true, false] {
        let mut fixture = Fixture::start();
        let mut caller = fixture.connect();
        let path = format!("/bytes/{LENGTH}");
        let mut ask = |fixture: &Fixture| {
            caller.request(&path);
            fixture.expect("began");
        };
        let teardown = if begins_before_the_teardown {
            ask(&fixture);
            fixture.stop()
        } else {
            let (teardown, _its_turn) = fixture.stop_later();
            ask(&fixture);
            teardown
        };

        assert_outlasts_the_grace(&teardown);
        caller.request("/");

        assert_eq!(caller.answer().body.len(), LENGTH);
        drop(caller);
        assert_clean(teardown);
    }
}

/// The kernel would send on after the exit, but a container's network ends with its process.
#[cfg(target_os = "linux")]
#[test]
fn an_unsent_response_that_hyper_finished_before_the_teardown_is_waited_for() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.connect();
    caller.send("GET /bytes/600000 HTTP/1.0\r\n\r\n");
    fixture.expect("began");
    // The one worker answers this only after it has written the response above.
    drop(fixture.kept_alive());

    let teardown = fixture.stop();
    assert_outlasts_the_grace(&teardown);

    assert_eq!(caller.answer().body.len(), 600_000);
    drop(caller);
    assert_clean(teardown);
}

#[test]
fn input_that_follows_the_last_response_causes_no_reset_for_a_second() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.in_flight("/held");
    let teardown = fixture.stop();
    let began = Instant::now();
    fixture.let_go();
    assert!(caller.answer().says_close());

    // A reset would fail the write after the one that caused it.
    while began.elapsed() < PATIENCE && caller.0.get_mut().write(b"more").is_ok() {
        thread::sleep(Duration::from_millis(10));
    }

    assert!((Duration::from_secs(1)..PATIENCE).contains(&began.elapsed()));
    assert_clean(teardown);
}

#[test]
fn a_response_that_http2_flow_control_holds_back_is_waited_for() {
    let mut fixture = Fixture::start();
    let mut caller = Http2Caller::connect(fixture.address);
    let stream = caller.request("/bytes/100000");
    fixture.expect("began");

    let teardown = fixture.stop();
    assert_outlasts_the_grace(&teardown);
    caller.open_window(stream, 100_000);

    assert_eq!(caller.body().len(), 100_000);
    assert_clean(teardown);
}

#[test]
fn an_upload_that_goes_on_after_its_response_is_waited_for() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.connect();
    caller.send("PUT /upload HTTP/1.1\r\nhost: test\r\ncontent-length: 4\r\n\r\nab");
    assert_eq!(caller.answer().status, 200);

    let teardown = fixture.stop();
    assert_outlasts_the_grace(&teardown);
    caller.send("cd");

    fixture.expect(r#"uploaded Some(b"abcd")"#);
    assert_clean(teardown);
}

#[test]
fn an_http2_upload_that_goes_on_after_its_response_is_waited_for() {
    let mut fixture = Fixture::start();
    let mut caller = Http2Caller::connect(fixture.address);
    let stream = caller.open("/upload", 0);
    caller.send(DATA, 0, stream, b"ab");
    caller.next_of(HEADERS);

    let teardown = fixture.stop();
    caller.answer_ping();
    assert_outlasts_the_grace(&teardown);
    caller.send(DATA, END_STREAM, stream, b"cd");

    fixture.expect(r#"uploaded Some(b"abcd")"#);
    assert_clean(teardown);
}
