//! SIGTERM arrives under load, with requests in flight to every backend.

use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use teardown_tests::PATIENCE;

use crate::http::Request;
use crate::outcome::{ABANDONED, Outcome, TIMED_OUT};
use crate::process::text_of;
use crate::servers::text;
use crate::stack::Stack;

/// For each backend. It keeps the spans within the exporter's queue, which drops the excess.
const MOST_WRITES: usize = 1_500;
const WRITES_BEFORE_THE_FAULT: usize = 100;

/// Writes until the service stops answering, and returns what it acknowledged.
fn load(address: &str, backend: &str, warm: &Sender<()>) -> Vec<String> {
    let mut acknowledged = Vec::new();
    for number in 1..=MOST_WRITES {
        let text = text("load", number);
        let request = Request::send(address, &format!("/write/{backend}/{text}"));
        if !request.is_ok_and(Request::succeeds) {
            break;
        }
        acknowledged.push(text);
        if number == WRITES_BEFORE_THE_FAULT {
            warm.send(()).unwrap();
        }
        thread::sleep(Duration::from_millis(2));
    }
    acknowledged
}

/// With a frozen backend, a handler is stuck too.
fn terminate_under_load(mut stack: Stack, frozen: Option<&'static str>) -> Outcome {
    let late = text("late", 0);
    let (warm, warmed) = mpsc::channel();
    let (mut in_flight, mut loads) = (Vec::new(), Vec::new());
    for backend in stack.writable() {
        let request = stack.send(&format!("/write-late/{backend}/{late}"));
        let holding = format!("holding a write to {backend}");
        stack.service.await_line(&holding);
        in_flight.push((backend, request));

        let (address, warm) = (stack.address.clone(), warm.clone());
        let load = thread::spawn(move || load(&address, backend, &warm));
        loads.push((backend, load));
    }
    for _ in &loads {
        warmed.recv_timeout(PATIENCE).unwrap();
    }
    let _stuck = frozen.map(|backend| {
        let request = stack.send("/stuck");
        stack.service.await_line("holding a request");
        stack.freeze(backend);
        if backend == "postgres" {
            // The give-up drops the handlers, and with them their connections. This one stays.
            assert!(stack.send("/clog/postgres").succeeds());
        }
        request
    });

    let outcome = stack.terminate();

    for (backend, request) in in_flight {
        if Some(backend) != frozen {
            assert!(request.succeeds(), "the late write to {backend} failed");
            stack.record(backend, late.clone());
        }
    }
    for (backend, load) in loads {
        for text in load.join().unwrap() {
            stack.record(backend, text);
        }
    }
    stack.assert_healthy_backends_lost_nothing();
    if let Some(backend) = frozen {
        let log = text_of(stack.termination_log.path());
        assert!(log.contains(&format!("state.{backend}")), "{log}");
    }
    outcome
}

#[test]
fn all_backends_healthy() {
    terminate_under_load(Stack::with_rabbit(), None).assert_blames(&[]);
}

#[test]
fn postgres_frozen() {
    let outcome = terminate_under_load(Stack::with_rabbit(), Some("postgres"));
    outcome.assert_blames(&[("http", ABANDONED), ("state.postgres", ABANDONED)]);
    outcome.assert_stuck_at("state.postgres", &["waiting for", "in use"]);
    outcome.assert_stuck_at("http", &["waiting for POST /"]);
}

/// A handler's blocking call never returns, which would hold up a plain drop of the runtime. It
/// keeps the connection's lock.
#[test]
fn redis_frozen() {
    let outcome = terminate_under_load(Stack::start(), Some("redis"));
    outcome.assert_blames(&[("http", ABANDONED), ("state.redis", ABANDONED)]);
    outcome.assert_stuck_at("state.redis", &["lock"]);
}

#[test]
fn kafka_frozen() {
    let outcome = terminate_under_load(Stack::start(), Some("producer"));
    outcome.assert_blames(&[("http", ABANDONED), ("state.producer", TIMED_OUT)]);
    outcome.assert_stuck_at(
        "state.producer",
        &["waiting for the brokers to acknowledge"],
    );
}
