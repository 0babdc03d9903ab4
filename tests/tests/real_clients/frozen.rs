//! One client is stuck. The report names it and says where, the others keep their data, and the
//! process exits on time.

use crate::alone::Alone;
use crate::outcome::{ABANDONED, Outcome, TIMED_OUT};
use crate::servers::Server;
use crate::stack::Stack;

fn clogged(mut stack: Stack, backend: &'static str) -> Stack {
    stack.freeze(backend);
    assert!(stack.send(&format!("/clog/{backend}")).succeeds());
    stack
}

/// The log is itself torn down, so this also shows that the warning is written before that.
#[track_caller]
fn assert_survives(mut stack: Stack, path: &str, statuses: &[&str], stuck_at: &[&str]) {
    let outcome = stack.terminate();
    outcome.assert_blames(&[(path, statuses)]);
    outcome.assert_stuck_at(path, stuck_at);
    stack.assert_healthy_backends_lost_nothing();
    let log = stack.server("logs").final_contents();
    let warned = |line: &str| line.contains("WARN") && line.contains(path);
    assert!(log.lines().any(warned), "no warning for {path} in:\n{log}");
}

/// For a client that the service does not have.
fn frozen_alone(client: &str, server: Server) -> Outcome {
    let servers = [server];
    let program = Alone::hurried(client, &servers);
    servers[0].process.freeze();
    program.terminate()
}

#[test]
fn sqlx_in_the_middle_of_a_query() {
    let stack = clogged(Stack::start(), "postgres");
    assert_survives(
        stack,
        "state.postgres",
        ABANDONED,
        &["waiting for", "in use"],
    );
}

#[test]
fn a_task_in_the_middle_of_a_query() {
    let outcome = frozen_alone("query", Server::postgres());
    outcome.assert_blames(&[("client", ABANDONED)]);
    outcome.assert_stuck_at("client", &["sqlx_postgres", "real-clients/write.rs"]);
}

#[test]
fn deadpool_in_the_middle_of_a_query() {
    let outcome = frozen_alone("deadpool", Server::postgres());
    outcome.assert_blames(&[("client", ABANDONED)]);
    outcome.assert_stuck_at("client", &["waiting for 1 object in use"]);
}

#[test]
fn blocking_postgres_with_an_unanswered_request() {
    frozen_alone("blocking-postgres", Server::postgres())
        .assert_blames(&[("client.db", ABANDONED)]);
}

#[test]
fn redis() {
    let mut stack = clogged(Stack::start(), "redis");
    let peer = stack.server("redis").address.replace("redis://", "");
    assert_survives(stack, "state.redis", ABANDONED, &["recv", &peer]);
}

#[test]
fn nats_with_a_backlog() {
    let stack = clogged(Stack::start(), "nats");
    assert_survives(stack, "state.nats", ABANDONED, &["waiting for the server"]);
}

#[test]
fn nats_with_a_backlog_that_fits_in_the_socket() {
    let mut stack = Stack::start();
    stack.freeze("nats");
    assert!(stack.send("/write/nats/unread").succeeds());
    assert_survives(stack, "state.nats", ABANDONED, &["waiting for the server"]);
}

#[test]
fn lapin() {
    let stack = clogged(Stack::with_rabbit(), "rabbit");
    assert_survives(
        stack,
        "state.rabbit",
        ABANDONED,
        &["waiting for the broker"],
    );
}

#[test]
fn a_kafka_producer() {
    let stack = clogged(Stack::start(), "producer");
    let stuck_at = ["waiting for the brokers to acknowledge", "message"];
    assert_survives(stack, "state.producer", TIMED_OUT, &stuck_at);
}

#[test]
fn a_kafka_consumer() {
    let mut stack = Stack::start();
    stack.freeze("consumer");
    assert_survives(stack, "consumer", ABANDONED, &[]);
}

#[test]
fn opentelemetry() {
    let stack = clogged(Stack::start(), "traces");
    assert_survives(
        stack,
        "traces",
        TIMED_OUT,
        &["waiting for the export of", "spans"],
    );
}

#[test]
fn all_three_providers_over_grpc() {
    let outcome = frozen_alone("telemetry", Server::traces());
    let paths = ["client.traces", "client.metrics", "client.logs"];
    outcome.assert_blames(&paths.map(|path| (path, TIMED_OUT)));
}

#[test]
fn the_appender() {
    let mut stack = clogged(Stack::start(), "logs");
    stack
        .terminate()
        .assert_blames(&[("logs", &["Incomplete"])]);
    stack.assert_healthy_backends_lost_nothing();
}

#[test]
fn a_journal() {
    frozen_alone("journal", Server::logs()).assert_blames(&[("client", ABANDONED)]);
}

#[test]
fn axum_with_a_stuck_handler() {
    let mut stack = Stack::start();
    let _request = stack.send("/stuck");
    stack.service.await_line("holding a request");
    assert_survives(stack, "http", ABANDONED, &["waiting for POST /stuck from"]);
}

#[test]
fn axum_with_an_open_event_stream() {
    let mut stack = Stack::start();
    let _stream = stack.send("/endless-events");
    stack.service.await_line("holding a stream");
    assert_survives(
        stack,
        "http",
        ABANDONED,
        &["waiting for POST /endless-events from"],
    );
}
