//! The keys that state an intent: `skip`, `beside` and `best_effort`.

use std::sync::{Arc, Barrier};

use teardown_core::{BoundedTeardown, Status};
use teardown_tests::paths;

use crate::log::{Client, Log, clean_report};

#[derive(BoundedTeardown)]
struct Store(#[teardown(shutdown = _0.close())] Client);

#[test]
fn a_skipped_field_can_be_lent_and_is_only_dropped_last() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(skip)]
        store: Store,
        #[teardown(with = store, shutdown = store.0.note(http))]
        http: &'static str,
    }
    let log = Log::default();
    let (store, http) = (Store(log.client("store")), "read");
    assert_eq!(paths(&clean_report(Service { store, http })), ["http"]);
    assert_eq!(log.events(), ["store.read", "store.drop"]);
}

#[test]
fn fields_that_are_beside_each_other_run_at_once() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(beside = b, shutdown = _ = a.wait())]
        a: Arc<Barrier>,
        #[teardown(beside = a, shutdown = _ = b.wait())]
        b: Arc<Barrier>,
    }
    let a = Arc::new(Barrier::new(2));
    let b = Arc::clone(&a);
    assert_eq!(paths(&clean_report(Service { a, b })), ["a", "b"]);
}

#[test]
fn a_best_effort_field_keeps_its_status_and_marks_its_entries() {
    #[derive(BoundedTeardown)]
    struct Exporter(#[teardown(shutdown = Err::<(), _>(_0))] &'static str);
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(best_effort)]
        traces: Exporter,
        #[teardown]
        audit: Exporter,
    }
    let (traces, audit) = (Exporter("refused"), Exporter("refused"));
    let report = Service { traces, audit }.start_teardown().close();
    let entries = report.entries();
    let entries = Vec::from_iter(entries.map(|it| (it.status(), it.is_best_effort())));
    assert_eq!(entries, [(Status::Failed, true), (Status::Failed, false)]);
}

#[test]
fn every_format_of_the_order_shows_the_keys() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(best_effort)]
        traces: Store,
        #[teardown(last_owner, beside = traces)]
        db: Arc<Store>,
        #[teardown(skip)]
        borrowed: Store,
    }
    let order = Service::teardown_order();
    for text in [
        order.to_string(),
        order.to_markdown(),
        order.to_mermaid(),
        order.to_dot(),
    ] {
        for key in ["best_effort", "last_owner", "beside = traces", "skip"] {
            assert!(text.contains(key), "`{key}` is not in:\n{text}");
        }
    }
}
