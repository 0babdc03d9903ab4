//! The recipes that have no server.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rayon::ThreadPoolBuilder;
use rusqlite::Connection;
use teardown_core::{BoundedTeardown, Plan, Status};
use teardown_tests::PATIENCE;
use tempfile::NamedTempFile;

use crate::claims::{assert_clean, assert_failed, in_a_hurry, stragglers};
use crate::recipes::plugins::{Hook, Host, Plugin};
use crate::recipes::{compute, sqlite};

/// Keeps the file locked for as long as it is open.
fn exclusive_database(file: &NamedTempFile) -> Connection {
    let db = Connection::open(file).unwrap();
    let setup = "PRAGMA locking_mode = EXCLUSIVE; CREATE TABLE writes AS SELECT 'kept' AS body";
    db.execute_batch(setup).unwrap();
    db
}

/// Waits for the lock.
fn rows(file: &NamedTempFile) -> String {
    let db = Connection::open(file).unwrap();
    db.busy_timeout(PATIENCE).unwrap();
    let all = "SELECT group_concat(body) FROM writes";
    db.query_row(all, [], |row| row.get(0)).unwrap()
}

#[test]
fn sqlite_closes_and_keeps_what_was_committed() {
    let file = NamedTempFile::new().unwrap();
    let db = exclusive_database(&file);
    assert_clean(&sqlite::Store { db }.start_teardown().close());
    assert_eq!(rows(&file), "kept");
}

#[test]
fn sqlite_reports_an_open_transaction() {
    let file = NamedTempFile::new().unwrap();
    let db = exclusive_database(&file);
    let uncommitted = "BEGIN; INSERT INTO writes VALUES ('lost')";
    db.execute_batch(uncommitted).unwrap();
    let report = sqlite::Store { db }.start_teardown().close();
    assert_failed(&report, "rolled back");
    assert_eq!(rows(&file), "kept");
}

#[test]
fn sqlite_is_interrupted_in_an_endless_statement_and_lets_go_of_its_file() {
    let file = NamedTempFile::new().unwrap();
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n";
    let report = in_a_hurry(sqlite::closing(exclusive_database(&file), endless));
    assert_eq!(stragglers(&report), ["SQLite Abandoned"]);
    assert_eq!(rows(&file), "kept");
}

#[test]
fn rayon_finishes_its_queue() {
    let compute = compute::start(ThreadPoolBuilder::new().num_threads(2)).unwrap();
    let done = Arc::new(AtomicUsize::new(0));
    for _ in 0..100 {
        let done = done.clone();
        compute.pool.spawn(move || {
            thread::sleep(Duration::from_millis(2));
            done.fetch_add(1, SeqCst);
        });
    }
    assert_clean(&compute.start_teardown().close());
    assert_eq!(done.load(SeqCst), 100);
}

#[test]
fn rayon_with_a_stuck_job() {
    let compute = compute::start(ThreadPoolBuilder::new().num_threads(1)).unwrap();
    let (_hold, held) = mpsc::channel::<()>();
    compute.pool.spawn(move || _ = held.recv());
    assert_eq!(stragglers(&in_a_hurry(compute)), ["threads[0] Abandoned"]);
}

/// Stops once it gets a message, and fails if none can come.
#[derive(BoundedTeardown)]
struct Waiting {
    #[teardown(await_termination = permission.recv())]
    permission: mpsc::Receiver<()>,
}

impl Plugin for Waiting {
    fn teardown(self: Box<Self>) -> Plan {
        self.into_plan()
    }
}

struct Counting(AtomicUsize);

impl Hook for Counting {
    fn stop(&self) -> io::Result<()> {
        self.0.fetch_add(1, SeqCst);
        Ok(())
    }
}

#[test]
fn a_stuck_plugin_is_named_and_the_others_stop() {
    let plugin = |name: &str| {
        let (permit, permission) = mpsc::channel();
        let plugin: Box<dyn Plugin> = Box::new(Waiting { permission });
        (permit, (name.to_owned(), plugin))
    };
    let ((permit, healthy), (_withheld, stuck)) = (plugin("healthy"), plugin("stuck"));
    permit.send(()).unwrap();
    let hook = Arc::new(Counting(AtomicUsize::new(0)));

    let report = in_a_hurry(Host {
        plugins: BTreeMap::from([healthy, stuck]),
        hooks: vec![hook.clone()],
    });

    assert_eq!(stragglers(&report), ["plugins[stuck].permission Abandoned"]);
    let healthy = report.entry("plugins[healthy].permission").unwrap();
    assert_eq!(healthy.status(), Status::Completed);
    assert_eq!(hook.0.load(SeqCst), 1);
}
