//! Repeated signals, jobs, and what the launcher left.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;

use crate::child::{BOUND, setup_behind, start, start_as_pid_1, within};

#[test]
fn neither_a_repeated_sigterm_nor_sighup_cuts_the_drain() {
    for words in ["", "hangup"] {
        let mut child = start(&format!("waits-for-a-line {words}"));
        child.signal(Signal::TERM);
        child.wait_for("began");
        for signal in [Signal::TERM, Signal::HUP, Signal::TERM] {
            child.signal_again(signal);
        }
        child.send_line();
        child
            .exit()
            .assert_closed(0)
            .assert_said("3 of 3 completed");
    }
}

#[test]
fn after_an_interruption_a_short_flush_that_had_not_begun_still_happens() {
    let mut child = start("flushes-after-stuck grace=2000");
    child.signal(Signal::TERM);
    child.wait_for("began");
    child.signal_again(Signal::INT);
    (child.exit().assert_closed(1))
        .assert_said("flushed\n")
        .assert_said("3 of 4 completed");
}

#[test]
fn an_immediate_signal_requests_and_interrupts_at_once() {
    let mut child = start("immediate stuck grace=1000");
    child.signal(Signal::QUIT);
    (child.exit().assert_closed(1).assert_no_watchdog())
        .assert_said("shutdown on SIGQUIT")
        .assert_said("interrupted");
}

#[test]
fn the_further_signals_are_opt_in() {
    let mut child = start("");
    child.signal(Signal::USR1);
    assert_eq!(child.exit().status.signal(), Some(Signal::USR1.as_raw()));
}

#[test]
fn a_job_dies_of_the_signal_after_its_teardown() {
    for words in ["job", "job main", "job main then=waits"] {
        for signal in [Signal::TERM, Signal::INT] {
            let mut child = start(words);
            child.signal(signal);
            let exit = child.exit();
            assert_eq!(exit.status.signal(), Some(signal.as_raw()), "{exit:#?}");
            assert!(exit.printed("closed db") || exit.printed("closed first"));
        }
    }
    start("job requests").exit().assert_closed(0);
    start("job returns").terminate().assert_closed(143);
}

#[test]
fn a_job_that_the_watchdog_ends_dies_of_the_signal_too() {
    let words = "job start-up=hangs options-timeout=500";
    let exit = within(BOUND, || start(words).terminate());
    assert_eq!(exit.status.signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn ctrl_c_stops_the_script_around_a_job_and_not_that_around_a_service() {
    for (words, goes_on) in [("job", false), ("", true)] {
        let script = ["bash", "-c", r#""$@"; echo went on"#, "bash"];
        let mut child = setup_behind(&script, words).start();
        child.signal_group(Signal::INT);
        let exit = child.exit();
        assert!(exit.printed("closed db"), "{exit:#?}");
        assert_eq!(exit.printed("went on"), goes_on, "{exit:#?}");
    }
}

#[test]
fn a_job_that_is_pid_1_exits_with_128_plus_the_signal() {
    if let Some(child) = start_as_pid_1("job") {
        child.terminate().assert_closed(143);
    }
}

#[test]
fn a_stop_signal_that_the_launcher_blocked_is_heard() {
    let launcher = ["env", "--block-signal=TERM,INT,USR1"];
    for words in ["more-signals", "more-signals main"] {
        for signal in [Signal::TERM, Signal::INT, Signal::USR1] {
            let mut child = setup_behind(&launcher, words).start();
            child.signal(signal);
            child.exit().assert_closed(0);
        }
    }
}

#[test]
fn under_nohup_sighup_stays_ignored() {
    let mut child = setup_behind(&["nohup"], "hangup").start();
    child.signal(Signal::HUP);
    child.signal_again(Signal::TERM);
    child.exit().assert_closed(0).assert_said("on SIGTERM");
}
