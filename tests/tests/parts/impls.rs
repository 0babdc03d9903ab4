use std::future::pending;
use std::io;
use std::sync::{Arc, mpsc};
use std::thread;

use teardown_core::{BoundedShutdown, BoundedTeardown, ErrorKind, Group, Options, Status};
use teardown_tests::child::in_child;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::waiting::{LONG, SHORT, close_within, hold, only_entry, until};

type Work = fn() -> io::Result<bool>;

/// Ways for work to end. None leaves anything alive, and none is the answer of a wait.
const ENDS: [(Work, Status); 5] = [
    (|| Ok(true), Status::Completed),
    (|| Ok(false), Status::Completed),
    (|| Err(io::ErrorKind::BrokenPipe.into()), Status::Failed),
    (|| Err(io::ErrorKind::TimedOut.into()), Status::Failed),
    (|| panic!("index corrupt"), Status::Panicked),
];

fn assert_each_end_is_read<T: BoundedTeardown>(spawn: impl Fn(Work) -> T) {
    for (work, status) in ENDS {
        let report = close_within(LONG, spawn(work));
        let entry = only_entry(&report);
        assert_eq!(
            (entry.status(), entry.was_incomplete()),
            (status, false),
            "{report}"
        );
        let own_error = entry
            .error()
            .and_then(|error| error.downcast_ref::<io::Error>());
        assert_eq!(own_error.is_some(), status == Status::Failed);
        assert_eq!(
            report.to_string().contains("index corrupt"),
            status == Status::Panicked
        );
    }
}

/// A future that never ends, and a receiver that hears when it is dropped.
fn endless() -> (impl Future<Output = io::Result<()>>, oneshot::Receiver<()>) {
    let (alive, dropped) = oneshot::channel();
    let future = async move {
        let _alive = alive;
        pending().await
    };
    (future, dropped)
}

fn within_short() -> Options {
    Options::new().timeout(SHORT)
}

#[test]
fn a_threads_end_reaches_the_report() {
    assert_each_end_is_read(thread::spawn);
}

#[test]
fn a_tasks_end_reaches_the_report() {
    let runtime = Runtime::new().unwrap();
    assert_each_end_is_read(|work| runtime.spawn(async move { work() }));
    assert_each_end_is_read(|work| {
        let mut set = JoinSet::new();
        set.spawn_on(async move { work() }, runtime.handle());
        set
    });
}

#[test]
fn a_stuck_thread_is_abandoned_under_its_name() {
    let (_let_go, held) = hold();
    let stuck = thread::Builder::new()
        .name("reader".into())
        .spawn(held)
        .unwrap();
    let report = close_within(SHORT, stuck);
    assert_eq!(report.entry("reader").unwrap().status(), Status::Abandoned);
}

#[test]
fn a_thread_that_tears_down_its_own_handle_is_given_up() {
    let ((give, own), (tell, told)) = (mpsc::channel::<thread::JoinHandle<()>>(), mpsc::channel());
    let thread =
        thread::spawn(move || tell.send(close_within(SHORT, own.recv().unwrap())).unwrap());
    give.send(thread).unwrap();
    assert_eq!(
        only_entry(&told.recv_timeout(LONG).unwrap()).status(),
        Status::Abandoned
    );
}

#[tokio::test]
async fn a_task_that_tears_down_its_own_handle_is_given_up() {
    let ((give, own), (tell, told)) = (oneshot::channel::<JoinHandle<()>>(), oneshot::channel());
    let task = tokio::spawn(async move {
        // Blocking, since the release would abort it at an `.await`.
        tell.send(close_within(SHORT, own.await.unwrap())).unwrap();
    });
    give.send(task).unwrap();
    assert_eq!(only_entry(&told.await.unwrap()).status(), Status::Abandoned);
}

#[tokio::test]
async fn a_stuck_task_is_aborted() {
    let (stuck, dropped) = endless();
    let report = tokio::spawn(stuck)
        .start_teardown_with(within_short())
        .await;
    assert_eq!(only_entry(&report).status(), Status::Abandoned);
    assert!(tokio::time::timeout(LONG, dropped).await.is_ok());
}

