use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, test_kill_process};
use teardown_core::Status;

use crate::waiting::{LONG, SHORT, assert_ran_out, close_within, only_entry, until};

pub const IDLE: &str = "while :; do sleep 0.02; done";

/// A shell that has run `setup`, and goes on with `rest`.
pub fn shell(setup: &str, rest: &str) -> Child {
    shell_reading(Stdio::null(), setup, rest)
}

/// The same, with its stdin piped.
pub fn filter(setup: &str, rest: &str) -> Child {
    shell_reading(Stdio::piped(), setup, rest)
}

fn shell_reading(stdin: Stdio, setup: &str, rest: &str) -> Child {
    let mut child = Command::new("sh")
        .args(["-c", &format!("{setup}; echo ready; {rest}")])
        .stdin(stdin)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    child
}

/// A zombie can still be signalled.
pub fn is_reaped(pid: Pid) -> bool {
    test_kill_process(pid).is_err()
}

#[cfg(target_os = "linux")]
pub fn state_of(pid: Pid) -> String {
    let id = pid.as_raw_nonzero().to_string();
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    stat.rsplit_once(") ")
        .map_or("gone", |(_, rest)| &rest[..1])
        .to_owned()
}

#[cfg(target_os = "linux")]
pub fn has_ended(pid: Pid) -> bool {
    matches!(state_of(pid).as_str(), "Z" | "gone")
}

#[cfg(target_os = "linux")]
pub fn suspended(child: Child) -> Child {
    let pid = Pid::from_child(&child);
    rustix::process::kill_process(pid, rustix::process::Signal::STOP).unwrap();
    until(|| state_of(pid) == "T");
    child
}

#[test]
fn each_way_to_end_gives_its_status_and_leaves_no_zombie() {
    let cases = [
        (":", "exec sleep 100", Status::Completed),
        ("trap 'exit 0' TERM", IDLE, Status::Completed),
        ("trap 'exit 143' TERM", IDLE, Status::Completed),
        ("trap '' TERM", "exec cat", Status::Completed),
        ("trap 'exit 3' TERM", IDLE, Status::Failed),
        ("trap 'kill -KILL $$' TERM", IDLE, Status::Failed),
    ];
    for (setup, rest, status) in cases {
        let child = shell(setup, rest);
        let pid = Pid::from_child(&child);
        let report = close_within(LONG, child);
        assert_eq!(only_entry(&report).status(), status, "{setup}\n{report}");
        assert!(!report.was_incomplete() && is_reaped(pid), "{setup}");
    }
}

#[test]
fn a_child_that_was_waited_for_is_judged_by_its_status_and_not_signalled() {
    let cases = [
        ("exit 0", None),
        ("exit 3", Some("exit status: 3")),
        ("kill -TERM $$", Some("SIGTERM")),
    ];
    for (rest, complaint) in cases {
        let mut child = shell(":", rest);
        child.wait().unwrap();
        let error = close_within(LONG, child)
            .into_result()
            .err()
            .map(|error| error.to_string());
        assert_eq!(error.is_some(), complaint.is_some(), "{error:?}");
        assert!(
            error
                .unwrap_or_default()
                .contains(complaint.unwrap_or_default())
        );
    }
}

#[test]
fn a_child_that_ignores_the_signal_is_killed_and_reaped() {
    for budget in [SHORT, Duration::ZERO] {
        let child = shell("trap '' TERM", "exec sleep 100");
        let pid = Pid::from_child(&child);
        let report = close_within(budget, child);
        assert!(report.was_incomplete(), "{report}");
        if !budget.is_zero() {
            assert_ran_out(only_entry(&report));
        }
        until(|| is_reaped(pid));
    }
}
