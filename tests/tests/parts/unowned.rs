//! Work that no field owns, under an installed `Lifecycle`.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use teardown_core::lifecycle::Lifecycle;
use teardown_core::worker::{Queue, Task, Tasks, Worker};
use teardown_core::{BoundedShutdown, BoundedTeardown};
use teardown_tests::child::in_child;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::waiting::*;

/// Whether the process would exit with 0.
fn run_succeeds(value: impl BoundedTeardown) -> bool {
    let lifecycle = Lifecycle::install().unwrap();
    lifecycle.request("a test");
    lifecycle.run(value).exit_code() == 0
}

#[test]
fn what_makes_jobs_is_stopped_before_what_takes_them() {
    in_child(|| {
        let runtime = Runtime::new().unwrap();
        let _entered = runtime.enter();
        let (buffer, flushed) = (Arc::new(Mutex::new(0)), Tally::default());
        let (unflushed, count) = (Arc::clone(&buffer), flushed.clone());
        let flush = async move || _ = count.add(*unflushed.lock().unwrap());
        drop(Task::every("flush", Duration::MAX, flush));
        let queue = Queue::builder("queue").spawn(async move |job: usize| {
            tokio::time::sleep(SHORT / 10).await;
            *buffer.lock().unwrap() += job;
        });
        let (tasks, jobs) = (Tasks::new(), queue.clone());
        drop(Task::spawn("task", async move |stop| {
            stop.stopped().await;
            tasks.spawn("late", async move |_| jobs.send(1).await)
        }));
        drop(Worker::spawn("worker", move |stop| {
            _ = stop.sleep(Duration::MAX);
            queue.try_send(10)
        }));
        assert!(run_succeeds(BoundedShutdown::new("service")));
        assert_eq!(flushed.get(), 11);
    });
}

/// Whether a service succeeds that owns only the runtime, on which `start` was called.
fn succeeds_with_only_the_runtime_of(start: fn()) -> bool {
    let runtime = Runtime::new().unwrap();
    runtime.block_on(async { start() });
    run_succeeds(runtime)
}

#[test]
fn a_dropped_task_that_is_cancelled_with_its_runtime_is_a_failure() {
    in_child(|| {
        let start = || drop(Task::spawn("task", |stop| stop.stopped()));
        assert!(!succeeds_with_only_the_runtime_of(start));
    });
}

#[test]
fn so_is_a_task_of_a_dropped_set() {
    in_child(|| {
        let start = || Tasks::new().spawn("task", |stop| stop.stopped()).unwrap();
        assert!(!succeeds_with_only_the_runtime_of(start));
    });
}

#[test]
fn so_is_a_job_of_a_dropped_queue() {
    in_child(|| {
        assert!(!succeeds_with_only_the_runtime_of(|| {
            let queue = Queue::builder("queue").spawn(|()| pending::<()>());
            queue.try_send(()).unwrap();
        }));
    });
}

#[test]
fn work_that_has_finished_or_had_nothing_to_do_is_not() {
    in_child(|| {
        assert!(succeeds_with_only_the_runtime_of(|| {
            let (ended, has_ended) = std::sync::mpsc::channel();
            let worker = Worker::spawn("worker", move |_| ended.send(())).unwrap();
            drop((
                worker,
                Tasks::new(),
                Queue::builder("idle").spawn(async |()| ()),
            ));
            has_ended.recv().unwrap();
        }));
    });
}

/// Starts work that fails once the sender is dropped.
type Failing = fn(oneshot::Receiver<()>) -> Option<Tasks>;

/// Whether a service succeeds if that work has failed and ended, before the request or after it.
fn succeeds_after(start: Failing, is_during_shutdown: bool) -> bool {
    let (runtime, (sender, receiver)) = (Runtime::new().unwrap(), oneshot::channel());
    let _kept = runtime.block_on(async { start(receiver) });
    let metrics = runtime.metrics();
    let fail = move || {
        drop(sender);
        until(|| metrics.num_alive_tasks() == 0);
    };
    let service = BoundedShutdown::new("service");
    if is_during_shutdown {
        return run_succeeds(service.shutdown(fail));
    }
    fail();
    run_succeeds(service)
}

#[test]
fn a_dropped_task_that_fails_and_ends_during_the_shutdown_is_a_failure() {
    in_child(|| {
        let start: Failing = |job| {
            drop(Task::spawn("task", |_| job));
            None
        };
        assert!(!succeeds_after(start, true));
    });
}

const FAILING_QUEUE: Failing = |job| {
    Queue::builder("queue")
        .spawn(|job| job)
        .try_send(job)
        .unwrap();
    None
};

#[test]
fn so_is_a_dropped_queue() {
    in_child(|| assert!(!succeeds_after(FAILING_QUEUE, true)));
}

#[test]
fn so_is_a_set_that_is_idle_by_the_end() {
    in_child(|| {
        let start: Failing = |job| {
            let tasks = Tasks::new();
            tasks.spawn("task", |_| job).unwrap();
            Some(tasks)
        };
        assert!(!succeeds_after(start, true));
    });
}

#[test]
fn a_failure_from_before_the_shutdown_is_not() {
    in_child(|| assert!(succeeds_after(FAILING_QUEUE, false)));
}

/// Whether a service succeeds whose queue still has a job at the last run of its periodic flush.
fn succeeds_with_a_job_behind_the_flush(keep: fn(Queue<()>) -> Option<Queue<()>>) -> bool {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown]
        flush: Task,
        #[teardown(after = flush)]
        queue: Option<Queue<()>>,
    }

    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    let flushed = CancellationToken::new();
    let has_flushed = flushed.clone();
    let queue = Queue::builder("queue").spawn(|()| has_flushed.cancelled_owned());
    queue.try_send(()).unwrap();
    let flush = Task::every("flush", Duration::MAX, async move || flushed.cancel());
    let queue = keep(queue);
    run_succeeds(Service { flush, queue })
}

#[test]
fn a_dropped_queue_that_is_at_work_after_the_last_flush_is_a_failure() {
    in_child(|| assert!(!succeeds_with_a_job_behind_the_flush(|_| None)));
}

#[test]
fn so_is_one_that_only_a_clone_keeps_open() {
    in_child(|| {
        assert!(!succeeds_with_a_job_behind_the_flush(|queue| {
            std::mem::forget(queue);
            None
        }));
    });
}

#[test]
fn one_that_was_ordered_after_the_flush_is_not() {
    in_child(|| assert!(succeeds_with_a_job_behind_the_flush(Some)));
}
