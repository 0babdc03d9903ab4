//! The last clone closes, for state in an `Arc` and for `SharedTeardown` alike.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use teardown_core::lifecycle::Lifecycle;
use teardown_core::{
    BoundedShutdown, BoundedTeardown, Group, Options, Plan, SharedTeardown, Status, Step,
};
use teardown_tests::PATIENCE;
use teardown_tests::latch::Latch;

use crate::support::*;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Db {
    #[teardown(with = hold, shutdown = { closed.raise(); hold.wait() })]
    closed: Latch,
    hold: Latch,
}

/// Calls the test with a maker of clones, and with the latch that their value raises when it is closed.
/// The close then waits for `hold`, if that is not raised.
fn for_both_ways_to_share(test: impl Fn(&dyn Fn() -> Plan, Latch, Latch)) {
    let (closed, hold) = (Latch::new(), Latch::new());
    let db = || Db {
        closed: closed.clone(),
        hold: hold.clone(),
    };
    let in_arc = Arc::new(db());
    test(
        &|| Arc::clone(&in_arc).into_plan(),
        closed.clone(),
        hold.clone(),
    );

    let (closed, hold) = (Latch::new(), Latch::new());
    let (raise, wait) = (closed.raiser(), hold.waiter());
    let close = healthy().shutdown(move || (raise(), wait()).1);
    let shared = SharedTeardown::new(group([("closed", close)]));
    test(&|| shared.clone().into_plan(), closed, hold);
}

/// A writer, and then its clone.
fn part(writer: BoundedShutdown, clone: impl BoundedTeardown) -> Group {
    let mut part = Group::new();
    let writer = part.add("writer", writer);
    part.add_after("db", clone, [writer]);
    part
}

/// Writes a moment after `quick` has, and says whether the value was still open.
fn slow_writer(quick: &Latch, closed: &Latch) -> BoundedShutdown {
    let (quick, closed) = (quick.clone(), closed.clone());
    healthy().await_termination(move |_| {
        quick.wait();
        std::thread::sleep(SHORT / 10);
        closed.count() == 0
    })
}

#[test]
fn a_quick_part_does_not_close_the_value_under_a_slow_one_and_waits_for_the_close() {
    for_both_ways_to_share(|clone, closed, hold| {
        hold.raise();
        let quick = Latch::new();
        let mut clients = Group::new();
        let first = clients.add("quick", part(healthy().shutdown(quick.raiser()), clone()));
        clients.add("slow", part(slow_writer(&quick, &closed), clone()));
        let seen = closed.clone();
        let after_quick = healthy().await_termination(move |_| seen.count() == 1);
        clients.add_after("logs", after_quick, [first]);

        let report = close(clients);
        assert!(report.is_clean() && closed.count() == 1, "{report}");
        assert_eq!(
            paths(&report),
            ["quick.writer", "quick.db.closed", "slow.writer", "logs"]
        );
        assert_completed(&report, "slow.db.closed");
    });
}

#[test]
fn the_steps_run_under_the_settings_of_the_last_clone() {
    for_both_ways_to_share(|clone, closed, _| {
        let [of_first, of_last] = [(); 2].map(|()| Arc::new(AtomicU64::new(0)));
        let mut clients = Group::new();
        let first = clients.add("first", group([("db", clone())]).counter(&of_first));
        let last = group([("db", clone())]).counter(&of_last).timeout(SHORT);
        clients.add_after("last", last, [first]);

        let started = Instant::now();
        let report = close_within(PATIENCE, clients);
        assert_took(started, SHORT);
        assert_entry(&report, "last.db.closed", Status::Abandoned, Step::Shutdown);
        assert_eq!(
            (
                of_first.load(Relaxed),
                of_last.load(Relaxed),
                closed.count()
            ),
            (0, 1, 1)
        );
    });
}

