//! `close` returns on time, everything starts before anything is awaited, and there is one clock.

use std::future::pending;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use teardown_core::{BoundedShutdown, BoundedTeardown, Options, Status, Step};
use teardown_tests::PATIENCE;
use teardown_tests::latch::{Latch, OnDrop, hang};

use crate::flavour::on_every_flavour;
use crate::support::*;

#[derive(BoundedTeardown)]
struct Dropped {
    #[teardown(shutdown = ())]
    client: OnDrop,
}

#[test]
fn close_is_on_time_whichever_part_is_stuck() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = SHORT, release_grace = SHORT)]
    struct Service {
        #[teardown(shutdown = hang())]
        shutdown: (),
        #[teardown(await_termination = hang())]
        wait: (),
        #[teardown(shutdown = pending::<()>().await)]
        pending: (),
        #[teardown(shutdown = async { hang() }.await)]
        blocks_in_poll: (),
        #[teardown(shutdown = (), release = hang())]
        release: (),
        #[teardown]
        dropped: Dropped,
        #[teardown(shutdown = ())]
        healthy: (),
    }

    on_every_flavour(|flavour| {
        let service = Service {
            shutdown: (),
            wait: (),
            pending: (),
            blocks_in_poll: (),
            release: (),
            dropped: Dropped {
                client: OnDrop::new(hang),
            },
            healthy: (),
        };
        let (report, took) = flavour.time(|| service.start_teardown());

        assert_on_time(took, SHORT + SHORT * 9 / 10);
        for (path, step) in [
            ("shutdown", Step::Shutdown),
            ("wait", Step::AwaitTermination),
            ("pending", Step::Shutdown),
            ("blocks_in_poll", Step::Shutdown),
            ("release", Step::Release),
            ("dropped.client", Step::Drop),
        ] {
            assert_entry(&report, path, Status::Abandoned, step);
        }
        assert_completed(&report, "healthy");
        assert!(report.was_incomplete());
    });
}

#[test]
fn close_returns_as_soon_as_the_work_has_ended() {
    on_every_flavour(|flavour| {
        let started = Instant::now();
        let client = healthy().release(|| ());
        let report = flavour.run(|| client.start_teardown_with(within(PATIENCE)));
        assert_took(started, Duration::ZERO);
        assert!(report.is_clean() && !report.was_incomplete());
    });
}

#[test]
fn the_grace_is_not_spent_on_a_stuck_step() {
    let started = Instant::now();
    let report = close_within(SHORT, stuck().release(|| ()));
    assert_took(started, SHORT);
    assert_entry(&report, "stuck", Status::Abandoned, Step::Shutdown);
}

#[test]
fn steps_that_meet_at_a_barrier_all_pass() {
    #[derive(BoundedTeardown)]
    struct Meeting {
        #[teardown(shutdown = _ = first.wait())]
        first: Arc<Barrier>,
        #[teardown(await_termination = async { _ = second.wait() }.await)]
        second: Arc<Barrier>,
        #[teardown(each = other, shutdown = _ = other.wait())]
        others: Vec<Arc<Barrier>>,
    }

    on_every_flavour(|flavour| {
        let barrier = Arc::new(Barrier::new(50));
        let meeting = Meeting {
            first: barrier.clone(),
            second: barrier.clone(),
            others: vec![barrier; 48],
        };
        let report = flavour.run(|| meeting.start_teardown());
        assert!(report.is_clean(), "{report}");
        assert_eq!(report.entries().count(), 50);
    });
}

#[test]
fn many_stuck_clients_cost_one_timeout_and_starve_no_healthy_one() {
    let hold = Latch::new();
    let blocked = (0..600).map(|_| BoundedShutdown::new("").shutdown(hold.waiter()));
    let clients: Vec<_> = blocked.chain([healthy()]).collect();

    let started = Instant::now();
    let report = close_within(5 * SHORT, clients);
    assert_took(started, 5 * SHORT);
    hold.raise();

    assert_completed(&report, "[600]");
    let abandoned = report.entries().filter(|e| e.status() == Status::Abandoned);
    assert_eq!(abandoned.count(), 600);
}

#[test]
fn a_client_that_spends_its_timeout_on_each_resource_costs_one() {
    let client = BoundedShutdown::new("exporter")
        .await_termination(|remaining| (0..5).for_each(|_| thread::sleep(remaining)));
    let started = Instant::now();
    let report = close_within(SHORT, client);
    assert_took(started, SHORT);
    assert_entry(
        &report,
        "exporter",
        Status::Abandoned,
        Step::AwaitTermination,
    );
}

