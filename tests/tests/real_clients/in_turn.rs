//! Each backend of the service in turn is slow, frozen, or rejects writes. Either every write that
//! the service acknowledged can be read back, or it exits with 1 and names that backend's client.

use std::thread;
use std::time::Duration;

use crate::servers::Condition::{self, Frozen, Healthy, Rejecting, Slow};
use crate::servers::texts;
use crate::stack::Stack;

/// `blamed` is the entry that must make the exit code 1. With none, nothing may be lost.
fn assert_accounts_for_every_write(backend: &'static str, is: Condition, blamed: Option<&str>) {
    let mut stack = Stack::where_backend(backend, is);
    match (backend, is) {
        // A pipe has no other way to be slow or to refuse.
        (_, Frozen) | ("logs", Slow) => stack.freeze(backend),
        ("logs", Rejecting) => stack.server(backend).process.kill(),
        _ => {}
    }
    let unanswered = write(&mut stack, backend, is);

    stack.signal();
    if (backend, is) == ("logs", Slow) {
        // The delay, and more than the second for which tracing-appender itself waits.
        thread::sleep(Duration::from_millis(3_500));
        stack.server(backend).process.thaw();
    }
    let outcome = stack.await_exit();

    assert!(unanswered.into_iter().all(|request| !request.succeeds()));
    match blamed {
        Some(path) => {
            outcome.assert_fails_and_names(path);
            stack.assert_nothing_lost_but_in(Some(backend));
        }
        None => {
            outcome.assert_blames(&[]);
            stack.assert_nothing_lost_but_in(None);
        }
    }
}

/// Records the writes that are acknowledged, and returns those that wait for a frozen server.
fn write(stack: &mut Stack, backend: &'static str, is: Condition) -> Vec<crate::http::Request> {
    // Each route, and whether it answers only once the backend has.
    let routes: &[_] = match backend {
        "consumer" => &[],
        "postgres" => &[("postgres", true), ("outbox", false)],
        _ => &[(backend, matches!(backend, "redis" | "rabbit"))],
    };
    // Together, the lines of the log are more than a pipe holds.
    let padding = "x".repeat(if backend == "logs" { 5_000 } else { 500 });
    let mut unanswered = Vec::new();
    for &(route, waits) in routes {
        for text in texts(&format!("{route}-{padding}"), 20) {
            let request = stack.send(&format!("/write/{route}/{text}"));
            if waits && is == Frozen {
                unanswered.push(request);
                break;
            }
            let is_acknowledged = request.succeeds();
            assert_eq!(is_acknowledged, !(waits && is == Rejecting));
            if is_acknowledged {
                stack.record(backend, text);
            }
        }
    }
    unanswered
}

#[test]
fn all_healthy() {
    assert_accounts_for_every_write("rabbit", Healthy, None);
}

macro_rules! in_turn {
    ($($backend:ident: frozen $frozen:expr, rejecting $rejecting:expr;)*) => {$(
        mod $backend {
            use super::*;

            #[test]
            fn slow() {
                assert_accounts_for_every_write(stringify!($backend), Slow, None);
            }

            #[test]
            fn frozen() {
                assert_accounts_for_every_write(stringify!($backend), Frozen, Some($frozen));
            }

            #[test]
            fn rejecting() {
                assert_accounts_for_every_write(stringify!($backend), Rejecting, $rejecting);
            }
        }
    )*};
}

in_turn! {
    postgres: frozen "outbox", rejecting Some("outbox");
    redis: frozen "state.redis", rejecting None;
    nats: frozen "state.nats", rejecting Some("state.nats");
    producer: frozen "state.producer", rejecting Some("state.producer");
    consumer: frozen "consumer", rejecting Some("consumer");
    rabbit: frozen "state.rabbit", rejecting Some("state.rabbit");
    traces: frozen "traces", rejecting Some("traces");
    logs: frozen "logs", rejecting Some("logs");
}
