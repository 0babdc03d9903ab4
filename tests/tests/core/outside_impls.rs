//! What a hand-written impl can do with the public API alone.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use teardown_core::{
    ArcField, BoundedShutdown, BoundedTeardown, CloseByReference, Plan, Report, SharedHandle,
    Status,
};

use crate::paused_clock::on_paused_clock;
use crate::support::*;

fn stuck_at(report: &Report, path: &str) -> Option<String> {
    let stuck_at = report.entry(path).unwrap().stuck_at();
    stuck_at.map(ToString::to_string)
}

#[test]
fn a_client_that_runs_out_of_time_is_described() {
    let clients = [
        ("blocks", stuck()),
        ("pending", healthy().shutdown_async(pending::<()>())),
        ("answers", healthy().await_termination(|_| false)),
        ("polls", {
            healthy().await_with_clock(|clock| async move { clock.until(|| false).await })
        }),
    ];
    let described = clients.map(|(name, it)| (name, it.describe(move || format!("2 of {name}"))));
    let report = close_within(SHORT, group(described));

    for name in ["blocks", "pending", "answers", "polls"] {
        let expected = format!("2 of {name}");
        assert_eq!(stuck_at(&report, name), Some(expected), "{report}");
    }
}

#[test]
fn an_empty_or_panicking_description_leaves_the_entry_as_it_is() {
    let not_done = || healthy().await_termination(|_| false);
    let report = close(group([
        ("empty", not_done().describe(String::new)),
        ("panics", not_done().describe(|| panic!("in describe"))),
    ]));

    for name in ["empty", "panics"] {
        assert_eq!(report.entry(name).unwrap().status(), Status::Incomplete);
        assert_eq!(stuck_at(&report, name), None);
    }
}

#[test]
fn a_client_that_the_description_holds_is_dropped_in_its_own_entry() {
    struct PanicsInDrop;
    impl Drop for PanicsInDrop {
        fn drop(&mut self) {
            panic!("in drop");
        }
    }
    let client = PanicsInDrop;
    let report = close(group([(
        "client",
        healthy().describe(move || size_of_val(&client).to_string()),
    )]));

    assert_eq!(report.entry("client").unwrap().status(), Status::Panicked);
}

#[test]
fn the_clock_needs_no_runtime() {
    let report = close(healthy().await_with_clock(|clock| async move {
        let (before, mut calls) = (clock.remaining(), 0..);
        clock.until(|| calls.next() == Some(3)).await;
        assert!(clock.remaining() < before);
        assert_eq!(clock.timeout(Duration::ZERO, async { 7 }).await, Some(7));
        assert_eq!(clock.timeout(Duration::ZERO, pending::<()>()).await, None);
    }));

    assert!(report.is_clean(), "{report}");
}

#[test]
fn the_clock_is_paused_with_the_teardowns() {
    let hour = Duration::from_secs(3600);
    let client = healthy().await_with_clock(move |clock| async move {
        clock.timeout(hour, pending::<()>()).await;
    });
    let report = on_paused_clock(within(2 * hour), client);

    assert!(report.is_clean(), "{report}");
    assert_eq!(report.elapsed(), hour);
}

#[derive(Clone)]
struct Pool(Arc<AtomicUsize>);

impl BoundedTeardown for Pool {
    fn into_plan(self) -> Plan {
        let close = move || _ = self.0.fetch_add(1, SeqCst);
        BoundedShutdown::new("Pool").shutdown(close).into_plan()
    }
}

impl SharedHandle for Pool {}

struct Connection(Arc<AtomicUsize>);

impl CloseByReference for Connection {
    fn plan(connection: ArcField<Self>) -> Plan {
        Pool(Arc::clone(&connection.0)).into_plan()
    }
}

#[test]
fn outside_types_are_bare_fields_in_an_arc() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct State {
        #[teardown]
        pool: Pool,
        #[teardown]
        connection: Option<Connection>,
    }
    let closes = Arc::new(AtomicUsize::new(0));
    let state = Arc::new(State {
        pool: Pool(closes.clone()),
        connection: Some(Connection(closes.clone())),
    });
    let report = close(Arc::clone(&state));

    assert_completed(&report, "pool");
    assert_completed(&report, "connection");
    assert_eq!(closes.load(SeqCst), 2);
}
