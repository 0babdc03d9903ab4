//! The ways in which a shutdown is requested, and cut short.

use std::os::unix::process::ExitStatusExt;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use crate::child::{BOUND, setup, start, start_as_pid_1, within};

#[test]
fn each_signal_stops_it_cleanly_on_any_runtime() {
    let signals = [
        (Signal::TERM, "SIGTERM"),
        (Signal::INT, "SIGINT"),
        (Signal::HUP, "SIGHUP"),
        (Signal::QUIT, "SIGQUIT"),
        (Signal::USR1, "SIGUSR1"),
        (Signal::USR2, "SIGUSR2"),
    ];
    for runtime in ["blocking", "tokio", "current-thread", "main"] {
        for (signal, name) in signals {
            let mut child = start(&format!("{runtime} hangup more-signals"));
            child.signal(signal);
            (child.exit().assert_closed(0))
                .assert_said(&format!("shutdown on {name}\n"))
                .assert_said("2 of 2 completed");
        }
    }
}

#[test]
fn returning_from_main_prints_nothing() {
    let exit = start("tokio returns").terminate();
    assert_eq!(exit.assert_closed(0).stderr, "");
}

#[test]
fn sighup_is_left_alone_unless_it_is_asked_for() {
    let mut child = start("also-signals");
    child.signal(Signal::HUP);
    assert_eq!(child.exit().status.signal(), Some(Signal::HUP.as_raw()));
}

#[test]
fn signals_does_not_hear_the_sighup_that_a_lifecycle_catches() {
    let mut child = start("hangup also-signals waits-for-a-line");
    child.signal(Signal::HUP);
    child.wait_for("began");
    child.signal(Signal::INT);
    child.wait_for("heard SIGINT");
}

#[test]
fn a_request_from_code_stops_it_cleanly() {
    let exit = start("requests").exit();
    exit.assert_closed(0)
        .assert_said("shutdown on request: the job is done\n");
}

#[test]
fn a_failed_step_is_code_1() {
    start("failing=1")
        .terminate()
        .assert_closed(1)
        .assert_said("2 of 3 completed");
}

#[test]
fn a_signal_repeated_at_once_interrupts_nothing() {
    let mut child = start("waits-for-a-line");
    child.signal(Signal::TERM);
    // Of another kind, so that the OS cannot merge the two.
    child.signal(Signal::INT);
    child.wait_for("began");
    thread::sleep(Duration::from_millis(400));
    child.send_line();
    child
        .exit()
        .assert_closed(0)
        .assert_said("3 of 3 completed");
}

#[test]
fn the_first_signal_after_a_request_from_code_interrupts_nothing() {
    let mut child = start("requests waits-for-a-line");
    child.wait_for("began");
    child.signal_again(Signal::INT);
    thread::sleep(Duration::from_millis(400));
    child.send_line();
    child.exit().assert_closed(0).assert_said("the job is done");
}

#[test]
fn a_second_signal_interrupts_the_teardown_and_the_release_runs() {
    let mut child = start("stuck grace=5000");
    child.signal(Signal::INT);
    child.wait_for("began");
    child.signal_again(Signal::INT);
    let exit = child.exit();
    assert!(
        exit.assert_closed(1)
            .assert_said("interrupted")
            .printed("released")
    );
}

#[test]
fn a_second_signal_before_run_ends_the_process_at_once() {
    let mut child = start("start-up=hangs options-timeout=600000 grace=600000");
    child.signal(Signal::TERM);
    thread::sleep(Duration::from_secs(1));
    child.signal(Signal::INT);
    (child.exit().assert_code(1)).assert_said("on a second signal: start-up has not reached `run`");
}

#[test]
fn a_second_signal_does_not_wait_out_the_budget_for_a_runtimes_drop() {
    let mut child = start("tokio blocked-task returns");
    child.signal(Signal::TERM);
    child.wait_for("returning 0");
    child.signal_again(Signal::INT);
    child.exit().assert_closed(1);
}

#[test]
fn a_critical_task_that_ends_in_any_way_stops_it_with_code_1() {
    let ends = [
        ("returns", "ended"),
        ("fails", "ended"),
        ("panics", "panicked"),
        ("is-aborted", "ended"),
    ];
    for (end, word) in ends {
        let exit = setup(&format!("tokio critical={end}")).spawn().exit();
        let line = format!("shutdown on a failure: critical task `consumer` {word}\n");
        exit.assert_closed(1).assert_said(&line);
        assert_eq!(exit.log, line);
    }
}

#[test]
fn a_critical_task_that_ends_after_the_signal_is_no_failure() {
    start("tokio critical=runs returns")
        .terminate()
        .assert_closed(0);
}

#[test]
fn a_second_install_is_an_error_that_names_the_fix() {
    let exit = start("installs-twice").terminate();
    assert!(
        exit.assert_closed(0).stdout[0].contains("clone that one"),
        "{exit:#?}"
    );
}

/// The kernel drops a signal to PID 1 that has no handler, so the process cannot end by raising one.
#[test]
fn it_stops_as_pid_1() {
    let Some(child) = start_as_pid_1("tokio") else {
        return;
    };
    child.terminate().assert_closed(0);
    let words = "timeout=500 tokio blocked-task returns";
    within(BOUND, || start_as_pid_1(words).unwrap().terminate()).assert_closed(1);
}

#[test]
fn a_child_process_that_the_groups_signal_ended_has_completed() {
    for signal in [Signal::INT, Signal::TERM] {
        let mut child = start("has-child");
        child.signal_group(signal);
        child
            .exit()
            .assert_closed(0)
            .assert_said("4 of 4 completed");
    }
}

#[test]
fn a_child_process_that_a_signal_ended_has_failed_if_no_signal_stopped_the_service() {
    let mut child = start("has-child requests");
    child.wait_for("closed db");
    child.signal_group(Signal::INT);
    child
        .exit()
        .assert_closed(1)
        .assert_said("3 of 4 completed");
}

#[test]
fn a_failure_that_is_best_effort_is_shown_and_is_code_0() {
    let exit = start("telemetry-fails").terminate();
    exit.assert_closed(0).assert_said("the collector is down");
    assert_eq!(exit.log, "");
}

#[test]
fn a_critical_task_that_ends_just_before_the_signal_arrives_is_no_failure() {
    // The signal has 100 ms, which a busy machine can miss. Without the wait it never counts.
    let run = || setup("critical-ends-before-signal").spawn().exit();
    let exit = (0..4).map(|_| run()).find(|exit| exit.status.success());
    let exit = exit.expect("the task's end was a failure every time");
    exit.assert_closed(0).assert_said("shutdown on SIGTERM");
}

#[test]
fn a_groups_signal_that_ends_the_child_of_a_critical_task_is_no_failure() {
    for _ in 0..40 {
        let mut child = start("critical-reads-child");
        child.signal_group(Signal::TERM);
        child.exit().assert_closed(0);
    }
}

#[test]
fn a_run_async_that_loses_a_select_still_closes_its_value() {
    for runtime in ["tokio", "tokio other=worker"] {
        let exit = setup(&format!("{runtime} loses-select")).spawn().exit();
        assert_eq!(exit.printed("flushed"), runtime.contains("other"));
        exit.assert_closed(0);
    }
    let exit = setup("tokio loses-select failing=1").spawn().exit();
    exit.assert_said("2 of 3 completed");
    assert!(exit.log.contains("`run_async` was dropped"), "{exit:#?}");
}
