//! `Task`, and how every kind of task handle is aborted and read.

use std::future::pending;
use std::io;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use teardown_core::worker::{Stopped, Task};
use teardown_core::{BoundedShutdown, BoundedTeardown, Group, OnGiveUp, Options, Plan, Status};
use tokio::runtime::Runtime;
use tokio::task::{JoinError, JoinHandle, JoinSet};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::waiting::{LONG, Polled, SHORT, close_within, only_entry, until};

type Work = std::pin::Pin<Box<dyn Future<Output = io::Result<()>> + Send>>;
type Spawn = fn(Work) -> Plan;

/// The handles that wait for their task, and abort it at the give-up.
const WAITING: [Spawn; 3] = [
    |work| tokio::spawn(work).into_plan(),
    |work| JoinSet::from_iter([work]).into_plan(),
    |work| Task::spawn("task", |_| work).into_plan(),
];

/// The handles that abort their task at once.
const ABORTING: [Spawn; 2] = [
    |work| tokio::spawn(work).abort_handle().into_plan(),
    |work| AbortOnDropHandle::new(tokio::spawn(work)).into_plan(),
];

/// Slow to drop, so that whoever does not wait for the drop finds the port in use.
struct SlowListener(#[expect(dead_code)] TcpListener);

impl Drop for SlowListener {
    fn drop(&mut self) {
        std::thread::sleep(SHORT / 10);
    }
}

/// The statuses of a task that holds a port for ever, and of a field after it that binds the port.
fn rebind_after(spawn: Spawn, options: Options) -> [Status; 2] {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, listener) = (listener.local_addr().unwrap(), SlowListener(listener));
    let task = spawn(Box::pin(async move {
        let _listener = listener;
        pending().await
    }));
    let rebind =
        BoundedShutdown::new("next").shutdown(move || TcpListener::bind(address).map(drop));

    let (mut service, mut capped) = (Group::new(), Group::new().timeout(SHORT));
    capped.add("task", task);
    let task = service.add("capped", capped);
    service.add_after("next", rebind, [task]);
    let options = options.timeout(LONG).release_grace(LONG / 4);
    let report = service.start_teardown_with(options).close();
    let mut statuses = report.entries().map(|entry| entry.status());
    [statuses.next().unwrap(), statuses.next().unwrap()]
}

#[test]
fn a_task_that_is_given_up_is_gone_before_the_next_field_starts() {
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    for spawn in WAITING {
        for choice in [OnGiveUp::Leave, OnGiveUp::Cancel] {
            let statuses = rebind_after(spawn, Options::new().on_give_up(choice));
            assert_eq!(statuses, [Status::Abandoned, Status::Completed]);
        }
    }
}

#[test]
fn tasks_that_are_given_up_before_or_during_their_turn_are_all_aborted() {
    let runtime = Runtime::new().unwrap();
    for timeout in [0, 100, 300, 1_000, 10_000].map(Duration::from_micros) {
        let alive = Arc::new(());
        let spawn = |_| {
            let alive = Arc::clone(&alive);
            runtime.spawn(async move {
                let _alive = alive;
                pending::<()>().await;
            })
        };
        let tasks = Vec::from_iter((0..500).map(spawn));
        let options = Options::new().timeout(timeout).release_grace(LONG);
        let report = tasks.start_teardown_with(options).close();
        assert_eq!(Arc::strong_count(&alive), 1, "after {timeout:?}");
        assert!(report.entries().all(|entry| entry.was_incomplete()));
    }
}

#[test]
fn each_handle_in_a_collection_has_its_own_path_and_result() {
    let runtime = Runtime::new().unwrap();
    let spawn = |fails| {
        runtime.spawn(async move {
            match fails {
                true => Err(io::Error::other("lost")),
                false => Ok(()),
            }
        })
    };
    let (tasks, none) = ([false, true, false].map(spawn), Vec::from([].map(spawn)));
    let mut group = Group::new();
    group.add("tasks", tasks);
    group.add("none", none);
    let report = group.start_teardown().close();
    let entries = report.entries();
    let seen = entries.map(|entry| (entry.path().to_string(), entry.error().is_some()));
    let expected = [("tasks[0]", false), ("tasks[1]", true), ("tasks[2]", false)];
    assert_eq!(
        Vec::from_iter(seen),
        expected.map(|(path, failed)| (path.to_owned(), failed))
    );
}

#[test]
fn an_abort_handle_aborts_at_once_and_waits_until_the_task_is_gone() {
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    for spawn in ABORTING {
        assert_eq!(rebind_after(spawn, Options::new()), [Status::Completed; 2]);
    }
}

#[test]
fn a_task_that_cannot_be_aborted_is_not_called_clean() {
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    for spawn in ABORTING {
        let ((began, begun), (_let_go, held)) = (mpsc::channel(), mpsc::channel::<()>());
        let task = spawn(Box::pin(async move {
            began.send(()).unwrap();
            _ = held.recv();
            Ok(())
        }));
        begun.recv_timeout(LONG).unwrap();
        assert!(close_within(SHORT / 4, task).was_incomplete());
    }
}

