//! `Tasks`.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use teardown_core::progress::Event;
use teardown_core::worker::{Stopped, Tasks};
use teardown_core::{
    BoundedShutdown, BoundedTeardown, ErrorKind, Fatal, Group, OnGiveUp, Options, Status,
};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::yield_now;
use tokio::time::sleep;

use crate::waiting::*;

const SECOND: Duration = Duration::from_secs(1);

async fn disk_full() -> io::Result<()> {
    Err(io::ErrorKind::StorageFull.into())
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_tasks_that_are_spawned_during_its_teardown_and_then_refuses() {
    let (tasks, done) = (Tasks::new(), Tally::default());
    let (inner, count) = (tasks.clone(), done.clone());
    let parent = tasks.spawn("parent", async move |stop| {
        stop.stopped().await;
        sleep(SECOND).await;
        inner.spawn("child", async move |stop| {
            sleep(SECOND).await;
            count.add(stop.is_stopped().into());
        })
    });
    parent.unwrap();
    let report = close_on_tokio_clock(10 * SECOND, tasks.clone()).await;
    assert_status(&report, Status::Completed);
    assert_eq!((done.get(), report.elapsed()), (1, 2 * SECOND));

    let refused = tasks.spawn("late\n", |_| -> std::future::Ready<()> { unreachable!() });
    let text = refused.unwrap_err().to_string();
    assert!(text.contains(r"`late\n` was refused") && text.contains("`after`"));
}

#[tokio::test(start_paused = true)]
async fn stragglers_are_named_with_their_count_and_line_and_then_aborted() {
    for choice in [OnGiveUp::Cancel, OnGiveUp::Leave] {
        let (tasks, alive) = (Tasks::new(), Arc::new(()));
        let line = line!() + 7;
        for name in ["upload", "audit", "upload"] {
            let alive = Arc::clone(&alive);
            let work = async move |_| {
                let _alive = alive;
                pending::<()>().await;
            };
            tasks.spawn(name, work).unwrap();
        }
        tasks.spawn("polite", |stop| stop.stopped()).unwrap();

        let options = Options::new().timeout(10 * SECOND).on_give_up(choice);
        let report = tasks
            .clone()
            .start_teardown_with(options.tokio_clock())
            .await;
        let at = format!("({}:{line})", file!());
        let stragglers = format!("3 tasks: 2 × `upload` {at}, `audit` {at}");
        assert_status(&report, Status::Abandoned);
        let stuck_at = only_entry(&report).stuck_at().unwrap().to_string();
        assert_eq!(stuck_at, format!("waiting for {stragglers}"));
        assert_says(&report, &format!("aborted {stragglers}"));
        assert_eq!(Arc::strong_count(&alive), 1);
        assert!(tasks.spawn("late", async |_| ()).is_err());

        let again = close_on_tokio_clock(SECOND, tasks).await;
        assert_says(&again, "3 tasks did not finish");
    }
}

#[tokio::test(start_paused = true)]
async fn progress_names_a_few_of_many_stragglers() {
    let (tasks, seen) = (Tasks::new(), Arc::new(Mutex::new(String::new())));
    for number in 0..1000 {
        let spawned = tasks.spawn(format!("peer {number}"), |_| sleep(8 * SECOND));
        spawned.unwrap();
    }
    let last = Arc::clone(&seen);
    let options = Options::new().tokio_clock().on_event(move |event| {
        if let Event::StillWaiting(progress) = event {
            *last.lock().unwrap() = progress.to_string();
        }
    });
    assert!(tasks.start_teardown_with(options).await.is_clean());
    let seen = seen.lock().unwrap();
    assert!(seen.contains("waiting for 1000 tasks: `peer 0`"), "{seen}");
    assert!(seen.contains("and 995 more"), "{seen}");
}

#[tokio::test]
async fn only_failures_after_the_start_of_the_teardown_fail_the_entry() {
    let tasks = Tasks::new();
    for _ in 0..2000 {
        tasks.spawn("early", |_| disk_full()).unwrap();
    }
    // Planned long before its teardown, which must not count from here.
    let mut service = Group::new();
    service.add("tasks", tasks.clone());
    let (ended, has_ended) = oneshot::channel::<()>();
    let panics = async move |_| -> () {
        let _ended = ended;
        panic!("an early bug")
    };
    tasks.spawn("early", panics).unwrap();
    _ = has_ended.await;
    assert_status(&service.start_teardown().await, Status::Completed);
}

#[tokio::test]
async fn failures_between_the_start_and_its_turn_are_counted() {
    for (count, text) in [(3, ": 3 tasks failed"), (5000, "at least 1024 tasks")] {
        let (tasks, (go_on, is_told)) = (Tasks::new(), oneshot::channel::<()>());
        let mut service = Group::new();
        let http = service.add("http", BoundedShutdown::new("").shutdown_async(is_told));
        service.add_after("tasks", tasks.clone(), [http]);
        let teardown = service.start_teardown();
        for _ in 0..count {
            tasks.spawn("write", |_| disk_full()).unwrap();
            yield_now().await;
        }
        go_on.send(()).unwrap();
        let report = teardown.await;
        assert_says(&report, text);
        let entry = report.entry("tasks").unwrap();
        assert_eq!(entry.status(), Status::Failed);
        assert!(!entry.was_incomplete());
        assert!(entry.error().unwrap().downcast_ref::<io::Error>().is_some());
    }
}

#[tokio::test]
async fn the_most_serious_failure_stands_for_all_and_stopped_is_none() {
    type End = fn() -> Result<(), Box<dyn std::error::Error + Send + Sync>>;
    let (stopped, failed): (End, End) = (|| Err(Stopped.into()), || Err("lost".into()));
    let (panics, fatal): (End, End) = (|| panic!("bug"), || Err(Fatal::new("corrupt").into()));
    let cases: [(&[End], _, _); 4] = [
        (&[stopped], None, 0),
        (&[failed, stopped, failed], Some(ErrorKind::Failed), 2),
        (&[panics, failed], Some(ErrorKind::Panicked), 2),
        (&[fatal, panics, failed], Some(ErrorKind::Fatal), 3),
    ];
    for (ends, kind, count) in cases {
        let tasks = Tasks::new();
        for &end in ends {
            let work = async move |stop: teardown_core::worker::StopToken| {
                stop.stopped().await;
                end()
            };
            tasks.spawn("task", work).unwrap();
        }
        let report = tasks.start_teardown().await;
        assert_eq!(number_before(" tasks failed", &report), count, "{report}");
        assert_eq!(report.into_result().err().map(|it| it.kind()), kind);
    }
}

#[tokio::test]
async fn a_refusal_that_is_passed_up_is_a_failure() {
    let (ended, tasks) = (Tasks::new(), Tasks::new());
    assert!(ended.clone().start_teardown().await.is_clean());
    let spawned = tasks.spawn("handler", async move |stop| {
        stop.stopped().await;
        ended.spawn("email", async |_| ())
    });
    spawned.unwrap();
    let report = tasks.start_teardown().await;
    assert_status(&report, Status::Failed);
    assert_says(&report, "handler: the task `email` was refused");
}

#[test]
fn any_thread_can_spawn_into_a_set_that_was_made_in_a_runtime() {
    let error = Tasks::new().spawn("email", async |_| ()).unwrap_err();
    assert!(error.to_string().contains("outside a tokio runtime"));

    let (runtime, done) = (Runtime::new().unwrap(), Tally::default());
    let (inside, outside) = (runtime.block_on(async { Tasks::new() }), Tasks::new());
    let count = done.clone();
    let work = async move |_| _ = count.add(1);
    inside.spawn("email", work.clone()).unwrap();
    runtime.block_on(async { outside.spawn("email", work).unwrap() });
    assert!(close_within(LONG, (inside, outside)).is_clean());
    assert_eq!(done.get(), 2);
}

#[test]
fn tasks_that_were_cancelled_with_their_runtime_fail_the_entry() {
    let runtime = Runtime::new().unwrap();
    let tasks = runtime.block_on(async { Tasks::new() });
    tasks.spawn("before", |stop| stop.stopped()).unwrap();
    drop(runtime);
    tasks.spawn("after", async |_| ()).unwrap();
    let report = close_within(LONG, tasks);
    assert_status(&report, Status::Failed);
    assert_says(&report, "2 tasks did not finish, because the tokio runtime");
}

#[tokio::test]
async fn a_closure_that_panics_leaves_nothing_to_wait_for() {
    let tasks = Tasks::new();
    let spawn = || tasks.spawn("bug", |_| -> std::future::Ready<()> { panic!("bug") });
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(spawn)).is_err());
    assert_status(&tasks.start_teardown().await, Status::Completed);
}

