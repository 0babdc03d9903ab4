//! Children that are no filters: stop signals, ours and others', and what `spawn` passes on.

use std::process::{Command, Stdio};

use rustix::process::{Pid, getpid, kill_process};
use teardown_core::lifecycle::Lifecycle;
use teardown_core::process::Subprocess;
use teardown_core::signal::Signal;
use teardown_core::{Report, Status};
use teardown_tests::child::{in_child, in_child_with};

use crate::child::{IDLE, filter, is_reaped, shell, suspended};
use crate::rerun::{is_rerun, rerun};
use crate::waiting::*;

#[test]
fn a_stop_signal_from_elsewhere_is_normal_only_if_a_signal_stopped_the_lifecycle() {
    in_child(|| {
        let ended = || {
            ["kill -TERM $$", "exit 130", "exit 143", "kill -KILL $$"].map(|end| {
                let mut children = [(); 2].map(|()| shell(":", end));
                children.iter_mut().for_each(|child| _ = child.wait());
                let [bare, wrapped] = children;
                (bare, Subprocess::new(wrapped))
            })
        };
        let statuses = |report: &Report| Vec::from_iter(report.entries().map(|it| it.status()));
        let by_code = Lifecycle::new();
        by_code.request("a test");
        assert_eq!(statuses(by_code.run(ended()).report()), [Status::Failed; 8]);

        let (by_signal, children) = (Lifecycle::install().unwrap(), ended());
        kill_process(getpid(), rustix::process::Signal::TERM).unwrap();
        let statuses = statuses(by_signal.run(children).report());
        assert_eq!(statuses[..6], [Status::Completed; 6]);
        assert_eq!(statuses[6..], [Status::Failed; 2]);
    });
}

#[test]
fn another_stop_signal_replaces_sigterm() {
    for setup in ["trap 'exit 3' TERM; trap 'exit 0' USR1", "trap '' TERM"] {
        let child = Subprocess::new(shell(setup, IDLE)).stop_signal(Signal::User1);
        assert_status(&close_within(LONG, child), Status::Completed);
    }
    let deaf = Subprocess::new(shell("trap '' QUIT", "exec sleep 100"));
    let report = close_within(SHORT * 2, deaf.stop_signal(Signal::Quit));
    assert_says(&report, "to exit after SIGQUIT");
}

#[test]
fn a_suspended_child_is_resumed_to_act_on_the_signal() {
    let child = suspended(shell("trap 'exit 0' TERM", IDLE));
    assert_status(&close_within(LONG, child), Status::Completed);
}

#[test]
fn spawn_passes_on_a_notify_socket_only_if_it_was_set_for_the_child() {
    in_child_with(&[("NOTIFY_SOCKET", "ours")], || {
        let mut command = Command::new("sh");
        command.args(["-c", "echo ${NOTIFY_SOCKET-unset}"]);
        let output_of = |command: &mut Command| {
            let mut child = Subprocess::spawn(command.stdout(Stdio::piped())).unwrap();
            let output = std::io::read_to_string(child.stdout.take().unwrap());
            assert_status(&close_within(LONG, child), Status::Completed);
            output.unwrap()
        };
        assert_eq!(output_of(&mut command), "unset\n");
        assert_eq!(output_of(command.env("NOTIFY_SOCKET", "its")), "its\n");
    });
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
    let idle = || shell(":", "exec sleep 100");
    for child in [shell(":", "exit 0"), filter(":", "exec cat"), idle()] {
        assert_status(&close_within(LONG, child), Status::Completed);
    }
    let signalled = Subprocess::new(idle()).eof_grace(SHORT / 10);
    assert_status(&close_within(LONG, signalled), Status::Incomplete);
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
            command.stdout(Stdio::piped());
            if script.contains("cat") {
                command.stdin(Stdio::piped());
            }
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
