//! A `Lifecycle` that is not installed.

use std::pin::pin;
use std::sync::mpsc::{self, TryRecvError};
use std::thread;
use std::time::Duration;

use futures_lite::future::{block_on, poll_once};
use teardown_core::lifecycle::Lifecycle;
use teardown_core::{
    BoundedShutdown, BoundedTeardown, Group, Guard, OnGiveUp, Options, Plan, Status,
};
use teardown_tests::PATIENCE;
use teardown_tests::latch::{Latch, OnDrop};

fn healthy() -> BoundedShutdown {
    BoundedShutdown::new("client").shutdown(|| ())
}

#[test]
fn the_first_request_wins_and_lasts() {
    let lifecycle = Lifecycle::new();
    assert!(!lifecycle.is_requested() && lifecycle.reason().is_none());
    assert_eq!(lifecycle.wait_timeout(Duration::from_millis(1)), None);

    lifecycle.clone().request("first");
    lifecycle.request_failure("second");
    let reason = lifecycle.reason().unwrap();
    assert!(lifecycle.is_requested() && !reason.is_failure());
    assert_eq!(reason.to_string(), "first");
    assert_eq!(lifecycle.wait(), reason);
    assert_eq!(lifecycle.wait_timeout(Duration::MAX).unwrap(), reason);
    assert_eq!(block_on(lifecycle.wait_async()), reason);
    assert_eq!(*lifecycle.run(healthy()).reason(), reason);
}

#[test]
fn a_request_wakes_threads_and_tasks() {
    let lifecycle = Lifecycle::new();
    let mut task = Box::pin(lifecycle.wait_async());
    assert!(block_on(poll_once(&mut task)).is_none());
    thread::scope(|scope| {
        let waits = [
            scope.spawn(|| lifecycle.wait()),
            scope.spawn(|| block_on(task)),
        ];
        lifecycle.request("now");
        assert_eq!(
            waits.map(|wait| wait.join().unwrap().to_string()),
            ["now"; 2]
        );
    });
}

#[test]
fn a_reason_cannot_forge_a_line() {
    let lifecycle = Lifecycle::new();
    lifecycle.request("a\nb\u{1b}[31m");
    assert_eq!(lifecycle.wait().to_string(), r"a\nb\u{1b}[31m");
}

#[test]
fn the_exit_code_is_0_only_for_a_clean_report_and_no_failure() {
    for (is_failure, is_clean, code) in [(false, true, 0), (true, true, 1), (false, false, 1)] {
        let lifecycle = Lifecycle::new();
        if is_failure {
            lifecycle.request_failure("why");
        } else {
            lifecycle.request("why");
        }
        let client = BoundedShutdown::new("client").await_termination(move |_| is_clean);
        let ended = block_on(lifecycle.run_async(client));
        assert_eq!(
            (ended.exit_code(), ended.report().is_clean()),
            (code, is_clean)
        );
    }
}

#[test]
fn a_critical_guard_requests_a_failure_unless_it_is_disarmed() {
    let lifecycle = Lifecycle::new();
    lifecycle.critical("migration").disarm();
    assert!(!lifecycle.is_requested());

    drop(lifecycle.critical("consumer"));
    let reason = lifecycle.wait();
    assert!(reason.is_failure() && reason.to_string().contains("consumer"));
}

#[test]
fn the_value_is_untouched_until_the_request() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(drop_first)]
        jobs: mpsc::Sender<()>,
        #[teardown]
        client: BoundedShutdown,
    }

    let (lifecycle, closed) = (Lifecycle::new(), Latch::new());
    let (jobs, queue) = mpsc::channel();
    let client = BoundedShutdown::new("client").shutdown(closed.raiser());
    let mut run = pin!(lifecycle.run_async(Service { jobs, client }));
    assert!(block_on(poll_once(&mut run)).is_none());
    assert_eq!(queue.try_recv(), Err(TryRecvError::Empty));

    lifecycle.request("now");
    assert_eq!(block_on(run).exit_code(), 0);
    assert_eq!(
        (queue.try_recv(), closed.count()),
        (Err(TryRecvError::Disconnected), 1)
    );
}

