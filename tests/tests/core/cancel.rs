//! `OnGiveUp::Cancel`: a pending step is dropped at its give-up.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use teardown_core::{BoundedShutdown, BoundedTeardown, Group, OnGiveUp, Options, Status, Step};
use teardown_tests::latch::{Latch, OnDrop, hang};

use crate::flavour::on_every_flavour;
use crate::paused_clock::on_paused_clock;
use crate::support::*;

fn cancelling(timeout: Duration) -> Options {
    within(timeout).on_give_up(OnGiveUp::Cancel)
}

/// A client that is pending for ever, with something that says when it is dropped.
fn holding(dropped: &Latch) -> BoundedShutdown {
    let held = OnDrop::new(dropped.raiser());
    BoundedShutdown::new("client").shutdown_async(async move {
        let _held = held;
        pending::<()>().await;
    })
}

#[test]
fn the_step_is_dropped_on_a_worker_before_a_later_field_starts() {
    on_every_flavour(|flavour| {
        let (lock, released, waited) = (
            Arc::new(tokio::sync::Mutex::new(())),
            Latch::new(),
            Latch::new(),
        );
        let (held, wait) = (Arc::clone(&lock), waited.raiser());
        let first = BoundedShutdown::new("")
            .shutdown_async(async move {
                let _guard = held.lock().await;
                let _slow = OnDrop::new(|| {
                    assert!(thread_name().starts_with("teardown-"));
                    std::thread::sleep(SHORT / 10);
                });
                pending::<()>().await;
            })
            .await_termination(move |_| wait())
            .release(released.raiser());
        let mut clients = Group::new();
        let first = clients.add("first", first.timeout(SHORT));
        let later = BoundedShutdown::new("").shutdown(move || lock.try_lock().map(drop));
        clients.add_after("later", later, [first]);

        let report = flavour.run(|| clients.start_teardown_with(cancelling(20 * SHORT)));
        assert_entry(&report, "first", Status::Abandoned, Step::Shutdown);
        assert!(
            report
                .entry("first")
                .unwrap()
                .error()
                .unwrap()
                .suppressed()
                .is_empty()
        );
        assert_completed(&report, "later");
        assert_eq!((released.count(), waited.count()), (1, 0));
    });
}

#[test]
fn a_client_that_the_release_shares_is_dropped_after_it() {
    struct Client(Arc<Mutex<Vec<&'static str>>>);

    impl Drop for Client {
        fn drop(&mut self) {
            self.0.lock().unwrap().push("drop");
        }
    }

    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(
            shutdown = pending::<()>().await,
            release = { tokio::time::sleep(SHORT).await; client.0.lock().unwrap().push("release") },
        )]
        client: Client,
    }

    let calls = Arc::default();
    let report = on_paused_clock(
        cancelling(SHORT),
        Service {
            client: Client(Arc::clone(&calls)),
        },
    );
    assert_entry(&report, "client", Status::Abandoned, Step::Shutdown);
    assert_eq!(*calls.lock().unwrap(), ["release", "drop"]);
}

#[test]
fn a_step_that_had_not_begun_is_polled_once_first() {
    let (polled, dropped) = (Latch::new(), Latch::new());
    let (poll, held) = (polled.raiser(), OnDrop::new(dropped.raiser()));
    let step = std::future::poll_fn(move |cx| {
        let _ = &held;
        poll();
        cx.waker().wake_by_ref();
        std::task::Poll::<()>::Pending
    });
    let client = BoundedShutdown::new("client").shutdown_async(step);
    let report = client
        .start_teardown_with(cancelling(Duration::ZERO))
        .close();
    assert_entry(&report, "client", Status::NotStarted, Step::Shutdown);
    assert_eq!((polled.count(), dropped.count()), (1, 1));
}

#[test]
fn the_innermost_choice_wins_and_cancelling_is_the_default() {
    let [inherits, leaves, cancels, default] = [(); 4].map(|()| Latch::new());
    let clients = (
        vec![holding(&inherits)],
        holding(&leaves).on_give_up(OnGiveUp::Leave),
    );
    _ = clients.start_teardown_with(cancelling(SHORT)).close();
    let clients = (
        holding(&cancels).on_give_up(OnGiveUp::Cancel),
        holding(&default),
    );
    _ = close_within(SHORT, clients);
    assert_eq!(
        [inherits, leaves, cancels, default].map(|it| it.count()),
        [1, 0, 1, 1]
    );
}

#[test]
fn a_release_that_outlasts_its_grace_is_dropped_too() {
    let dropped = Latch::new();
    let held = OnDrop::new(dropped.raiser());
    let client = holding(&Latch::new()).release_async(async move {
        let _held = held;
        pending::<()>().await;
    });
    let report = on_paused_clock(cancelling(SHORT), client);
    let error = report.entry("client").unwrap().error().unwrap();
    assert_eq!(error.suppressed()[0].step(), Some(Step::Release));
    dropped.wait();
}

#[test]
fn a_step_that_blocks_in_its_poll_costs_only_the_grace() {
    let client = BoundedShutdown::new("client").shutdown_async(async { hang() });
    let started = Instant::now();
    let report = client
        .start_teardown_with(cancelling(SHORT).release_grace(SHORT))
        .close();
    assert_took(started, 2 * SHORT - SHORT / 100);
    assert!(
        report
            .entry("client")
            .unwrap()
            .error()
            .unwrap()
            .suppressed()
            .is_empty()
    );
}

#[test]
fn every_item_of_a_large_collection_is_cancelled_before_close_returns() {
    let dropped = Latch::new();
    let clients = Vec::from_iter((0..1_000).map(|_| holding(&dropped)));
    let report = on_paused_clock(cancelling(SHORT), clients);
    assert_eq!(dropped.count(), 1_000);
    assert!(
        report
            .entries()
            .all(|entry| entry.status() == Status::Abandoned)
    );
}
