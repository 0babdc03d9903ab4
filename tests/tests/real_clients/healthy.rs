//! What a client accepted before its teardown is on the server after the process has gone.

use std::fs;

use crate::alone::Alone;
use crate::outcome::Outcome;
use crate::process::{Process, role};
use crate::servers::{Condition, Server, text, texts};
use crate::stack::Stack;

/// Writes through the first server's client; the others are only there to connect to.
fn delivers<const N: usize>(servers: [Server; N]) -> [Server; N] {
    delivers_through(servers[0].name, servers)
}

fn delivers_through<const N: usize>(client: &str, mut servers: [Server; N]) -> [Server; N] {
    let texts = texts(client, 500);
    Alone::start(client, &texts, &servers)
        .outcome()
        .assert_blames(&[]);
    servers[0].assert_holds(&texts);
    servers
}

#[test]
fn sqlx_waits_for_an_open_transaction() {
    delivers([Server::postgres()]);
}

#[test]
fn deadpool_waits_for_an_object_in_use() {
    delivers_through("deadpool", [Server::postgres()]);
}

#[test]
fn blocking_postgres_keeps_its_writes() {
    delivers_through("blocking-postgres", [Server::postgres()]);
}

#[test]
fn lapin_has_its_messages_read() {
    delivers([Server::rabbit()]);
}

#[test]
fn all_three_providers_export_over_grpc_before_their_runtime_goes() {
    let (texts, mut servers) = (texts("telemetry", 100), [Server::traces()]);
    Alone::start("telemetry", &texts, &servers)
        .outcome()
        .assert_blames(&[]);
    for provider in ["traces", "metrics", "logs"] {
        let marked = texts.iter().map(|text| format!("{provider}:{text}"));
        servers[0].assert_holds(&Vec::from_iter(marked));
    }
}

#[test]
fn a_journal_writes_its_buffer() {
    let (texts, file) = (
        texts("journal", 500),
        tempfile::NamedTempFile::new().unwrap(),
    );
    let mut program = role("alone");
    program.arg("journal").args(&texts).env("logs", file.path());

    Outcome::of(&mut Process::spawn(&mut program)).assert_blames(&[]);
    assert!(
        fs::read_to_string(&file)
            .unwrap()
            .ends_with(&texts.concat())
    );
}

#[test]
fn redis_quits_after_its_writes() {
    let [mut redis] = delivers([Server::redis()]);
    assert!(redis.contents().contains("cmdstat_quit:calls=1,"));
}

#[test]
fn nats_sends_its_queue() {
    delivers([Server::nats()]);
}

#[test]
fn a_kafka_producer_sends_its_queue() {
    delivers([Server::producer()]);
}

#[test]
fn opentelemetry_exports_its_batch() {
    delivers([Server::traces(), Server::logs()]);
}

#[test]
fn the_appender_writes_its_queue() {
    delivers([Server::logs(), Server::traces()]);
}

#[test]
fn a_kafka_consumer_commits_what_it_read() {
    let texts = texts("consumer", 500);
    let mut kafka = Server::consumer(&texts, Condition::Healthy);
    let mut program = Process::spawn(
        role("alone")
            .arg("consumer")
            .env("consumer", &kafka.address),
    );
    program.await_line(texts.last().unwrap());
    assert_eq!(kafka.contents(), "");

    program.terminate();

    Outcome::of(&mut program).assert_blames(&[]);
    kafka.assert_holds(&texts);
}

#[test]
fn axum_answers_a_request_in_flight_and_ends_a_stream() {
    let mut stack = Stack::start();
    let late = text("late", 0);
    let request = stack.send(&format!("/write-late/postgres/{late}"));
    let stream = stack.send("/events");
    stack.service.await_line("holding a write");
    stack.service.await_line("holding a stream");

    stack.terminate().assert_blames(&[]);

    assert!(request.succeeds());
    assert!(stream.response().ends_with("0\r\n\r\n"), "no last chunk");
    stack.record("postgres", late);
    stack.assert_healthy_backends_lost_nothing();
}
