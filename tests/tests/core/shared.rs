use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Instant;

use teardown_core::{BoundedShutdown, BoundedTeardown, Group, SharedTeardown, Status, Step};
use teardown_tests::PATIENCE;
use teardown_tests::latch::Latch;

use crate::support::*;

fn counted(steps: &Latch) -> BoundedShutdown {
    BoundedShutdown::new("client").shutdown(steps.raiser())
}

#[test]
fn racing_starts_run_the_steps_the_release_and_the_counter_once() {
    for _ in 0..50 {
        let (steps, releases) = (Latch::new(), Latch::new());
        let counter = Arc::new(AtomicU64::new(0));
        let client = counted(&steps)
            .await_termination(|_| false)
            .release(releases.raiser());
        let shared = SharedTeardown::new(client.counter(counter.clone()));
        let barrier = Barrier::new(4);

        let tables = thread::scope(|scope| {
            let racer = || {
                barrier.wait();
                shared.start().close().to_string()
            };
            [(); 4]
                .map(|()| scope.spawn(racer))
                .map(|racer| racer.join().unwrap())
        });
        assert!(tables.iter().all(|table| *table == tables[0]));
        assert_eq!(
            (steps.count(), releases.count(), counter.load(Relaxed)),
            (1, 1, 1)
        );
        assert!(shared.get().is_none());
    }
}

#[test]
fn a_later_start_does_not_restart_the_clock() {
    let (timeout, released) = (SLACK + SHORT, Latch::new());
    let shared = SharedTeardown::new(stuck().release(released.raiser()).timeout(timeout));
    let started = Instant::now();
    shared.start().detach();
    released.wait();
    let report = shared.start_teardown_with(within(PATIENCE)).close();
    assert_took(started, timeout);
    assert_entry(&report, "stuck", Status::Abandoned, Step::Shutdown);
}

#[test]
fn the_steps_wait_for_every_loan() {
    let steps = Latch::new();
    let shared = SharedTeardown::new(counted(&steps));
    let loan = shared.get().unwrap();
    let teardown = shared.start();
    let copy = loan.clone();
    drop(loan);
    assert!(!teardown.is_finished() && steps.count() == 0);

    drop(copy);
    let report = teardown.close();
    assert_eq!(
        (paths(&report), steps.count()),
        (vec!["client".to_owned()], 1)
    );
    assert!(report.is_clean());
}

#[test]
fn loans_that_outlast_the_budget_are_counted_and_the_steps_run_when_they_are_back() {
    let (steps, counter) = (Latch::new(), Arc::new(AtomicU64::new(0)));
    let client = counted(&steps).release(steps.raiser());
    let shared = SharedTeardown::with_options(client, within(SHORT).counter(counter.clone()));
    let loans = [shared.get(), shared.get()];

    let started = Instant::now();
    let report = shared.start().close();
    assert_took(started, SHORT);
    let [entry] = report.entries().collect::<Vec<_>>()[..] else {
        panic!("{report}")
    };
    assert_eq!(entry.status(), Status::Incomplete);
    assert!(
        report.to_string().contains("2 loans were still out"),
        "{report}"
    );
    assert_eq!(steps.count(), 0);

    drop(loans);
    steps.wait_for(2);
    assert_eq!(counter.load(Relaxed), 1);
    assert_eq!(shared.start().close().to_string(), report.to_string());
}

#[test]
fn with_a_loan_out_the_budget_is_still_the_values_own() {
    for timeout in [SHORT, 10 * PATIENCE] {
        let shared = SharedTeardown::new(healthy().timeout(timeout));
        let loan = shared.get();
        let teardown = shared.start();
        let _kept = loan.filter(|_| timeout == SHORT);
        let report = teardown.close();
        assert_eq!(report.timeout(), timeout);
        assert_eq!(report.is_clean(), timeout != SHORT, "{report}");
    }
}

#[test]
fn dropping_the_last_clone_starts_it_and_waits_for_loans() {
    let steps = Latch::new();
    let shared = SharedTeardown::new(counted(&steps));
    drop(shared.clone());
    let loan = shared.get().unwrap();
    drop(shared);
    assert_eq!(steps.count(), 0);
    drop(loan);
    steps.wait();
}

#[test]
fn two_owners_both_wait_for_its_entries_which_are_listed_once() {
    let steps = Latch::new();
    let shared = SharedTeardown::new(group([("a", counted(&steps)), ("b", counted(&steps))]));
    let mut owner = Group::new();
    owner.add("first", shared.clone());
    let second = owner.add("second", shared);
    let last = BoundedShutdown::new("").await_termination(move |_| steps.count() == 2);
    owner.add_after("last", last, [second]);

    let report = close(owner);
    assert!(report.is_clean(), "{report}");
    assert_eq!(paths(&report), ["first.a", "first.b", "last"]);
    assert_eq!(report.entry("second.b").unwrap().path(), "first.b");
}

#[test]
fn as_a_field_it_names_its_straggler_within_the_owners_time() {
    for started_earlier in [false, true] {
        let (released, counter) = (Latch::new(), Arc::new(AtomicU64::new(0)));
        let inner = group([
            ("stuck", stuck().release(released.raiser())),
            ("fine", healthy()),
        ]);
        let shared = SharedTeardown::with_options(inner, within(PATIENCE));
        if started_earlier {
            shared.start().detach();
        }
        let started = Instant::now();
        let report = close_within(SHORT, group([("shared", shared)]).counter(counter.clone()));

        assert_took(started, SHORT * 9 / 10);
        assert_entry(&report, "shared.stuck", Status::Abandoned, Step::Shutdown);
        assert_completed(&report, "shared.fine");
        assert_eq!((released.count(), counter.load(Relaxed)), (1, 1));
    }
}
