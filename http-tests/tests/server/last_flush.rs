//! The last run of a `Task::every` misses no request, though no `after` says so.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use teardown_core::http::Server;
use teardown_core::worker::Task;
use teardown_core::{BoundedTeardown, Group, Options, Status};
use teardown_http_tests::{PATIENCE, eventually};

use crate::fixture::{Fixture, assert_clean, assert_outlasts_the_grace};

#[derive(BoundedTeardown)]
struct Unordered<S: BoundedTeardown, F: BoundedTeardown> {
    #[teardown]
    flush: F,
    #[teardown]
    http: S,
}

#[derive(BoundedTeardown)]
struct Nested<T: BoundedTeardown>(#[teardown] T);

/// A periodic task whose only run is its last, and the count of its runs.
fn flush(fixture: &Fixture) -> (Task, Arc<AtomicUsize>) {
    let _entered = fixture.runtime.enter();
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&runs);
    let run = async move || _ = counted.fetch_add(1, SeqCst);
    (Task::every("flush", Duration::from_secs(3600), run), runs)
}

fn patiently() -> Options {
    Options::new().timeout(PATIENCE)
}

fn assert_flushes_after_the_request<T: BoundedTeardown>(hold: impl FnOnce(Server, Task) -> T) {
    let mut fixture = Fixture::start();
    let mut caller = fixture.in_flight("/held");
    let (flush, runs) = flush(&fixture);

    let teardown = hold(fixture.server.take().unwrap(), flush).start_teardown_with(patiently());
    fixture.await_closed_listener();
    assert_outlasts_the_grace(&teardown);
    assert_eq!(runs.load(SeqCst), 0);
    fixture.let_go();

    assert_eq!(caller.answer().body, "answered");
    assert_clean(teardown);
    assert_eq!(runs.load(SeqCst), 1);
}

fn assert_flushes_during_the_request<T: BoundedTeardown>(hold: impl FnOnce(Server, Task) -> T) {
    let mut fixture = Fixture::start();
    let mut caller = fixture.in_flight("/held");
    let (flush, runs) = flush(&fixture);

    let teardown = hold(fixture.server.take().unwrap(), flush).start_teardown_with(patiently());
    eventually("the last run", || runs.load(SeqCst) == 1);
    fixture.let_go();

    assert_eq!(caller.answer().body, "answered");
    assert_clean(teardown);
}

#[test]
fn it_waits_for_a_server_in_the_same_struct() {
    assert_flushes_after_the_request(|http, flush| Unordered { flush, http });
}

#[test]
fn it_waits_through_structs_and_containers() {
    assert_flushes_after_the_request(|http, flush| Unordered {
        flush: Nested(Some(vec![flush])),
        http: Box::new([Nested(http)]),
    });
}

#[test]
fn it_waits_in_a_tuple() {
    assert_flushes_after_the_request(|http, flush| (http, flush));
}

#[test]
fn it_waits_for_each_server_of_a_group() {
    let mut idle = Fixture::start();
    assert_flushes_after_the_request(|http, flush| {
        let mut group = Group::new();
        let idle = group.add("idle", idle.server.take().unwrap());
        group.add_after("flush", flush, [idle]);
        group.add("http", http);
        group
    });
}

#[test]
fn an_order_that_is_declared_wins_even_if_it_is_indirect() {
    #[derive(BoundedTeardown)]
    struct FlushFirst {
        #[teardown(before = between)]
        flush: Task,
        #[teardown(shutdown = ())]
        between: (),
        #[teardown(after = between)]
        http: Server,
    }
    assert_flushes_during_the_request(|http, flush| FlushFirst {
        flush,
        between: (),
        http,
    });
}

#[test]
fn a_part_with_a_server_of_its_own_waits_for_no_other() {
    let mut idle = Fixture::start();
    let own = idle.server.take().unwrap();
    assert_flushes_during_the_request(|http, flush| (Unordered { flush, http: own }, http));
}

#[test]
fn declared_orders_that_cross_two_servers_make_no_cycle() {
    let (mut first, mut second) = (Fixture::start(), Fixture::start());
    let ((a, runs_of_a), (b, runs_of_b)) = (flush(&first), flush(&second));
    let mut group = Group::new();
    let (a, b) = (group.add("a", a), group.add("b", b));
    group.add_after("first", first.server.take().unwrap(), [a]);
    group.add_after("second", second.server.take().unwrap(), [b]);

    assert_clean(group.start_teardown_with(patiently()));
    assert_eq!((runs_of_a.load(SeqCst), runs_of_b.load(SeqCst)), (1, 1));
}

#[test]
fn it_still_runs_behind_a_server_that_is_stuck() {
    let mut fixture = Fixture::start();
    let _caller = fixture.in_flight("/stuck");
    let (flush, runs) = flush(&fixture);
    let http = fixture.server.take().unwrap();

    let options = Options::new().timeout(Duration::from_secs(6));
    let options = options.reserve(Duration::from_secs(3));
    let report = Unordered { flush, http }
        .start_teardown_with(options)
        .close();

    let status = |path| report.entry(path).unwrap().status();
    assert_eq!(status("http"), Status::Abandoned, "{report}");
    assert_eq!(status("flush"), Status::Completed, "{report}");
    assert_eq!(runs.load(SeqCst), 1);
}