#[test]
fn a_panic_in_into_plan_is_in_the_report() {
    struct Broken;

    impl BoundedTeardown for Broken {
        fn into_plan(self) -> Plan {
            panic!("on purpose")
        }
    }

    let lifecycle = Lifecycle::new();
    lifecycle.request("now");
    let ended = lifecycle.run(Broken);
    assert_eq!(
        ended.report().entries().next().unwrap().status(),
        Status::Panicked
    );
}

#[test]
fn progress_is_there_while_the_teardown_runs() {
    let (lifecycle, began, may_end) = (Lifecycle::new(), Latch::new(), Latch::new());
    let (begin, wait) = (began.raiser(), may_end.waiter());
    let mut clients = Group::new();
    clients.add(
        "queue",
        BoundedShutdown::new("").shutdown(move || {
            begin();
            wait();
        }),
    );
    let mut run = pin!(lifecycle.run_async(clients));
    assert!(block_on(poll_once(&mut run)).is_none() && lifecycle.progress().is_none());

    lifecycle.request("now");
    assert!(block_on(poll_once(&mut run)).is_none());
    began.wait();
    let progress = lifecycle.progress().unwrap();
    assert_eq!((progress.ended(), progress.total()), (0, 1));
    assert_eq!(
        progress.running().next().unwrap().path().to_string(),
        "queue"
    );

    may_end.raise();
    assert_eq!(block_on(run).exit_code(), 0);
    assert!(lifecycle.progress().is_none());
}

#[test]
fn a_pending_step_is_cancelled_unless_the_value_says_leave() {
    for (choice, drops) in [(None, 1), (Some(OnGiveUp::Leave), 0)] {
        let dropped = Latch::new();
        let client = OnDrop::new(dropped.raiser());
        // The sender keeps the step's waker, and so the step, alive.
        let (_sender, never) = tokio::sync::oneshot::channel::<()>();
        let mut stuck = BoundedShutdown::new("stuck").timeout(Duration::from_millis(100));
        if let Some(choice) = choice {
            stuck = stuck.on_give_up(choice);
        }
        let stuck = stuck.shutdown_async(async move {
            let _client = client;
            never.await
        });

        let lifecycle = Lifecycle::new();
        lifecycle.request("now");
        let grace = Options::new().release_grace(PATIENCE);
        assert_eq!(
            lifecycle.run(Guard::with_options(stuck, grace)).exit_code(),
            1
        );
        assert_eq!(dropped.count(), drops);
    }
}

#[test]
fn dropping_run_async_requests_the_shutdown_and_closes_the_value() {
    for is_polled in [false, true] {
        let (lifecycle, closed) = (Lifecycle::new(), Latch::new());
        let client = BoundedShutdown::new("client").shutdown(closed.raiser());
        let mut run = Box::pin(lifecycle.run_async(client));
        assert!(!is_polled || block_on(poll_once(&mut run)).is_none());
        drop(run);
        assert_eq!(closed.count(), 1);
        let reason = lifecycle.reason().unwrap();
        assert!(!reason.is_failure() && reason.signal().is_none());
    }
}

#[test]
fn progress_covers_every_run_whichever_ends_first() {
    let lifecycle = Lifecycle::new();
    lifecycle.request("now");
    let [(first_may_end, first), (second_may_end, second)] = ["first", "second"].map(|name| {
        let may_end = Latch::new();
        let client = BoundedShutdown::new(name).shutdown(may_end.waiter());
        let mut run = Box::pin(lifecycle.run_async(client));
        assert!(block_on(poll_once(&mut run)).is_none());
        (may_end, run)
    });
    let running = || {
        let progress = lifecycle.progress().unwrap();
        assert_eq!(progress.total(), progress.running().count());
        let mut paths: Vec<_> = progress.running().map(|it| it.path().to_string()).collect();
        paths.sort();
        paths
    };
    assert_eq!(running(), ["first", "second"]);

    second_may_end.raise();
    assert_eq!(block_on(second).exit_code(), 0);
    assert_eq!(running(), ["first"]);
    first_may_end.raise();
    assert_eq!(block_on(first).exit_code(), 0);
}