#[test]
fn an_earlier_clone_that_runs_out_of_time_is_given_up_and_interrupts_nothing() {
    for_both_ways_to_share(|clone, closed, hold| {
        let mut clients = Group::new();
        let hurried = clients.add("hurried", group([("db", clone())]).timeout(SHORT / 10));
        clients.add("patient", part(healthy(), clone()));
        let let_it_end = healthy().shutdown(move || {
            closed.wait();
            std::thread::sleep(SHORT / 2);
            hold.raise();
        });
        clients.add_after("then", let_it_end, [hurried]);

        let report = close(clients);
        assert_entry(&report, "hurried.db", Status::Abandoned, Step::Shutdown);
        assert_completed(&report, "patient.db.closed");
        assert!(!report.was_interrupted());
    });
}

#[test]
fn a_stuck_value_is_one_entry_however_many_clones_wait_for_it() {
    for_both_ways_to_share(|clone, _, _| {
        let report = close_within(SHORT, [(); 5].map(|()| clone()));
        assert_eq!(paths(&report), ["[0].closed"]);
        assert_entry(&report, "[4].closed", Status::Abandoned, Step::Shutdown);
    });
}

#[derive(BoundedTeardown)]
struct FoundAtItsTurn(#[teardown(name = "clone", via = clone)] Plan);

#[test]
fn a_clone_that_is_found_after_the_steps_broke_its_order_fails_and_says_where() {
    for_both_ways_to_share(|clone, closed, hold| {
        hold.raise();
        let late = part(healthy().shutdown(closed.waiter()), FoundAtItsTurn(clone()));
        let report = close(group([("early", clone()), ("late", late.into_plan())]));
        assert_entry(&report, "late.db.clone", Status::Failed, Step::Shutdown);
        assert!(
            report
                .to_string()
                .contains("its value was closed at `early`"),
            "{report}"
        );
    });
}

#[test]
fn one_that_is_ordered_only_after_the_value_itself_does_not_fail() {
    for_both_ways_to_share(|clone, _, hold| {
        hold.raise();
        let mut clients = Group::new();
        let early = clients.add("early", clone());
        clients.add_after("late", FoundAtItsTurn(clone()), [early]);
        let report = close(clients);
        assert!(report.is_clean(), "{report}");
    });
}

#[test]
fn a_shared_teardown_lends_until_the_turn_of_its_last_clone() {
    let shared = SharedTeardown::new(healthy());
    let (quick, borrower) = (Latch::new(), shared.clone());
    let wait = quick.waiter();
    let borrows = healthy().await_termination(move |_| {
        wait();
        std::thread::sleep(SHORT / 10);
        borrower.get().is_some()
    });
    let report = close((
        part(healthy().shutdown(quick.raiser()), shared.clone()),
        part(borrows, shared.clone()),
    ));
    assert!(report.is_clean() && shared.get().is_none(), "{report}");
}

#[derive(BoundedTeardown, Default)]
#[teardown(in_arc, timeout = "60s")]
struct Peer {
    #[teardown]
    peer: Mutex<Option<Arc<Peer>>>,
    #[teardown(after = peer, shutdown = closed.raise())]
    closed: Latch,
}

#[test]
fn values_that_hold_each_other_are_closed_at_once() {
    for size in [1, 2, 5] {
        let ring = Vec::from_iter((0..size).map(|_| Arc::new(Peer::default())));
        for (at, member) in ring.iter().enumerate() {
            *member.peer.lock().unwrap() = Some(Arc::clone(&ring[(at + 1) % size]));
        }
        let report = close(Arc::clone(&ring[0]));
        assert!(report.is_clean() && report.elapsed() < SLACK, "{report}");
        assert!(ring.iter().all(|member| member.closed.count() == 1));
        assert_eq!(report.entries().count(), size);
    }
}

#[test]
fn a_lock_that_was_refilled_is_closed_by_the_next_teardown() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Reconnecting {
        #[teardown]
        client: Mutex<Option<BoundedShutdown>>,
        #[teardown(after = client, shutdown = once.raise())]
        once: Latch,
    }
    let (closed, once) = (Latch::new(), Latch::new());
    let state = Arc::new(Reconnecting {
        client: Mutex::new(None),
        once: once.clone(),
    });
    for round in 1..=3 {
        *state.client.lock().unwrap() = Some(healthy().shutdown(closed.raiser()));
        assert!(close(Arc::clone(&state)).is_clean());
        assert_eq!((closed.count(), once.count()), (round, 1));
    }
    *state.client.lock().unwrap() = Some(healthy().shutdown(|| Err::<(), _>("lost")));
    assert!(!close(state).is_clean());
}

