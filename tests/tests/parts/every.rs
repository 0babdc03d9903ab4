//! `Task::every`, and the stop token's async side.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use teardown_core::Status;
use teardown_core::worker::{Stopped, Task, Worker};
use tokio::time::{Instant, sleep};

use crate::waiting::*;

const SECOND: Duration = Duration::from_secs(1);

/// The seconds at which runs of that length begin, if the stop comes after `lifetime`.
async fn starts(period: Duration, length: u32, lifetime: u32) -> Vec<u64> {
    let (seen, began) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let log = Arc::clone(&seen);
    let task = Task::every("flush", period, async move || {
        log.lock().unwrap().push(began.elapsed().as_secs());
        sleep(length * SECOND).await;
    });
    sleep(lifetime * SECOND).await;
    assert!(close_on_tokio_clock(100 * SECOND, task).await.is_clean());
    seen.lock().unwrap().clone()
}

#[tokio::test(start_paused = true)]
async fn it_runs_after_each_period_and_once_more_at_the_stop() {
    assert_eq!(starts(10 * SECOND, 2, 35).await, [10, 20, 30, 35]);
    assert_eq!(starts(10 * SECOND, 2, 0).await, [0]);
    assert_eq!(starts(Duration::MAX, 2, 7).await, [7]);
}

#[tokio::test(start_paused = true)]
async fn runs_never_overlap_and_a_stop_during_one_is_followed_by_another() {
    assert_eq!(starts(10 * SECOND, 25, 40).await, [10, 35, 60]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_run_ends_nothing_and_counts_only_after_the_start() {
    for (failing_runs, status) in [(2, Status::Completed), (3, Status::Failed)] {
        let runs = Tally::default();
        let count = runs.clone();
        let task = Task::every("flush", 10 * SECOND, async move || match count.add(1) {
            0 => panic!("an early bug"),
            run if run < failing_runs => Err("disk full"),
            _ => Ok(()),
        });
        sleep(25 * SECOND).await;
        let report = close_on_tokio_clock(SECOND, task).await;
        assert_status(&report, status);
        assert_eq!(runs.get(), 3);
        assert_eq!(number_before(" run failed", &report), failing_runs - 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_last_run_that_hangs_is_given_up() {
    let task = Task::every("flush", SECOND, std::future::pending::<()>);
    assert_status(&close_on_tokio_clock(SECOND, task).await, Status::Abandoned);
}

#[test]
fn a_period_of_zero_or_no_runtime_is_refused_with_the_cause() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let every = |period| Task::every("flush", period, async || ());
    let zero = runtime.block_on(async { every(Duration::ZERO) });
    for (task, cause) in [(zero, "is zero"), (every(SECOND), "outside a tokio")] {
        let report = close_within(LONG, task);
        assert_status(&report, Status::Failed);
        assert_says(&report, cause);
    }
}

#[tokio::test(start_paused = true)]
async fn an_async_sleep_runs_its_course_until_the_signal_and_not_after() {
    let began = Instant::now();
    let task = Task::spawn("poller", async move |stop| {
        assert_eq!(stop.sleep_async(5 * SECOND).await, Ok(()));
        assert_eq!(began.elapsed(), 5 * SECOND);
        assert_eq!(stop.sleep_async(Duration::MAX).await, Err(Stopped));
        assert_eq!(stop.sleep_async(Duration::ZERO).await, Err(Stopped));
        assert_eq!(began.elapsed(), 7 * SECOND);
    });
    sleep(7 * SECOND).await;
    assert_status(&close_on_tokio_clock(SECOND, task).await, Status::Completed);
}

#[test]
fn an_async_sleep_and_remaining_need_no_runtime() {
    let (slept, has_slept) = std::sync::mpsc::channel();
    let worker = Worker::spawn("poller", move |stop| {
        futures_lite::future::block_on(async {
            slept.send(stop.sleep_async(SECOND / 50).await).unwrap();
            assert_eq!(stop.sleep_async(Duration::MAX).await, Err(Stopped));
            assert!((LONG / 2..LONG).contains(&stop.remaining().unwrap()));
        });
    });
    let worker = worker.unwrap();
    assert_eq!(has_slept.recv_timeout(LONG), Ok(Ok(())));
    assert_eq!(worker.stop_token().remaining(), None);
    assert_status(&close_within(LONG, worker), Status::Completed);
}
