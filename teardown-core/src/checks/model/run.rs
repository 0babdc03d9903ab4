use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use shuttle::future::block_on;
use shuttle::thread;

use super::sync::{advance, until_quiet};
use super::{Latch, Tally, check};
use crate::api::{BoundedShutdown, BoundedTeardown, Group};
use crate::engine::plan::OnGiveUp;
use crate::report::{Report, Status};

const TIMEOUT: Duration = Duration::from_secs(10);

/// The report, the counter and the release must tell one story, whichever side won.
fn assert_one_story(report: &Report, counter: &AtomicU64, releases: &Tally) {
    let status = report.entry("client").unwrap().status();
    let ran_out = matches!(status, Status::Abandoned | Status::NotStarted);
    assert!(ran_out || status == Status::Completed, "{report}");
    assert_eq!(counter.load(Relaxed), u64::from(ran_out));
    assert_eq!(report.was_incomplete(), ran_out);
    assert_eq!(releases.get(), 1);
}

#[test]
fn a_step_that_ends_as_it_is_given_up_is_released_once() {
    check(|| {
        let (step, releases) = (Latch::default(), Tally::default());
        let counter = Arc::new(AtomicU64::new(0));
        let teardown = BoundedShutdown::new("client")
            .shutdown(step.waiter())
            .release(releases.raiser())
            .counter(Arc::clone(&counter))
            .timeout(TIMEOUT)
            .start_teardown();
        let clock = thread::spawn(|| advance(TIMEOUT));
        step.open();
        assert_one_story(&teardown.close(), &counter, &releases);
        clock.join().unwrap();
        until_quiet();
        assert_eq!(releases.get(), 1);
    });
}

#[test]
fn an_async_step_that_wakes_as_it_is_given_up_still_ends() {
    check(|| {
        let (ends, releases) = (Tally::default(), Tally::default());
        let counter = Arc::new(AtomicU64::new(0));
        let step = Latch::default();
        let awaited = BoundedShutdown::new("awaited").shutdown(step.waiter());
        let (awaited, end) = (
            awaited.timeout(Duration::MAX).start_teardown(),
            ends.raiser(),
        );
        let teardown = BoundedShutdown::new("client")
            .shutdown_async(async move {
                _ = awaited.await;
                end();
            })
            .release(releases.raiser())
            .counter(Arc::clone(&counter))
            .timeout(TIMEOUT)
            .on_give_up(OnGiveUp::Leave)
            .start_teardown();
        let clock = thread::spawn(|| advance(TIMEOUT));
        step.open();
        assert_one_story(&block_on(teardown), &counter, &releases);
        clock.join().unwrap();
        super::sync::wind_down();
        assert_eq!((ends.get(), releases.get()), (1, 1));
    });
}

#[test]
fn an_interruption_that_races_with_close_ends_it() {
    for_both_ways_to_wait(|wait| {
        let (step, releases) = (Latch::default(), Tally::default());
        let counter = Arc::new(AtomicU64::new(0));
        let teardown = BoundedShutdown::new("client")
            .shutdown(step.waiter())
            .release(releases.raiser())
            .counter(Arc::clone(&counter))
            .start_teardown();
        let interrupter = teardown.interrupter();
        let other = thread::spawn(move || {
            interrupter.interrupt();
            // A step that had not begun gets most of the grace.
            advance(Duration::from_millis(75));
        });
        let report = wait(teardown);
        assert!(report.was_interrupted());
        assert_one_story(&report, &counter, &releases);
        step.open();
        other.join().unwrap();
    });
}

#[test]
fn an_interruption_counts_only_if_it_beat_the_step() {
    check(|| {
        let releases = Tally::default();
        let counter = Arc::new(AtomicU64::new(0));
        let teardown = BoundedShutdown::new("client")
            .shutdown(|| ())
            .release(releases.raiser())
            .counter(Arc::clone(&counter))
            .start_teardown();
        let interrupter = teardown.interrupter();
        let other = thread::spawn(move || interrupter.interrupt());
        let report = teardown.close();
        assert_eq!(report.was_interrupted(), !report.is_clean());
        assert_one_story(&report, &counter, &releases);
        other.join().unwrap();
    });
}

#[test]
fn a_dependent_starts_once_when_its_wait_ends_both_ways() {
    check(|| {
        let (step, starts) = (Latch::default(), Tally::default());
        let mut group = Group::new().timeout(TIMEOUT);
        let first = group.add("first", BoundedShutdown::new("").shutdown(step.waiter()));
        let second = BoundedShutdown::new("").shutdown(starts.raiser());
        group.add_after("second", second, [first]);
        let teardown = group.start_teardown();
        let clock = thread::spawn(|| advance(TIMEOUT - TIMEOUT / 10));
        step.open();
        let report = teardown.close();
        assert_eq!(report.entry("second").unwrap().status(), Status::Completed);
        assert_eq!(starts.get(), 1);
        clock.join().unwrap();
    });
}

fn for_both_ways_to_wait(scenario: fn(fn(crate::api::Teardown) -> Report)) {
    check(move || scenario(crate::api::Teardown::close));
    check(move || scenario(block_on));
}
