//! What a child gets before SIGTERM, signals from elsewhere, and process groups.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use teardown_core::lifecycle::Lifecycle;
use teardown_core::process::Subprocess;
use teardown_core::{BoundedTeardown, Status};
use teardown_tests::child::in_child;

use crate::child::{is_reaped, shell};
use crate::rerun::{is_rerun, rerun, rerun_unshared};
use crate::waiting::{LONG, SHORT, assert_ran_out, assert_status, close_within, only_entry, until};

/// What a script has printed after its teardown, given two unsorted lines on a stdin that is held.
fn output_of<T: BoundedTeardown>(script: &str, wrap: impl Fn(Child) -> T) -> String {
    let mut child = shell(":", script);
    let stdout = child.stdout.take().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"b\na\n").unwrap();
    assert_status(&close_within(LONG, wrap(child)), Status::Completed);
    std::io::read_to_string(stdout).unwrap()
}

fn state_of(pid: Pid) -> String {
    let id = pid.as_raw_nonzero().to_string();
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    stat.rsplit_once(") ")
        .map_or("gone", |(_, rest)| &rest[..1])
        .to_owned()
}

fn has_ended(pid: Pid) -> bool {
    matches!(state_of(pid).as_str(), "Z" | "gone")
}

fn suspended(child: Child) -> Child {
    let pid = Pid::from_child(&child);
    kill_process(pid, Signal::STOP).unwrap();
    until(|| state_of(pid) == "T");
    child
}

#[test]
fn a_bare_child_gets_eof_before_the_signal() {
    // Built-ins only, so that it needs next to none of its 250 ms.
    let script = "while read line; do all=$all$line; done; echo $all";
    for _ in 0..3 {
        assert_eq!(output_of(script, |child| child), "ba\n");
    }
}

#[test]
fn a_subprocess_gets_longer_to_end_on_eof() {
    let slow = "lines=$(sort); sleep 1; echo $lines";
    assert_eq!(output_of(slow, Subprocess::new), "a b\n");
    assert_eq!(
        output_of(slow, |child| Subprocess::new(child)
            .eof_grace(Duration::ZERO)),
        ""
    );
}

#[test]
fn a_given_grace_holds_when_another_field_closes_the_stdin() {
    let with_writer = |mut child: Child| {
        let stdin = child.stdin.take();
        let writer = teardown_core::BoundedShutdown::new("writer").shutdown(|| drop(stdin));
        (writer, Subprocess::new(child).eof_grace(LONG / 2))
    };
    let mut child = shell(":", "cat; sleep 0.3; echo done");
    let stdout = child.stdout.take().unwrap();
    assert!(close_within(LONG, with_writer(child)).is_clean());
    assert_eq!(std::io::read_to_string(stdout).unwrap(), "done\n");
}

#[test]
fn a_subprocess_that_ignores_eof_gets_the_signal_after_its_grace() {
    let child = Subprocess::new(shell(":", "exec sleep 100"));
    let report = close_within(SHORT * 3, child);
    assert_status(&report, Status::Completed);
    assert!(report.elapsed() > SHORT / 2, "{report}");
}

#[test]
fn a_grace_that_does_not_fit_is_not_a_clean_end() {
    let child = Subprocess::new(shell(":", "exec sleep 100")).eof_grace(Duration::MAX);
    let report = close_within(SHORT * 3, child);
    assert_status(&report, Status::Incomplete);
    assert!(
        report.to_string().contains("`eof_grace` was cut"),
        "{report}"
    );
}

#[test]
fn a_stop_signal_from_elsewhere_is_normal_only_for_a_subprocess() {
    let cases = [
        ("kill -TERM $$", Status::Completed),
        ("exit 130", Status::Completed),
        ("exit 143", Status::Completed),
        ("exit 1", Status::Failed),
        ("kill -KILL $$", Status::Failed),
    ];
    for (end, status) in cases {
        let ended = || {
            let mut child = shell(":", end);
            child.wait().unwrap();
            child
        };
        assert_status(&close_within(LONG, Subprocess::new(ended())), status);
        assert_status(&close_within(LONG, ended()), Status::Failed);
    }
}

#[test]
fn a_bare_child_may_die_of_the_signal_that_stopped_the_lifecycle() {
    in_child(|| {
        let killed = || {
            let mut child = shell(":", "kill -TERM $$");
            child.wait().unwrap();
            child
        };
        let by_code = Lifecycle::new();
        by_code.request("a test");
        assert_status(by_code.run(killed()).report(), Status::Failed);

        let (by_signal, child) = (Lifecycle::install().unwrap(), killed());
        kill_process(rustix::process::getpid(), Signal::TERM).unwrap();
        assert_status(by_signal.run(child).report(), Status::Completed);
    });
}

#[test]
fn a_suspended_child_is_resumed_to_act_on_eof_or_the_signal() {
    assert_eq!(
        output_of("exec sort", |child| Subprocess::new(suspended(child))),
        "a\nb\n"
    );

    let mut child = shell("trap 'exit 0' TERM", "while :; do sleep 0.02; done");
    child.stdin = None;
    assert_status(&close_within(LONG, suspended(child)), Status::Completed);
}

