//! Living beside tokio.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use teardown_core::{BoundedShutdown, BoundedTeardown, Status, Step};
use teardown_tests::PATIENCE;
use teardown_tests::latch::{Latch, OnDrop};
use tokio::runtime::{Handle, Runtime};
use tokio::time::sleep;

use crate::flavour::{current_thread, multi_thread};
use crate::support::*;

fn sleeper(time: Duration) -> BoundedShutdown {
    BoundedShutdown::new("sleeper").shutdown_async(async move { sleep(time).await })
}

#[test]
fn the_only_tokio_thread_runs_other_tasks_while_a_step_blocks() {
    let hold = Latch::new();
    let client = BoundedShutdown::new("").shutdown(hold.waiter());
    let report = current_thread().block_on(async {
        let teardown = client.start_teardown();
        tokio::spawn(async move {
            sleep(Duration::from_millis(10)).await;
            hold.raise();
        });
        teardown.await
    });
    assert!(report.is_clean(), "{report}");
}

#[test]
fn steps_and_drops_are_inside_the_callers_runtime() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(shutdown = _ = Handle::current(), release = _ = Handle::current())]
        blocking: OnDrop,
        #[teardown(shutdown = sleep(Duration::from_millis(1)).await)]
        awaited: OnDrop,
        plain: OnDrop,
    }

    for runtime in [current_thread(), multi_thread()] {
        let needy = || OnDrop::new(|| drop(Handle::current()));
        let service = Service {
            blocking: needy(),
            awaited: needy(),
            plain: needy(),
        };
        let report = runtime.block_on(async { service.start_teardown().await });
        assert!(report.is_clean(), "{report}");
    }
}

#[test]
fn a_runtime_can_be_given_from_outside_any() {
    let runtime = multi_thread();
    let options = within(PATIENCE).runtime(runtime.handle().clone());
    let report = sleeper(Duration::from_millis(1))
        .start_teardown_with(options)
        .close();
    assert!(report.is_clean(), "{report}");
}

#[test]
fn a_runtime_that_a_struct_owns_is_dropped_from_async_code_without_a_panic() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(shutdown = drop(stepped))]
        stepped: Runtime,
        plain: Runtime,
    }

    for outer in [current_thread(), multi_thread()] {
        let service = Service {
            stepped: multi_thread(),
            plain: current_thread(),
        };
        let report = outer.block_on(async { service.start_teardown().await });
        assert!(report.is_clean(), "{report}");
    }
}

#[test]
fn a_thread_that_joins_itself_is_given_up() {
    let (to_thread, own_handle) = mpsc::channel::<std::thread::JoinHandle<()>>();
    let (to_test, report) = mpsc::channel();
    let thread = std::thread::spawn(move || {
        let me = own_handle.recv().unwrap();
        let join = BoundedShutdown::new("me").await_termination(|_| me.join().is_ok());
        to_test.send(close_within(SHORT, join)).unwrap();
    });
    to_thread.send(thread).unwrap();
    let report = report.recv_timeout(SHORT + SLACK).unwrap();
    assert_entry(&report, "me", Status::Abandoned, Step::AwaitTermination);
}

#[test]
fn a_task_that_joins_itself_is_given_up() {
    for runtime in [current_thread(), multi_thread()] {
        let (to_task, own_handle) = tokio::sync::oneshot::channel::<tokio::task::JoinHandle<()>>();
        let (to_test, report) = tokio::sync::oneshot::channel();
        let task = runtime.spawn(async {
            let me = own_handle.await.unwrap();
            let join = BoundedShutdown::new("me").await_termination_async(|_| me);
            to_test
                .send(join.start_teardown_with(within(SHORT)).await)
                .unwrap();
        });
        to_task.send(task).unwrap();
        let report = runtime.block_on(report).unwrap();
        assert_entry(&report, "me", Status::Abandoned, Step::AwaitTermination);
    }
}

#[test]
fn a_step_that_awaits_a_handle_again_is_told_the_cause_and_the_fix() {
    let report = multi_thread().block_on(async {
        let mut task = tokio::spawn(async {});
        (&mut task).await.unwrap();
        BoundedShutdown::new("task")
            .await_termination_async(|_| task)
            .start_teardown()
            .await
    });
    let error = report.into_result().unwrap_err().to_string();
    assert!(
        error.contains("awaited before") && error.contains("`#[teardown]`"),
        "{error}"
    );
}

#[test]
fn blocking_a_current_thread_runtime_is_named_as_the_cause() {
    let blocked = |runtime: Runtime, time| {
        runtime.block_on(async { close_within(SHORT, sleeper(time)).to_string() })
    };
    let stalled = blocked(current_thread(), Duration::from_millis(1));
    assert!(
        stalled.contains("`.await` the teardown instead"),
        "{stalled}"
    );

    let slow = blocked(multi_thread(), PATIENCE);
    assert!(
        slow.contains("abandoned") && !slow.contains(".await"),
        "{slow}"
    );
}

#[test]
fn an_async_step_whose_runtime_has_gone_is_abandoned_without_a_panic() {
    for runtime in [current_thread(), multi_thread()] {
        let (begun, released) = (Latch::new(), Latch::new());
        let begin = begun.raiser();
        let client = BoundedShutdown::new("client").release(released.raiser());
        let client = client.shutdown_async(async move {
            begin();
            sleep(PATIENCE).await;
        });
        let options = within(PATIENCE).runtime(runtime.handle().clone());
        let teardown = client.start_teardown_with(options.clone());
        begun.wait();

        let started = Instant::now();
        drop(runtime);
        let report = teardown.close();
        assert_took(started, Duration::ZERO);
        assert_entry(&report, "client", Status::Abandoned, Step::Shutdown);
        assert_eq!(released.count(), 1);

        let later = sleeper(PATIENCE).start_teardown_with(options).close();
        assert_entry(&later, "sleeper", Status::Abandoned, Step::Shutdown);
        assert!(later.to_string().contains("runtime had shut down"));
    }
}

#[test]
fn a_current_thread_runtime_that_is_found_too_late_to_be_driven_is_named_as_the_cause() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown]
        task: teardown_core::worker::Task,
        #[teardown(after = task, via = runtime)]
        runtime: tokio::runtime::Runtime,
    }

    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let task = runtime
        .block_on(async { teardown_core::worker::Task::spawn("task", |stop| stop.stopped()) });
    let options = teardown_core::Options::new()
        .timeout(2 * SHORT)
        .reserve(SHORT);
    let report = Service { task, runtime }
        .start_teardown_with(options)
        .close();
    let cause = report
        .entry("runtime")
        .unwrap()
        .error()
        .unwrap()
        .to_string();
    assert!(
        cause.contains("nothing drove this current-thread runtime"),
        "{report}"
    );
}
