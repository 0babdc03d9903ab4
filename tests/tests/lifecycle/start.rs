//! Every way out of `Lifecycle::main`.

use std::time::Duration;

use rustix::process::Signal;

use crate::child::{BOUND, setup, start, within};

const RUNTIMES: [&str; 2] = ["main", "main current-thread"];
const NEWEST_FIRST: [&str; 3] = ["closed third", "closed second", "closed first"];

#[test]
fn a_start_that_fails_prints_its_error_first_and_closes_its_guards_newest_first() {
    for runtime in RUNTIMES {
        let exit = start(&format!("{runtime} then=fails")).exit();
        (exit.assert_code(1).assert_printed(&NEWEST_FIRST))
            .assert_said("teardown of start-up: 3 of 3 completed");
        let error = r"cannot connect: refused\u{1b}[31m";
        let first_lines = format!("Error: {error}\nclosed third\n");
        assert!(exit.stderr.starts_with(&first_lines), "{exit:#?}");
        assert!(exit.log.contains(error), "{exit:#?}");
    }
}

#[test]
fn a_start_that_panics_closes_its_guards() {
    for runtime in RUNTIMES {
        let exit = start(&format!("{runtime} then=panics")).exit();
        (exit.assert_code(1).assert_printed(&NEWEST_FIRST))
            .assert_said("shutdown on a failure: start-up panicked");
        assert!(exit.log.contains("on purpose"), "{exit:#?}");
    }
}

#[test]
fn a_start_that_fails_after_a_signal_has_still_failed() {
    let exit = start("main then=fails-after-request").terminate();
    (exit.assert_code(1).assert_printed(&NEWEST_FIRST)).assert_said("Error: stopped by SIGTERM");
}

#[test]
fn a_failed_start_also_stops_the_work_that_it_spawned() {
    for runtime in RUNTIMES {
        for other in ["task", "guard-in-task", "guard-in-tokio-task"] {
            let exit = start(&format!("{runtime} then=fails other={other}")).exit();
            exit.assert_code(1)
                .assert_printed(&["closed first", "flushed"]);
        }
    }
}

#[test]
fn a_start_that_still_waits_a_second_after_the_signal_is_rolled_back() {
    for runtime in RUNTIMES {
        let words = format!("{runtime} then=waits options-timeout=600000");
        let exit = within(Duration::from_secs(2), || start(&words).terminate());
        exit.assert_code(0).assert_printed(&NEWEST_FIRST);
        assert!(exit.took >= Duration::from_secs(1), "{exit:#?}");
    }
}

#[test]
fn a_start_that_ends_within_that_second_is_torn_down_as_usual() {
    let exit = start("main then=is-slow").terminate();
    exit.assert_closed(0).assert_said("teardown of Service");
}

#[test]
fn the_rollback_is_under_the_lifecycles_timeout_and_a_stuck_guard_starves_no_other() {
    let words = "main then=waits never-closes=third options-timeout=1500";
    let exit = within(Duration::from_millis(2600), || start(words).terminate());
    (exit.assert_code(1).assert_no_watchdog()).assert_printed(&NEWEST_FIRST[1..]);
}

#[test]
fn a_short_timeout_shortens_that_second() {
    let exit = within(BOUND, || {
        start("main then=waits options-timeout=500").terminate()
    });
    exit.assert_no_watchdog()
        .assert_said("teardown of start-up");
}

#[test]
fn an_interruption_drops_start_at_once() {
    let words = "main then=waits immediate grace=5000 options-timeout=600000";
    let exit = within(Duration::from_millis(900), || {
        let mut child = start(words);
        child.signal(Signal::QUIT);
        child.exit()
    });
    exit.assert_printed(&NEWEST_FIRST);
}

#[test]
fn a_start_that_blocks_its_thread_is_ended_by_the_watchdog() {
    let exit = within(BOUND, || {
        start("main then=blocks options-timeout=500").terminate()
    });
    exit.assert_code(1).assert_said("`start` has not returned");
}

#[test]
fn a_guard_that_start_drops_has_closed_when_start_goes_on() {
    for runtime in RUNTIMES {
        let exit = start(&format!("{runtime} drops-a-guard")).terminate();
        exit.assert_closed(0)
            .assert_printed(&["closed trial", "went on"]);
    }
}

#[test]
fn one_line_counts_the_tokio_tasks_that_no_field_owns() {
    let exit = start("main has-task other=task").terminate();
    assert!(
        !exit.assert_closed(0).stderr.contains("tokio task"),
        "{exit:#?}"
    );

    let exit = start("main has-task other=guard-in-tokio-task task-reads-stdin").terminate();
    (exit.assert_closed(0).assert_printed(&["flushed"]))
        .assert_said("cancelling 2 tokio tasks that no field owns")
        .assert_said("`worker::Tasks`");
}

#[test]
fn inside_a_runtime_it_refuses_and_names_the_fix() {
    let exit = setup("main tokio inside-runtime").spawn().exit();
    exit.assert_code(1).assert_said("remove `#[tokio::main]`");
}