#[test]
fn a_later_teardown_reports_the_failure_of_a_value_that_was_in_a_lock() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Holder<T> {
        #[teardown]
        held: T,
    }
    let failing = Mutex::new(Some(healthy().shutdown(|| Err::<(), _>("lost"))));
    let inner = Arc::new(Holder { held: failing });
    let outer = Arc::new(Holder {
        held: Mutex::new(Some(inner)),
    });
    for _ in 0..2 {
        let report = close(group([("state", Arc::clone(&outer))]));
        assert_eq!(paths(&report), ["state.held.held"]);
        assert_entry(&report, "state.held.held", Status::Failed, Step::Shutdown);
    }
}

#[test]
fn a_lifecycle_gives_a_shared_teardown_the_budget_of_its_value() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "70s")]
    struct Derived(#[teardown] BoundedShutdown);

    struct ByHand;

    impl BoundedTeardown for ByHand {
        fn into_plan(self) -> Plan {
            healthy().timeout(70 * SHORT).into_plan()
        }
    }

    fn timeout_of(value: impl BoundedTeardown) -> std::time::Duration {
        let lifecycle = Lifecycle::new();
        lifecycle.request("the test");
        lifecycle.run(value).report().timeout()
    }
    assert_eq!(timeout_of(SharedTeardown::new(ByHand)), 70 * SHORT);

    let on_loan = SharedTeardown::new(Derived(healthy()));
    let loan = on_loan.get();
    let teardown = on_loan.start();
    drop(loan);
    assert_eq!(teardown.close().timeout(), 70 * SHORT);
}

#[test]
fn a_longer_timeout_overrides_that_of_a_shared_value_even_on_loan() {
    let slow = || {
        healthy()
            .shutdown(|| std::thread::sleep(SHORT / 2))
            .timeout(SHORT / 100)
    };
    for is_on_loan in [false, true] {
        let shared = SharedTeardown::new(slow());
        let loan = shared.get().filter(|_| is_on_loan);
        let teardown = shared
            .into_plan()
            .start_teardown_with(Options::new().timeout(PATIENCE));
        drop(loan);
        let report = teardown.close();
        assert!(
            report.is_clean() && report.timeout() == PATIENCE,
            "{report}"
        );
    }
}

#[test]
fn a_late_clone_fails_if_a_value_inside_its_own_was_closed_under_its_writer() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Locked<T>(#[teardown] Mutex<Option<T>>);

    #[derive(BoundedTeardown)]
    struct Service<Db, State> {
        #[teardown]
        db: Db,
        #[teardown]
        writer: BoundedShutdown,
        #[teardown(after = writer)]
        once_written: BoundedShutdown,
        #[teardown(after = db)]
        state: State,
        #[teardown(after = [writer, state])]
        late: Arc<Locked<State>>,
    }

    fn locked<T>(value: T) -> Arc<Locked<T>> {
        Arc::new(Locked(Mutex::new(Some(value))))
    }

    // The database begins to close before the writer ends, and the state only afterwards.
    let (closing, written) = (Latch::new(), Latch::new());
    let (begin, await_writer) = (closing.raiser(), written.waiter());
    let db = locked(healthy().shutdown(move || {
        begin();
        await_writer();
    }));
    let state = locked(Arc::clone(&db));
    let report = close(Service {
        db,
        writer: healthy().shutdown(closing.waiter()),
        once_written: healthy().shutdown(written.raiser()),
        late: locked(Arc::clone(&state)),
        state,
    });
    assert_entry(&report, "late.0", Status::Failed, Step::Shutdown);
}
