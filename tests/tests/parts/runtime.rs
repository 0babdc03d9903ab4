//! Steps that need a current-thread runtime to be driven, and steps that never yield to theirs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use teardown_core::worker::Task;
use teardown_core::{BoundedShutdown, BoundedTeardown, Group, Options, Status};
use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

use crate::waiting::{LONG, SHORT, close_within};

fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

async fn nap() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

#[test]
fn an_owned_current_thread_runtime_is_driven_until_its_turn() {
    #[derive(BoundedTeardown)]
    #[teardown(runtime = self.runtime.handle().clone())]
    struct Client {
        #[teardown]
        connection: Task,
        #[teardown(after = connection, shutdown = nap().await)]
        _flush: (),
        #[teardown(after = _flush)]
        runtime: Runtime,
    }

    let runtime = current_thread();
    let entered = runtime.enter();
    let connection = Task::spawn("connection", |stop| async move {
        stop.stopped().await;
        nap().await;
    });
    drop(entered);
    let report = close_within(
        LONG,
        Client {
            connection,
            _flush: (),
            runtime,
        },
    );
    assert!(report.is_clean(), "{report}");
}

#[test]
fn a_driven_runtime_still_drops_its_tasks_at_its_turn() {
    let (runtime, held) = (current_thread(), Arc::new(()));
    let own = Arc::clone(&held);
    runtime.spawn(async move {
        let _own = own;
        std::future::pending::<()>().await;
    });
    assert!(close_within(LONG, runtime).is_clean());
    assert_eq!(Arc::strong_count(&held), 1);
}

#[test]
fn a_runtime_that_nothing_drives_is_named_as_the_cause() {
    let (runtime, local) = (current_thread(), LocalSet::new());
    let task = local.spawn_local(nap());
    let flush = BoundedShutdown::new("flush").shutdown_async(nap());
    let options = Options::new()
        .timeout(SHORT)
        .runtime(runtime.handle().clone());
    let report = (task, flush).start_teardown_with(options).close();
    println!("{report}");
    for entry in report.entries() {
        assert_eq!(entry.status(), Status::Abandoned);
        let error = entry.error().unwrap().to_string();
        assert!(error.contains("nothing was driving it"), "{error}");
    }
}

#[test]
fn a_local_set_beside_a_driven_runtime_is_named_as_a_cause() {
    let (runtime, local) = (current_thread(), LocalSet::new());
    let options = Options::new().timeout(SHORT * 2).release_grace(SHORT * 2);
    let options = options.runtime(runtime.handle().clone());
    let mut service = Group::new();
    let task = service.add("task", local.spawn_local(nap()));
    service.add_after("runtime", runtime, [task]);
    let report = service.start_teardown_with(options).close();
    assert_eq!(report.entry("task").unwrap().status(), Status::Abandoned);
    assert!(report.to_string().contains("`LocalSet`"), "{report}");
}

#[test]
fn a_step_that_relies_on_tokios_budget_to_yield_is_still_given_up_on_time() {
    let (runtime, done) = (Runtime::new().unwrap(), Arc::new(AtomicBool::new(false)));
    let flag = Arc::clone(&done);
    let spinner = BoundedShutdown::new("spinner").shutdown_async(async move {
        let always_free = tokio::sync::Semaphore::new(1);
        while !flag.load(SeqCst) {
            drop(always_free.acquire().await);
        }
    });
    let healthy = BoundedShutdown::new("healthy").shutdown_async(nap());
    let options = Options::new()
        .timeout(SHORT * 2)
        .runtime(runtime.handle().clone());
    let report = (spinner, healthy).start_teardown_with(options).close();
    done.store(true, SeqCst);
    let statuses: Vec<_> = report.entries().map(|entry| entry.status()).collect();
    assert_eq!(statuses, [Status::Abandoned, Status::Completed]);
}