#[tokio::test]
async fn a_task_that_was_aborted_before_has_completed() {
    let task = tokio::spawn(pending::<()>());
    task.abort();
    assert!(task.start_teardown().await.is_clean());
}

#[tokio::test]
async fn a_handle_that_was_already_awaited_has_completed() {
    let mut task = tokio::spawn(async {});
    (&mut task).await.unwrap();
    assert_eq!(
        only_entry(&task.start_teardown().await).status(),
        Status::Completed
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_set_keeps_each_failure_beside_a_stuck_task_and_aborts_that() {
    let (mut set, (stuck, dropped)) = (JoinSet::new(), endless());
    set.spawn(stuck);
    let ended = [
        set.spawn(async { Err(io::Error::other("refused")) }),
        set.spawn(async { panic!("index corrupt") }),
    ];
    until(|| ended.iter().all(|task| task.is_finished()));

    let report = set.start_teardown_with(within_short()).await;
    assert!(report.was_incomplete());
    let error = report.into_result().unwrap_err();
    let others: Vec<_> = error
        .suppressed()
        .iter()
        .map(|error| error.kind())
        .collect();
    assert_eq!(error.kind(), ErrorKind::Panicked);
    assert_eq!(others, [ErrorKind::Failed, ErrorKind::Incomplete]);
    assert!(tokio::time::timeout(LONG, dropped).await.is_ok());
}

#[tokio::test]
async fn an_empty_set_and_a_large_one_are_clean() {
    for count in [0, 5000] {
        let set: JoinSet<()> = (0..count).map(|_| tokio::task::yield_now()).collect();
        assert!(set.start_teardown().await.is_clean());
    }
}

#[tokio::test]
async fn a_runtime_is_torn_down_from_async_code() {
    let (runtime, (task, mut dropped)) = (Runtime::new().unwrap(), endless());
    runtime.spawn(task);
    assert!(runtime.start_teardown().await.is_clean());
    assert_eq!(
        dropped.try_recv(),
        Err(oneshot::error::TryRecvError::Closed)
    );
}

#[test]
fn a_runtime_goes_after_the_steps_that_run_on_it() {
    let runtime = Runtime::new().unwrap();
    let options = Options::new().runtime(runtime.handle().clone());
    let flush = async { tokio::time::sleep(SHORT / 100).await };
    let mut service = Group::new();
    let client = service.add(
        "client",
        BoundedShutdown::new("client").shutdown_async(flush),
    );
    service.add_after("runtime", runtime, [client]);
    let report = service.start_teardown_with(options).close();
    assert!(report.is_clean(), "{report}");
}

#[test]
fn a_runtime_with_a_stuck_blocking_task_lets_the_process_exit() {
    in_child(|| {
        let (runtime, (began, begun)) = (Runtime::new().unwrap(), mpsc::channel());
        runtime.spawn_blocking(move || began.send(()).map(|()| thread::sleep(LONG * 60)));
        begun.recv().unwrap();
        assert_eq!(
            only_entry(&close_within(SHORT, runtime)).status(),
            Status::Abandoned
        );
    });
}

#[tokio::test]
async fn a_token_and_a_tracker_end_their_tasks_together() {
    let (token, tracker, held) = (CancellationToken::new(), TaskTracker::new(), Arc::new(()));
    for _ in 0..3 {
        let (token, held) = (token.clone(), Arc::clone(&held));
        tracker.spawn(async move {
            token.cancelled().await;
            drop(held);
        });
    }
    assert!((token, tracker.clone()).start_teardown().await.is_clean());
    assert!(tracker.is_closed() && Arc::strong_count(&held) == 1);
}

#[tokio::test]
async fn a_tracker_that_was_closed_before_is_still_awaited() {
    let tracker = TaskTracker::new();
    tracker.close();
    let token = tracker.token();
    let report = tracker.clone().start_teardown_with(within_short()).await;
    assert_eq!(only_entry(&report).status(), Status::Abandoned);
    drop(token);
    assert!(tracker.start_teardown().await.is_clean());
}