#[tokio::test(start_paused = true)]
async fn remaining_counts_down_to_the_give_up() {
    let (tasks, seen) = (Tasks::new(), Arc::new(Mutex::new(Vec::new())));
    let readings = Arc::clone(&seen);
    let spawned = tasks.spawn("retry", async move |stop| {
        readings.lock().unwrap().push(stop.remaining());
        stop.stopped().await;
        readings.lock().unwrap().push(stop.remaining());
        sleep(4 * SECOND).await;
        readings.lock().unwrap().push(stop.remaining());
    });
    spawned.unwrap();
    yield_now().await;
    assert!(close_on_tokio_clock(10 * SECOND, tasks).await.is_clean());
    let [None, Some(first), Some(second)] = seen.lock().unwrap()[..] else {
        panic!("{seen:?}");
    };
    assert!((9 * SECOND..=10 * SECOND).contains(&first), "{first:?}");
    assert_eq!(first - second, 4 * SECOND);
}

#[test]
fn every_spawn_that_races_the_stop_is_done_refused_or_counted() {
    let (runtime, mut random) = (Runtime::new().unwrap(), fastrand::Rng::with_seed(7));
    for round in 0..60 {
        let tasks = runtime.block_on(async { Tasks::new() });
        let (accepted, done) = (Tally::default(), Tally::default());
        let budget = [LONG, Duration::from_micros(random.u64(..500))][round % 2];
        let report = thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    for _ in 0..2000 {
                        let done = done.clone();
                        let work = async move |_| {
                            yield_now().await;
                            done.add(1);
                        };
                        if tasks.spawn("write", work).is_ok() {
                            accepted.add(1);
                        }
                    }
                });
            }
            let wanted = random.usize(..3000);
            until(|| accepted.get() >= wanted);
            let options = Options::new().timeout(budget).release_grace(LONG);
            let report = tasks.clone().start_teardown_with(options).close();
            (report, done.get())
        });
        let (report, done_by_then) = report;
        let (table, lost) = (report.to_string(), accepted.get() - done_by_then);
        let aborted = table.split_once("aborted ").map_or(0, |(_, rest)| {
            rest.split(' ').next().unwrap().parse().unwrap()
        });
        assert!(lost <= aborted, "{lost} were lost\n{report}");
        assert!(report.is_clean() || budget < LONG, "{report}");
    }
}

#[tokio::test]
async fn it_and_a_queue_are_bare_fields_of_shared_state() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct State {
        #[teardown]
        tasks: Tasks,
        #[teardown(after = tasks)]
        emails: teardown_core::worker::Queue<usize>,
    }

    let sent = Tally::default();
    let count = sent.clone();
    let emails = teardown_core::worker::Queue::builder("emails");
    let state = Arc::new(State {
        tasks: Tasks::new(),
        emails: emails.spawn(async move |emails| _ = count.add(emails)),
    });
    let handler = Arc::clone(&state);
    let spawned = state.tasks.spawn("signup", async move |stop| {
        stop.stopped().await;
        handler.emails.send(1).await
    });
    spawned.unwrap();
    let report = state.start_teardown().await;
    assert!(report.is_clean() && sent.get() == 1, "{report}");
}
