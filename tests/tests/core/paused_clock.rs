//! `Options::tokio_clock`, under a paused clock.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use teardown_core::gate::Gate;
use teardown_core::progress::Event;
use teardown_core::worker::Task;
use teardown_core::{
    BoundedShutdown, BoundedTeardown, Group, Options, Report, SharedTeardown, Status, Step,
};
use teardown_tests::latch::Latch;
use tokio::time::sleep;

use crate::flavour::current_thread;
use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);

fn sleeper(time: Duration) -> BoundedShutdown {
    BoundedShutdown::new("sleeper").shutdown_async(async move { sleep(time).await })
}

pub fn on_paused_clock(options: Options, value: impl BoundedTeardown) -> Report {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().start_paused(true).build().unwrap();
    runtime.block_on(async { value.start_teardown_with(options.tokio_clock()).await })
}

#[test]
fn a_hundred_runs_of_a_long_scenario_agree() {
    let started = Instant::now();
    for _ in 0..100 {
        let mut clients = Group::new();
        let drain = sleeper(3600 * SECOND).release_async(async { sleep(SECOND).await });
        let http = clients.add("http", drain);
        let works = healthy().shutdown(|| std::thread::sleep(Duration::from_millis(2)));
        let cache = clients.add_after("cache", works, [http]);
        clients.add_after("db", sleeper(2 * SECOND), [cache]);
        clients.add("shared", SharedTeardown::new(sleeper(10 * SECOND)));
        let report = on_paused_clock(within(30 * SECOND), clients);

        let seen = report
            .entries()
            .map(|entry| (entry.status(), entry.elapsed()));
        let expected = [
            (Status::Abandoned, 25 * SECOND),
            (Status::Completed, Duration::ZERO),
            (Status::Completed, 2 * SECOND),
            (Status::Completed, 10 * SECOND),
        ];
        assert_eq!(Vec::from_iter(seen), expected, "{report}");
        assert_eq!(
            report.entry("db").unwrap().began(Step::Shutdown),
            Some(25 * SECOND)
        );
        assert_eq!(report.elapsed(), 27 * SECOND);
    }
    assert!(started.elapsed() < 27 * SECOND, "it waited in real time");
}

#[test]
fn progress_comes_after_a_second_and_then_every_five_unless_that_is_set() {
    let seconds = |options: Options| {
        let times = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&times);
        let options = options.on_event(move |event| {
            if let Event::StillWaiting(progress) = event {
                kept.lock().unwrap().push(progress.elapsed().as_secs_f64());
            }
        });
        assert!(on_paused_clock(options, sleeper(13 * SECOND)).is_clean());
        times.lock().unwrap().clone()
    };
    assert_eq!(seconds(Options::new()), [1.0, 6.0, 11.0]);
    assert_eq!(
        seconds(Options::new().progress_every(4 * SECOND)),
        [4.0, 8.0, 12.0]
    );
    assert_eq!(
        seconds(Options::new().progress_every(Duration::MAX)),
        [0.0; 0]
    );
}

#[test]
fn a_stuck_blocking_step_is_given_up_in_real_time_and_the_clock_then_runs_on() {
    let (released, mut clients) = (Latch::new(), Group::new());
    let first = clients.add("stuck", stuck().release(released.raiser()).timeout(SHORT));
    clients.add_after("later", sleeper(3000 * SECOND), [first]);

    let started = Instant::now();
    let report = on_paused_clock(within(3600 * SECOND).progress_every(Duration::MAX), clients);
    assert_took(started, SHORT);
    assert_entry(&report, "stuck", Status::Abandoned, Step::Shutdown);
    assert_eq!(
        (released.count(), report.elapsed()),
        (1, 3001 * SECOND),
        "{report}"
    );
}

#[test]
fn the_deadline_holds_on_a_clock_that_runs_or_that_nothing_drives() {
    let start = || sleeper(3600 * SECOND).start_teardown_with(within(SHORT).tokio_clock());
    let started = Instant::now();
    assert!(
        current_thread()
            .block_on(async { start().await })
            .was_incomplete()
    );
    assert_took(started, SHORT);

    let started = Instant::now();
    let blocked = current_thread().block_on(async {
        tokio::time::pause();
        start().close()
    });
    assert!(blocked.was_incomplete());
    assert_took(started, SHORT);
}

#[test]
fn without_a_runtime_the_report_says_so_and_the_clients_are_closed() {
    let report = healthy()
        .start_teardown_with(Options::new().tokio_clock())
        .close();
    assert_completed(&report, "healthy");
    let error = report.into_result().unwrap_err().to_string();
    assert!(
        error.contains("no tokio runtime") && error.contains("Options::runtime"),
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_gate_waits_for_a_pass_that_is_held_over_a_sleep() {
    for (held_for, status) in [(3, Status::Completed), (60, Status::Incomplete)] {
        let gate: Gate = Gate::new();
        let pass = gate.try_enter().unwrap();
        tokio::spawn(async move { (sleep(held_for * SECOND).await, drop(pass)).1 });
        let report = gate
            .start_teardown_with(within(10 * SECOND).tokio_clock())
            .await;
        assert_eq!(report.entry("Gate").unwrap().status(), status, "{report}");
        assert_eq!(
            report.elapsed(),
            (held_for * SECOND).min(10 * SECOND - SECOND / 20)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_clock_stands_while_a_task_or_a_step_awaits_a_teardown_of_its_own() {
    let inner = || async {
        let works = healthy().shutdown(|| std::thread::sleep(Duration::from_millis(20)));
        (works, sleeper(2 * SECOND))
            .start_teardown()
            .await
            .into_result()
    };
    let task = Task::spawn("task", |stop| async move {
        (stop.stopped().await, inner().await).1
    });
    let mut clients = Group::new();
    let task = clients.add("task", task);
    clients.add_after("step", healthy().shutdown_async(inner()), [task]);
    let report = clients
        .start_teardown_with(within(20 * SECOND).tokio_clock())
        .await;
    assert!(
        report.is_clean() && report.elapsed() == 4 * SECOND,
        "{report}"
    );
}
