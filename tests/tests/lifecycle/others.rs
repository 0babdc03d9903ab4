//! The process waits for every teardown, and stops the work that nothing owns.

use rustix::process::Signal;

use crate::child::{BOUND, start, within};

const OTHERS: [&str; 11] = [
    "other=detached",
    "other=shared",
    "other=reaper",
    "other=run",
    "other=worker",
    "tokio other=task",
    "tokio other=tasks",
    "tokio other=queue",
    "tokio other=guard-in-task",
    "current-thread other=guard-in-task",
    "tokio other=run-in-dropped-task",
];

#[test]
fn each_is_waited_for_whether_main_exits_or_returns() {
    for other in OTHERS {
        for end in ["", "returns"] {
            let exit = start(&format!("{other} {end}")).terminate();
            exit.assert_closed(0).assert_printed(&["flushed"]);
        }
    }
}

#[test]
fn one_that_fails_is_printed_once_and_makes_the_code_1() {
    for other in OTHERS {
        for end in ["", "returns"] {
            let exit = start(&format!("{other} flush=fails {end}")).terminate();
            let text = "the disk is full";
            assert_eq!(exit.stderr.matches(text).count(), 1, "{other}: {exit:#?}");
            assert!(exit.assert_closed(1).log.contains(text), "{exit:#?}");
        }
    }
}

#[test]
fn one_that_hangs_is_given_up_inside_the_processs_bound() {
    for other in [
        "other=detached",
        "other=worker",
        "tokio other=guard-in-task",
    ] {
        let words = format!("{other} flush=hangs timeout=500");
        let exit = within(BOUND, || start(&words).terminate());
        exit.assert_closed(1)
            .assert_no_watchdog()
            .assert_said("sink");
        assert_eq!(exit.printed("released sink"), other != "other=worker");
    }
}

#[test]
fn work_that_nothing_owns_is_stopped_after_the_value_in_a_second_report() {
    let mut child = start("other=worker waits-for-a-line");
    child.signal(Signal::TERM);
    child.wait_for("closed db");
    child.wait_for("closed cache");
    child.send_line();
    let exit = child.exit();
    let reports = exit
        .stderr
        .lines()
        .filter(|it| it.starts_with("teardown of"));
    let names = reports.map(|line| line.split(':').next().unwrap());
    assert!(
        names.eq(["teardown of Service", "teardown of unowned work"]),
        "{exit:#?}"
    );
}

#[test]
fn one_from_before_the_request_is_waited_for_and_an_old_failure_does_not_count() {
    let exit = start("other=from-before").terminate();
    exit.assert_closed(0).assert_printed(&["flushed"]);
    let exit = start("other=failed-before flush=fails").terminate();
    exit.assert_closed(0);
}

#[test]
fn a_further_sigint_interrupts_the_others_too() {
    let mut child = start("other=from-before flush=hangs grace=2000");
    child.signal(Signal::TERM);
    child.wait_for("closed db");
    child.signal_again(Signal::INT);
    let exit = child.exit();
    (exit.assert_closed(1).assert_no_watchdog()).assert_printed(&["released sink"]);
}

#[test]
fn a_shared_value_that_fails_as_a_field_is_no_second_teardown() {
    let exit = start("shared-fails").terminate();
    let times = exit
        .assert_closed(1)
        .stderr
        .matches("the disk is full")
        .count();
    assert_eq!(times, 1, "{exit:#?}");
}
