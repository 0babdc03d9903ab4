use std::time::{Duration, Instant};

use futures_lite::future::{block_on, poll_once};
use teardown_core::{BoundedShutdown, BoundedTeardown, ErrorKind, Group, Status, Step};
use teardown_tests::PATIENCE;
use teardown_tests::latch::{Latch, hang};

use crate::flavour::on_every_flavour;
use crate::support::*;

#[test]
fn it_moves_the_deadline_to_now_and_everything_still_runs() {
    on_every_flavour(|flavour| {
        let (begun, next_ran, released) = (Latch::new(), Latch::new(), Latch::new());
        let begin = begun.raiser();
        let mut clients = Group::new();
        let first = BoundedShutdown::new("")
            .release(released.raiser())
            .shutdown(move || {
                begin();
                hang();
            });
        let first = clients.add("first", first);
        let next = BoundedShutdown::new("").shutdown(next_ran.raiser());
        clients.add_after("next", next.release(released.raiser()), [first]);

        let started = Instant::now();
        let report = flavour.run(|| {
            let teardown = clients.start_teardown_with(within(PATIENCE));
            let interrupter = teardown.interrupter();
            std::thread::spawn(move || {
                begun.wait();
                interrupter.interrupt();
                interrupter.interrupt();
            });
            teardown
        });
        assert_took(started, Duration::ZERO);
        assert_eq!(released.count(), 2);
        assert_eq!(next_ran.count(), 1);
        assert_completed(&report, "next");

        assert!(report.was_interrupted());
        assert_entry(&report, "first", Status::Abandoned, Step::Shutdown);
        let error = report.into_result().unwrap_err();
        assert_eq!(
            (error.kind(), error.path().to_string()),
            (ErrorKind::Interrupted, "".into())
        );
        let kinds: Vec<_> = error
            .suppressed()
            .iter()
            .map(|other| other.kind())
            .collect();
        assert_eq!(kinds, [ErrorKind::Incomplete]);
    });
}

#[test]
fn steps_that_had_not_begun_keep_their_order_and_end_with_the_grace() {
    let (begun, flushed) = (Latch::new(), Latch::new());
    let (begin, flush) = (begun.raiser(), flushed.raiser());
    let mut clients = Group::new();
    let first = clients.add("first", healthy().shutdown(move || (begin(), hang()).1));
    let slow = healthy().shutdown(move || (std::thread::sleep(SHORT / 20), flush()).1);
    let slow = clients.add_after("slow", slow, [first]);
    let check = healthy().await_termination(move |_| flushed.count() == 1);
    let check = clients.add_after("check", check, [slow]);
    clients.add_after("stuck", stuck(), [check]);

    let teardown = clients.start_teardown_with(within(PATIENCE).release_grace(SLACK));
    begun.wait();
    let started = Instant::now();
    teardown.interrupter().interrupt();
    let report = teardown.close();
    assert!(started.elapsed() < SLACK + LATENESS);
    assert_completed(&report, "slow");
    assert_completed(&report, "check");
    assert_entry(&report, "stuck", Status::Abandoned, Step::Shutdown);
}

#[test]
fn one_that_gave_nothing_up_does_not_count() {
    let mut teardown = healthy().start_teardown();
    let interrupter = teardown.interrupter();
    _ = block_on(&mut teardown);
    interrupter.interrupt();
    assert!(teardown.is_finished());
    assert!(teardown.close().into_result().is_ok());
    interrupter.interrupt();
}

#[test]
fn a_wait_that_was_cancelled_loses_nothing() {
    let hold = Latch::new();
    let mut teardown = BoundedShutdown::new("")
        .shutdown(hold.waiter())
        .start_teardown();
    for _ in 0..3 {
        assert!(block_on(poll_once(&mut teardown)).is_none());
    }
    hold.raise();
    let elsewhere = std::thread::spawn(|| block_on(teardown));
    assert!(elsewhere.join().unwrap().is_clean());
}
