//! The recipes for tokio-postgres, async redis and redb.

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, thread};

use redb::{Database, Durability, ReadableDatabase, ReadableTableMetadata, TableDefinition};
use redis::aio::MultiplexedConnection;
use rustix::process::Signal;
use teardown_core::{Report, Teardown};
use teardown_writer_tests::recipes::{postgres::Postgres, redis::Cache, store::Store};
use tokio::time::{sleep, timeout};
use tokio_postgres::NoTls;

use crate::servers::Server;
use crate::support::*;

async fn postgres(port: u16) -> Postgres {
    let settings = format!("host=127.0.0.1 port={port} user=test dbname=postgres");
    let (client, connection) = tokio_postgres::connect(&settings, NoTls).await.unwrap();
    let (client, connection) = (Arc::new(client), tokio::spawn(connection));
    Postgres { client, connection }
}

/// Sends 200 kB of requests over a slow link, and drops each after its first poll.
async fn postgres_with_a_backlog(server: &Server, table: &str) -> Postgres {
    let writer = postgres(server.behind_a_slow_link()).await;
    let create = format!("CREATE TABLE {table} (body text)");
    writer.client.batch_execute(&create).await.unwrap();
    let insert = format!("INSERT INTO {table} VALUES ('{}')", "x".repeat(2000));
    for _ in 0..100 {
        drop_after_a_poll(writer.client.batch_execute(&insert)).await;
    }
    writer
}

async fn drop_after_a_poll(request: impl Future) {
    tokio::select! { biased; _ = request => {} () = async {} => {} }
}

#[tokio::test]
async fn postgres_has_run_every_request_that_was_sent() {
    let server = Server::postgres();
    let reader = postgres(server.port).await;
    let rows = async |table: &str| {
        let query = format!("TABLE {table}");
        reader.client.query(&query, &[]).await.unwrap().len()
    };

    let writer = postgres_with_a_backlog(&server, "dropped").await;
    assert_clean(&start(only(|| drop(writer))).await);
    assert!(rows("dropped").await < 100);

    assert_clean(&start(postgres_with_a_backlog(&server, "closed").await).await);
    assert_eq!(rows("closed").await, 100);

    let writer = postgres(server.port).await;
    drop_after_a_poll(writer.client.batch_execute("SELECT pg_sleep(60)")).await;
    assert!(!start_within(SHORT, writer).await.is_clean());

    let writer = postgres_with_a_backlog(&server, "crashed").await;
    drop(server);
    assert_failed(&start(writer).await, "");
}

async fn redis(port: u16) -> MultiplexedConnection {
    let client = redis::Client::open(("127.0.0.1", port)).unwrap();
    let config = redis::AsyncConnectionConfig::new().set_connection_timeout(Some(PATIENCE));
    let config = config.set_response_timeout(Some(PATIENCE));
    let connecting = client.get_multiplexed_async_connection_with_config(&config);
    connecting.await.unwrap()
}

/// Gives the report, and how many of 40 writes the server had made by then.
async fn close_redis_with_a_backlog(close: fn(Cache) -> Teardown) -> (Report, usize) {
    let server = Server::redis();
    let mut reader = redis(server.port).await;
    let mut connection = redis(server.behind_a_slow_link()).await;
    connection.set_response_timeout(Duration::from_millis(500));
    for _ in 0..40 {
        let mut push = redis::cmd("RPUSH");
        push.arg("list").arg(&[7u8; 5000][..]);
        _ = timeout(Duration::from_millis(1), push.exec_async(&mut connection)).await;
    }
    let report = close(Cache { connection }).await;
    let length = redis::cmd("LLEN")
        .arg("list")
        .query_async(&mut reader)
        .await;
    (report, length.unwrap())
}

#[tokio::test]
async fn dropping_a_redis_connection_does_not_wait_for_its_requests() {
    let (report, writes) = close_redis_with_a_backlog(|it| start(only(|| drop(it)))).await;
    assert_clean(&report);
    assert!(writes < 40);
}

#[tokio::test]
async fn redis_has_run_every_request_that_was_sent() {
    let (report, writes) = close_redis_with_a_backlog(start).await;
    assert_clean(&report);
    assert_eq!(writes, 40);
}

#[tokio::test]
async fn a_frozen_redis_uses_the_budget() {
    let mut server = Server::redis();
    let connection = redis(server.port).await;
    server.signal(Signal::STOP);
    sleep(Duration::from_millis(100)).await;

    let report = start_within(SHORT, Cache { connection }).await;
    assert!(
        !report.is_clean() && report.elapsed() > SHORT / 2,
        "{report}"
    );
}

const TABLE: TableDefinition<u64, ()> = TableDefinition::new("rows");

fn insert(database: &Database, row: u64, durability: Durability) {
    let mut transaction = database.begin_write().unwrap();
    transaction.set_durability(durability).unwrap();
    transaction
        .open_table(TABLE)
        .unwrap()
        .insert(row, ())
        .unwrap();
    transaction.commit().unwrap();
}

/// Gives how many of three rows an exit after the teardown would leave. Another owner writes the
/// last, and lets go when the teardown has ended or two seconds have passed.
fn rows_after(close: fn(Store) -> Teardown) -> u64 {
    let folder = tempfile::tempdir().unwrap();
    let (file, copy) = (folder.path().join("file"), folder.path().join("copy"));
    let database = Arc::new(Database::create(&file).unwrap());
    insert(&database, 1, Durability::Immediate);
    insert(&database, 2, Durability::None);
    let (other, (_copied, copying)) = (database.clone(), mpsc::channel::<()>());
    thread::spawn(move || {
        _ = copying.recv_timeout(4 * A_WHILE);
        insert(&other, 3, Durability::None);
    });

    assert_clean(&close(Store { database }).close());
    fs::copy(file, &copy).unwrap();
    let reopened = Database::open(copy).unwrap();
    let table = reopened.begin_read().unwrap().open_table(TABLE).unwrap();
    table.len().unwrap()
}

#[test]
fn dropping_one_clone_of_a_store_leaves_commits_in_memory() {
    assert_eq!(rows_after(|store| start(only(|| drop(store)))), 1);
}

#[test]
fn a_store_is_closed_after_its_last_owner() {
    assert_eq!(rows_after(start), 3);
}
