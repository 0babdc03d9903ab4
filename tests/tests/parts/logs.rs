//! Failures that have no report. Each test has a process, and so a subscriber, of its own.

use std::time::{Duration, UNIX_EPOCH};

use teardown_core::BoundedShutdown;
use teardown_core::reaper::Reaper;
use teardown_core::timer::{ManualClock, TimerService};
use teardown_core::worker::{Queue, Task, Tasks, Worker};
use teardown_tests::child::in_child;

use crate::waiting::{LONG, SHORT, close_within, until};

/// Returns a way to read what has been logged.
fn log_to_file() -> impl Fn() -> String {
    let (file, path) = tempfile::NamedTempFile::new().unwrap().into_parts();
    tracing_subscriber::fmt().with_writer(file).init();
    move || std::fs::read_to_string(&path).unwrap()
}

#[test]
fn a_failed_close_is_logged_under_its_name() {
    in_child(|| {
        let (log, reaper) = (log_to_file(), Reaper::new(1));
        let client = BoundedShutdown::new("client").shutdown(|| Err::<(), _>("refused"));
        reaper
            .acquire()
            .unwrap()
            .close_eventually("tenant 7", client);
        until(|| log().contains("tenant 7: shutdown failed: refused"));
    });
}

#[test]
fn a_callbacks_error_is_logged_on_one_line_unless_there_is_a_handler() {
    in_child(|| {
        let (log, clock) = (log_to_file(), ManualClock::new(UNIX_EPOCH));
        let (timers, second) = (
            TimerService::with_clock(clock.clone()),
            Duration::from_secs(1),
        );
        let callback = |_| Err::<(), _>("disk\nfull");
        timers
            .schedule_at_fixed_rate(second, second, callback)
            .unwrap();
        clock.advance(second);
        let _timers = timers.on_error(|_| ());
        clock.advance(second);
        assert_eq!(log().lines().count(), 1);
        assert!(log().contains(r"a timer's callback failed: disk\nfull"));
    });
}

#[test]
fn a_task_that_the_release_aborted_is_logged_as_aborted() {
    in_child(|| {
        let (log, runtime) = (log_to_file(), tokio::runtime::Runtime::new().unwrap());
        let task = runtime.spawn(std::future::pending::<()>());
        let options = teardown_core::Options::new().on_give_up(teardown_core::OnGiveUp::Leave);
        let task = teardown_core::Guard::with_options(task, options);
        assert!(close_within(SHORT, task).was_incomplete());
        until(|| log().contains("aborted"));
        assert!(!log().contains("ended late"), "{}", log());
    });
}

#[test]
fn background_work_logs_a_failure_when_it_happens() {
    in_child(|| {
        let (log, runtime) = (log_to_file(), tokio::runtime::Runtime::new().unwrap());
        let _entered = runtime.enter();
        let fail = || Err::<(), _>("disk\nfull");
        let (tasks, queue) = (Tasks::new(), Queue::builder("queue"));
        let queue = queue.spawn(async move |()| fail());
        tasks.spawn("member", async move |_| fail()).unwrap();
        queue.try_send(()).unwrap();
        let _alive = (
            Worker::spawn("worker", move |_| fail()),
            Task::spawn("task", async move |_| fail()),
            Task::every("every", SHORT / 10, async move || fail()),
            Task::spawn("buggy", async |_| -> () { panic!("a bug") }),
        );
        for name in ["member", "queue", "worker", "task", "every"] {
            until(|| log().contains(&format!(r"{name}: failed: disk\nfull")));
        }
        until(|| log().contains("buggy: panicked: a bug"));
    });
}

#[test]
fn a_blocking_sleep_warns_at_once_and_only_where_it_holds_up_a_runtime() {
    in_child(|| {
        let (log, runtime) = (log_to_file(), tokio::runtime::Runtime::new().unwrap());
        let _entered = runtime.enter();
        let allowed = Task::spawn("allowed", async |stop| {
            _ = tokio::task::block_in_place(|| stop.sleep(Duration::ZERO));
            tokio::task::spawn_blocking(move || _ = stop.sleep(Duration::ZERO)).await
        });
        until(|| allowed.is_finished());
        assert_eq!(log(), "");

        let blocked = Task::spawn("blocked", async |stop| {
            stop.sleep(Duration::ZERO).and(stop.sleep(Duration::MAX))
        });
        until(|| log().contains("`stop.sleep_async(duration).await`"));
        assert!(close_within(LONG, blocked).is_clean());
        assert_eq!(log().matches("sleep_async").count(), 1);
    });
}
