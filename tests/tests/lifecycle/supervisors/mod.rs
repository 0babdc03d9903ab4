//! A service under real supervisors. `.ci/supervisors` installs them and runs these.

use std::time::Duration;

use rustix::process::Signal;

use crate::child::{Exit, setup_behind, start_under_pid_1};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lifecycle/supervisors");

fn stop_supervisord(words: &str) -> Option<Exit> {
    let script = format!("{SCRIPTS}/supervisord.sh");
    Some(start_under_pid_1(&["sh", &script], words)?.terminate())
}

fn under_systemd(action: &str, words: &str) -> Option<Exit> {
    let script = format!("{SCRIPTS}/systemd.sh");
    let exit = setup_behind(&["sh", &script, action], words).spawn().exit();
    if exit.printed("no namespace") {
        teardown_tests::skip("this machine allows no cgroup and namespaces for a systemd");
        return None;
    }
    Some(exit)
}

#[track_caller]
fn assert_logged(exit: &Exit, text: &str) {
    let is_logged = exit.stdout.iter().any(|line| line.contains(text));
    assert!(is_logged, "no `{text}` in {exit:#?}");
}

#[test]
#[ignore = "needs supervisord"]
fn supervisord_stops_it_cleanly() {
    if let Some(exit) = stop_supervisord("main") {
        assert_logged(&exit, "stopped: service (exit status 0)");
        exit.assert_said("2 of 2 completed");
    }
}

#[test]
#[ignore = "needs supervisord"]
fn with_no_timeout_and_a_stuck_client_it_closes_the_rest_before_supervisord_kills() {
    if let Some(exit) = stop_supervisord("main no-timeout flushes-after-stuck") {
        assert_logged(&exit, "stopped: service (exit status 1)");
        (exit.assert_said("flushed\n")).assert_said("from the default under supervisord");
        assert!(exit.took > Duration::from_secs(7), "{exit:#?}");
    }
}

#[test]
#[ignore = "needs tini"]
fn tini_passes_on_signals_and_the_exit_code() {
    // With `-g` the signal reaches the service's own child too.
    let Some(child) = start_under_pid_1(&["tini", "-g", "--"], "critical-reads-child") else {
        return;
    };
    child.terminate().assert_closed(0);

    let start = |words| start_under_pid_1(&["tini", "--"], words).unwrap();
    start("main job").terminate().assert_closed(143);
    start("main then=waits")
        .terminate()
        .assert_code(0)
        .assert_printed(&["closed first"]);

    let mut child = start("main waits-for-a-line");
    child.signal(Signal::TERM);
    child.wait_for("began");
    child.signal_again(Signal::TERM);
    child.signal_again(Signal::TERM);
    child.send_line();
    child.exit().assert_closed(0);
}

#[test]
#[ignore = "needs systemd"]
fn systemd_sees_it_start_and_gives_it_longer_than_its_own_timeout_to_stop() {
    if let Some(exit) = under_systemd("stop", "main delay=2500") {
        exit.assert_printed(&["it started", "Result=success", "closed http"]);
        assert_logged(&exit, "StatusText=shutdown on SIGTERM; all completed");
    }
}

#[test]
#[ignore = "needs systemd"]
fn a_job_that_asks_to_stop_before_run_does_not_fail_its_unit() {
    if let Some(exit) = under_systemd("start", "requests start-up=500") {
        exit.assert_printed(&["it started", "Result=success", "closed db"]);
    }
}

#[test]
#[ignore = "needs systemd"]
fn a_start_that_fails_fails_the_unit_after_its_rollback() {
    if let Some(exit) = under_systemd("start", "main then=fails") {
        exit.assert_printed(&["it did not start", "ExecMainStatus=1", "closed first"]);
        assert_logged(&exit, "cannot connect");
    }
}