#[test]
fn the_clock_starts_with_the_teardown_and_not_with_close() {
    let (timeout, released) = (SLACK + SHORT, Latch::new());
    let started = Instant::now();
    let teardown = stuck()
        .release(released.raiser())
        .start_teardown_with(within(timeout));
    released.wait();
    assert_took(started, timeout);
    assert_entry(
        &teardown.close(),
        "stuck",
        Status::Abandoned,
        Step::Shutdown,
    );
    assert_took(started, timeout);
}

#[test]
fn it_gives_up_and_moves_on_with_the_handle_dropped() {
    let (released, next_ran) = (Latch::new(), Latch::new());
    let mut clients = teardown_core::Group::new();
    let first = clients.add("first", stuck().release(released.raiser()));
    clients.add_after(
        "next",
        BoundedShutdown::new("").shutdown(next_ran.raiser()),
        [first],
    );

    let started = Instant::now();
    drop(clients.start_teardown_with(within(SHORT)));
    released.wait();
    next_ran.wait();
    assert_took(started, SHORT * 9 / 10);
}

#[test]
fn remaining_is_what_is_left_when_the_step_begins() {
    let (sender, remaining) = mpsc::channel();
    let client = BoundedShutdown::new("client")
        .shutdown(|| thread::sleep(SHORT))
        .await_termination(move |remaining| sender.send(remaining));
    assert!(close_within(PATIENCE, client).is_clean());

    let most = PATIENCE - SHORT - Duration::from_millis(50);
    assert!((most - SLACK..=most).contains(&remaining.recv().unwrap()));
}

#[test]
fn the_longest_budget_waits() {
    let hold = Latch::new();
    let forever = Options::new()
        .timeout(Duration::MAX)
        .release_grace(Duration::MAX)
        .reserve(Duration::MAX);
    let begun = Latch::new();
    let (begin, wait) = (begun.raiser(), hold.waiter());
    let mut clients = teardown_core::Group::new();
    let slow = BoundedShutdown::new("").await_termination(move |remaining| {
        begin();
        wait();
        remaining > 1_000_000 * PATIENCE
    });
    let slow = clients.add("slow", slow.release(|| ()).timeout(Duration::MAX));
    clients.add_after("next", healthy(), [slow]);

    let teardown = clients.start_teardown_with(forever);
    begun.wait();
    assert!(!teardown.is_finished());
    hold.raise();
    let report = teardown.close();
    assert!(report.is_clean(), "{report}");
    assert!(!report.to_string().contains("timeout"));
}

#[test]
fn a_budget_of_zero_gives_up_at_once_and_still_starts_and_releases_everything() {
    on_every_flavour(|flavour| {
        let (begun, released) = (Latch::new(), Latch::new());
        let client = || {
            let begin = begun.raiser();
            let shutdown = move || {
                begin();
                hang();
            };
            BoundedShutdown::new("")
                .shutdown(shutdown)
                .release(released.raiser())
        };
        let mut clients = teardown_core::Group::new();
        let first = clients.add("first", client());
        clients.add_after("second", client(), [first]);

        let (report, took) = flavour.time(|| clients.start_teardown_with(within(Duration::ZERO)));
        assert_on_time(took, Duration::ZERO);
        assert_eq!(released.count(), 2);
        assert!(report.entries().all(|entry| entry.was_incomplete()));
        begun.wait_for(2);
    });
}

#[test]
fn with_no_grace_either_everything_still_runs() {
    let ran = Latch::new();
    let client = BoundedShutdown::new("")
        .shutdown(ran.raiser())
        .release(ran.raiser());
    let nothing = Options::new()
        .timeout(Duration::ZERO)
        .release_grace(Duration::ZERO);
    assert!(client.start_teardown_with(nothing).close().was_incomplete());
    ran.wait_for(2);
}

#[test]
#[ignore = "needs a system that allows more than 10,000 threads"]
fn steps_beyond_the_cap_on_threads_queue_and_releases_do_not() {
    const CAP: usize = 10_000;
    let (begun, hold, released) = (Latch::new(), Latch::new(), Latch::new());
    let client = |_| {
        let (begin, wait) = (begun.raiser(), hold.waiter());
        BoundedShutdown::new("")
            .release(released.raiser())
            .shutdown(move || {
                begin();
                wait();
            })
    };
    let clients: Vec<_> = (0..CAP + 50).map(client).collect();
    let teardown = clients.start_teardown_with(within(2 * PATIENCE));
    begun.wait_for(CAP);
    thread::sleep(SHORT);
    teardown.interrupter().interrupt();

    let report = teardown.close();
    let queued = report
        .entries()
        .filter(|entry| entry.status() == Status::NotStarted);
    assert_eq!(
        (queued.count(), begun.count(), released.count()),
        (50, CAP, CAP + 50)
    );
    hold.raise();
    begun.wait_for(CAP + 50);
}