#[test]
fn a_child_that_the_kernel_reaps_has_ended() {
    if !is_rerun() {
        let wrapper = ["bash", "-c", r#"trap '' CHLD; exec "$0" "$@""#];
        let test = "subprocess::a_child_that_the_kernel_reaps_has_ended";
        return rerun(&wrapper, &std::env::current_exe().unwrap(), test);
    }
    assert!(
        shell(":", "exit 0").wait().is_err(),
        "SIGCHLD is not ignored"
    );
    for rest in ["exit 0", "exec cat", "exec sleep 100"] {
        assert_status(&close_within(LONG, shell(":", rest)), Status::Completed);
    }
    let report = close_within(SHORT, shell("trap '' TERM", "exec sleep 100"));
    assert_ran_out(only_entry(&report));
}

#[test]
fn tokios_child_behaves_as_stds_even_without_its_runtime() {
    let cases = [
        ("exec cat", Status::Completed),
        ("exec sleep 100", Status::Completed),
        ("trap '' TERM; echo; cat; exit 3", Status::Failed),
    ];
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let spawn = |script: &str| {
        runtime.block_on(async {
            let mut command = tokio::process::Command::new("sh");
            command.args(["-c", script]);
            command.stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut child = command.spawn().unwrap();
            if script.contains("echo") {
                let stdout = child.stdout.as_mut().unwrap();
                tokio::io::AsyncReadExt::read_u8(stdout).await.unwrap();
            }
            (Pid::from_raw(child.id().unwrap() as i32).unwrap(), child)
        })
    };
    let children = cases.map(|(script, status)| (spawn(script), status));
    let (stubborn_pid, stubborn) = spawn("trap '' TERM; echo; exec sleep 100");
    drop(runtime);

    for ((pid, child), status) in children {
        assert_status(&close_within(LONG, child), status);
        assert!(is_reaped(pid));
    }
    assert_ran_out(only_entry(&close_within(SHORT, Subprocess::new(stubborn))));
    until(|| is_reaped(stubborn_pid));
}

/// A shell that has started a grandchild which ran `setup`, and goes on with `rest`.
fn launcher(setup: &str, rest: &str, leads_group: bool) -> (Child, Pid) {
    let mut command = Command::new("sh");
    let script = format!("sh -c '{setup}; echo $$; exec sleep 100' & {rest}");
    command.args(["-c", &script]).stdout(Stdio::piped());
    if leads_group {
        command.process_group(0);
    }
    let (mut child, mut line) = (command.spawn().unwrap(), String::new());
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    (child, Pid::from_raw(line.trim().parse().unwrap()).unwrap())
}

#[test]
fn a_whole_group_is_stopped_whether_or_not_its_leader_still_runs() {
    for (rest, is_waited_for) in [("wait", false), ("exit 0", false), ("exit 0", true)] {
        let (child, grandchild) = launcher(":", rest, true);
        let mut group = Subprocess::new(child).whole_group();
        if is_waited_for {
            group.wait().unwrap();
        }
        assert_status(&close_within(LONG, group), Status::Completed);
        assert!(has_ended(grandchild), "{rest}");
    }
}

#[test]
fn a_group_is_not_clean_while_a_member_lives_and_the_release_kills_it() {
    let (child, grandchild) = launcher(r#"trap "" TERM"#, "wait", true);
    let report = close_within(SHORT, Subprocess::new(child).whole_group());
    assert_ran_out(only_entry(&report));
    until(|| has_ended(grandchild));
}

#[test]
fn a_child_that_leads_no_group_fails_and_is_signalled_alone() {
    let (child, grandchild) = launcher(":", "wait", false);
    let pid = Pid::from_child(&child);
    let report = close_within(LONG, Subprocess::new(child).whole_group());
    let was_spared = !has_ended(grandchild);
    kill_process(grandchild, Signal::KILL).unwrap();
    assert_status(&report, Status::Failed);
    assert!(report.to_string().contains("process_group(0)"), "{report}");
    assert!(was_spared && is_reaped(pid));
}

#[test]
fn a_process_that_adopts_orphans_reaps_those_of_the_group() {
    in_child(|| {
        rustix::process::set_child_subreaper(Some(rustix::process::getpid())).unwrap();
        let (child, grandchild) = launcher(":", "exit 0", true);
        assert_status(
            &close_within(LONG, Subprocess::new(child).whole_group()),
            Status::Completed,
        );
        assert!(is_reaped(grandchild));
    });
}

#[test]
fn a_member_that_nobody_reaps_has_ended_and_keeps_its_status() {
    let (child, _) = launcher(":", "wait", true);
    let mut command = Command::new("sleep");
    let mut member = command
        .arg("100")
        .process_group(child.id() as i32)
        .spawn()
        .unwrap();
    assert_status(
        &close_within(LONG, Subprocess::new(child).whole_group()),
        Status::Completed,
    );
    assert!(
        member
            .try_wait()
            .unwrap()
            .is_some_and(|status| !status.success())
    );
}

#[test]
fn as_pid_1_the_orphans_of_the_group_are_reaped() {
    if !is_rerun() {
        return rerun_unshared(
            "-pf",
            "true",
            "subprocess::as_pid_1_the_orphans_of_the_group_are_reaped",
        );
    }
    assert_eq!(std::process::id(), 1);
    let (child, grandchild) = launcher(":", "exit 0", true);
    assert_status(
        &close_within(LONG, Subprocess::new(child).whole_group()),
        Status::Completed,
    );
    assert!(is_reaped(grandchild));
}