#[test]
fn a_task_whose_runtime_has_gone_is_still_read() {
    let fails: fn() -> Work = || Box::pin(async { panic!("index corrupt") });
    let never_ends: fn() -> Work = || Box::pin(pending());
    // A handle's owner may have aborted it on purpose. Nobody can abort a `Task`.
    let handles = [WAITING[0], WAITING[1], ABORTING[1]].map(|spawn| (spawn, Status::Completed));
    for (spawn, if_cancelled) in handles.into_iter().chain([(WAITING[2], Status::Failed)]) {
        for (work, status) in [(fails, Status::Panicked), (never_ends, if_cancelled)] {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .build()
                .unwrap();
            let options = Options::new().runtime(runtime.handle().clone());
            let task = runtime.block_on(async {
                let task = spawn(work());
                tokio::task::yield_now().await;
                task
            });
            drop(runtime);
            let report = task.start_teardown_with(options).close();
            assert_eq!(only_entry(&report).status(), status, "{report}");
        }
    }
}

#[test]
fn a_task_whose_runtime_the_teardown_dropped_under_it_has_failed() {
    for spawn in WAITING {
        for is_after_the_runtime in [false, true] {
            let (runtime, mut service) = (Runtime::new().unwrap(), Group::new());
            let entered = runtime.enter();
            let task = spawn(Box::pin(pending()));
            drop(entered);
            let runtime = service.add("runtime", runtime);
            service.add_after("task", task, is_after_the_runtime.then_some(runtime));
            let report = close_within(LONG, service);
            let status = report.entry("task").unwrap().status();
            assert_eq!(status, Status::Failed, "{report}");
        }
    }
}

#[test]
fn a_tracker_whose_runtime_has_gone_is_empty() {
    let (runtime, tracker) = (Runtime::new().unwrap(), TaskTracker::new());
    let options = Options::new().runtime(runtime.handle().clone());
    tracker.spawn_on(pending::<()>(), runtime.handle());
    drop(runtime);
    assert!(tracker.start_teardown_with(options).close().is_clean());
}

#[tokio::test]
async fn a_cancelled_task_is_done_only_as_the_value_of_a_wait() {
    #[derive(BoundedTeardown)]
    struct Tasks {
        #[teardown(shutdown = waited.abort(), await_termination = waited.await)]
        waited: JoinHandle<()>,
        #[teardown(shutdown = passed_on.abort(), await_termination = passed_on.await?)]
        passed_on: JoinHandle<io::Result<()>>,
        #[teardown(shutdown = { stopped.abort(); stopped.await })]
        stopped: JoinHandle<()>,
        #[teardown(shutdown = needed.abort(), await_termination = needed.await.map_err(FlushError))]
        needed: JoinHandle<()>,
    }

    #[derive(Debug, thiserror::Error)]
    #[error("the flush lost its writer")]
    struct FlushError(#[source] JoinError);

    let tasks = Tasks {
        waited: tokio::spawn(pending()),
        passed_on: tokio::spawn(pending()),
        stopped: tokio::spawn(pending()),
        needed: tokio::spawn(pending()),
    };
    let report = tasks.start_teardown().await;
    let statuses: Vec<_> = report.entries().map(|entry| entry.status()).collect();
    let (done, failed) = (Status::Completed, Status::Failed);
    assert_eq!(statuses, [done, done, failed, failed], "{report}");
}

#[tokio::test]
async fn a_task_is_signalled_and_finishes_its_work() {
    let flushed = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&flushed);
    let task = Task::spawn("writer", |stop| async move {
        stop.stopped().await;
        tokio::task::yield_now().await;
        flag.store(true, SeqCst);
    });
    let stop = task.stop_token();
    tokio::task::yield_now().await;
    assert!(!task.is_finished() && !stop.is_stopped());

    let report = task.start_teardown().await;
    assert_eq!(report.entry("writer").unwrap().status(), Status::Completed);
    assert!(flushed.load(SeqCst) && stop.is_stopped());
}

#[tokio::test]
async fn a_tasks_output_is_read_as_a_workers_is() {
    type End = fn() -> anyhow::Result<bool>;
    let ends: [(End, Status); 5] = [
        (|| Ok(false), Status::Completed),
        (|| Err(Stopped.into()), Status::Completed),
        (
            || Err(anyhow::Error::from(Stopped).context("polling")),
            Status::Completed,
        ),
        (
            || Err(io::Error::from(io::ErrorKind::TimedOut).into()),
            Status::Failed,
        ),
        (|| panic!("index corrupt"), Status::Panicked),
    ];
    for (end, status) in ends {
        let report = Task::spawn("task", |_| async move { end() })
            .start_teardown()
            .await;
        let entry = only_entry(&report);
        assert_eq!((entry.status(), entry.was_incomplete()), (status, false));
    }
}

#[test]
fn a_task_spawned_outside_a_runtime_fails_with_the_fix() {
    let task = Task::spawn("http", |_| async {});
    assert!(task.is_finished());
    let error = close_within(LONG, task).into_result().unwrap_err();
    assert!(
        error
            .to_string()
            .contains("outside a tokio runtime; call it from"),
        "{error}"
    );
}

#[test]
fn a_dropped_task_runs_on_unsignalled() {
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    let ((go, wait), done) = (
        tokio::sync::oneshot::channel(),
        Arc::new(AtomicBool::new(false)),
    );
    let flag = Arc::clone(&done);
    drop(Task::spawn("task", |stop| async move {
        wait.await.map(|()| flag.store(!stop.is_stopped(), SeqCst))
    }));
    go.send(()).unwrap();
    until(|| done.load(SeqCst));
}

#[test]
fn stopped_outlives_its_token_and_needs_no_runtime() {
    let worker = teardown_core::worker::Worker::spawn("w", |stop| stop.sleep(Duration::MAX));
    let worker = worker.unwrap();
    let stop = worker.stop_token();
    let waiting = Polled::pending(worker.stop_token().stopped());
    assert!(close_within(LONG, worker).is_clean());
    waiting.output();
    futures_lite::future::block_on(stop.stopped());
}
