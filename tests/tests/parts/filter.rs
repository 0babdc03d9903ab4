//! Children that read their stdin, and the pipes that they write to.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use teardown_core::process::Subprocess;
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan, Status};

use crate::child::{filter, has_ended, suspended};
use crate::waiting::*;

/// A bare child and a `Subprocess` behave alike.
const WRAPPERS: [fn(Child) -> Plan; 2] = [Child::into_plan, |it| Subprocess::new(it).into_plan()];

const SLOW_SORT: &str = "lines=$(sort); sleep 1; echo $lines";

/// What a script has printed after a clean teardown, given two unsorted lines.
fn output_of<T: BoundedTeardown>(script: &str, wrap: impl Fn(Child) -> T) -> String {
    let mut child = filter(":", script);
    let stdout = child.stdout.take().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"b\na\n").unwrap();
    let report = close_within(LONG, wrap(child));
    assert!(report.is_clean(), "{report}");
    std::io::read_to_string(stdout).unwrap()
}

#[test]
fn a_filter_finishes_its_input_even_if_it_was_suspended() {
    for wrap in WRAPPERS {
        assert_eq!(output_of(SLOW_SORT, |it| wrap(suspended(it))), "a b\n");
    }
}

#[test]
fn a_grace_of_zero_says_that_it_is_no_filter() {
    let no_filter = |child: Child| Subprocess::new(child).eof_grace(Duration::ZERO);
    assert_eq!(output_of(SLOW_SORT, no_filter), "");
}

#[test]
fn it_is_still_a_filter_when_another_field_closes_its_stdin() {
    for wrap in WRAPPERS {
        let with_writer = |mut child: Child| {
            let stdin = child.stdin.take();
            let writer = BoundedShutdown::new("writer").shutdown(|| drop(stdin));
            (writer, wrap(child))
        };
        assert_eq!(output_of(SLOW_SORT, with_writer), "a b\n");
    }
}

#[test]
fn one_that_outlasts_half_of_its_time_is_signalled_and_incomplete() {
    for wrap in WRAPPERS {
        let report = close_within(SHORT * 4, wrap(filter(":", "exec sleep 100")));
        assert_status(&report, Status::Incomplete);
        assert_says(&report, "after EOF, and was sent SIGTERM");
        assert_says(&report, "`eof_grace(Duration::ZERO)`");
        assert!(report.elapsed() > SHORT * 3 / 2, "{report}");
    }
}

#[test]
fn one_that_outlasts_a_given_grace_is_incomplete() {
    for (grace, text) in [(SHORT / 10, "100ms after EOF"), (Duration::MAX, "was cut")] {
        let child = Subprocess::new(filter(":", "exec sleep 100")).eof_grace(grace);
        let report = close_within(SHORT * 3, child);
        assert_status(&report, Status::Incomplete);
        assert_says(&report, text);
    }
}

#[test]
fn one_that_anything_but_eof_has_ended_is_not_clean() {
    let cases = [
        ("kill -TERM $$", Status::Incomplete, "SIGTERM"),
        ("kill -KILL $$", Status::Incomplete, "SIGKILL"),
        ("exit 130", Status::Incomplete, "`Subprocess::spawn`"),
        ("exit 143", Status::Incomplete, "left work undone"),
        ("exit 1", Status::Failed, "exit status: 1"),
    ];
    for wrap in WRAPPERS {
        for (end, status, text) in cases {
            let child = filter(":", end);
            until(|| has_ended(Pid::from_child(&child)));
            let report = close_within(LONG, wrap(child));
            assert_status(&report, status);
            assert_says(&report, text);
        }
    }
}

#[test]
fn a_subprocess_remembers_a_stdin_that_was_taken_from_it() {
    let mut cat = Subprocess::spawn(Command::new("cat").stdin(Stdio::piped())).unwrap();
    let (_stdin, pid) = (cat.stdin.take(), Pid::from_child(&cat));
    kill_process(pid, Signal::TERM).unwrap();
    until(|| has_ended(pid));
    assert_status(&close_within(LONG, cat), Status::Incomplete);
}

#[test]
fn a_filters_group_that_had_to_be_signalled_is_incomplete() {
    // The shell itself ends well at EOF, and leaves a part of its pipeline behind.
    let mut command = Command::new("sh");
    command
        .args(["-c", "sleep 100 & cat"])
        .stdin(Stdio::piped());
    let shell = Subprocess::new(command.process_group(0).spawn().unwrap());
    let report = close_within(LONG, shell.whole_group().eof_grace(SHORT));
    assert_status(&report, Status::Incomplete);
}

const NOISY: &str = "cat; head -c 20000000 /dev/zero && head -c 20000000 /dev/zero >&2";

#[test]
fn output_that_nobody_else_can_read_does_not_block_the_child() {
    for wrap in WRAPPERS {
        let mut command = Command::new("sh");
        command.args(["-c", NOISY]).stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let report = close_within(LONG / 4, wrap(command.spawn().unwrap()));
        assert_status(&report, Status::Completed);
    }
}

#[test]
fn so_it_is_for_tokios_child_even_without_its_runtime() {
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", NOISY]).stdin(Stdio::piped());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let error = Subprocess::spawn(&mut command).unwrap_err();
    assert!(error.to_string().contains("outside a tokio runtime"));

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let child = runtime.block_on(async { Subprocess::spawn(&mut command).unwrap() });
    drop(runtime);
    assert_status(&close_within(LONG / 4, child), Status::Completed);
}
