//! A child's process group.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use rustix::process::{Pid, Signal, getpgid, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use teardown_core::Status;
use teardown_core::process::Subprocess;
use teardown_tests::child::in_child;

use crate::child::{has_ended, is_reaped, state_of};
use crate::rerun::{is_rerun, rerun_unshared};
use crate::waiting::*;

/// A shell that has started a grandchild which ran `setup`, and goes on with `rest`.
fn launcher(setup: &str, rest: &str, leads_group: bool) -> (Child, Pid) {
    let mut command = Command::new("sh");
    let script = format!("sh -c '{setup}; echo $$; exec sleep 100' & {rest}");
    command.args(["-c", &script]).stdout(Stdio::piped());
    if leads_group {
        command.process_group(0);
    }
    let mut child = command.spawn().unwrap();
    let grandchild = printed_pid(&mut child);
    (child, grandchild)
}

fn printed_pid(child: &mut Child) -> Pid {
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    Pid::from_raw(lines.next().unwrap().unwrap().parse().unwrap()).unwrap()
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
            "process_group::as_pid_1_the_orphans_of_the_group_are_reaped",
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

#[test]
fn spawn_gives_the_child_a_group_of_its_own_and_stops_all_of_it() {
    let mut command = Command::new("sh");
    command.args(["-c", "sleep 100 & echo $!; wait"]);
    let mut shell = Subprocess::spawn(command.stdout(Stdio::piped())).unwrap();
    let (pid, grandchild) = (Pid::from_child(&shell), printed_pid(&mut shell));
    assert_eq!(getpgid(Some(grandchild)), Ok(pid));
    assert_status(&close_within(LONG, shell), Status::Completed);
    assert!(has_ended(grandchild));
}

#[test]
fn a_child_that_was_frozen_for_reading_the_terminal_fails_with_the_fix() {
    in_child(|| {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        let name = ptsname(&ours, Vec::new()).unwrap().into_string().unwrap();
        rustix::process::setsid().unwrap();
        rustix::process::ioctl_tiocsctty(File::open(name).unwrap()).unwrap();
        // Closing it would hang this process up.
        std::mem::forget(ours);

        let spawn = |script, stdin| {
            let mut command = Command::new("sh");
            Subprocess::spawn(command.args(["-c", script]).stdin(stdin)).unwrap()
        };
        let frozen = spawn("cat /dev/tty; :", Stdio::null());
        until(|| state_of(Pid::from_child(&frozen)) == "T");
        let frozen_after_eof = spawn("cat; cat /dev/tty; :", Stdio::piped());
        for child in [frozen, frozen_after_eof] {
            let report = close_within(LONG, child);
            assert_status(&report, Status::Failed);
            assert_says(&report, "`Stdio::null()`");
            assert!(report.elapsed() < LONG / 4, "{report}");
        }
    });
}

/// A group with a member that ends on SIGTERM, and is a zombie until the second value is waited for.
fn group_with_zombie(leader: Child) -> (Subprocess, Child) {
    let mut member = Command::new("sleep");
    let member = member.arg("100").process_group(leader.id() as i32).spawn();
    (Subprocess::new(leader).whole_group(), member.unwrap())
}

fn read_calls() -> u128 {
    let counts = fs::read_to_string("/proc/self/io").unwrap();
    let count = counts.lines().find_map(|it| it.strip_prefix("syscr: "));
    count.unwrap().parse().unwrap()
}

#[test]
fn groups_that_end_together_share_their_searches() {
    in_child(|| {
        let leader = |_| Command::new("sleep").arg("100").process_group(0).spawn();
        let groups = (0..300)
            .map(leader)
            .map(|it| group_with_zombie(it.unwrap()));
        let (groups, _zombies): (Vec<_>, Vec<_>) = groups.unzip();

        let before = read_calls();
        for process in fs::read_dir("/proc").unwrap() {
            _ = fs::read(process.unwrap().path().join("stat"));
        }
        let (began, after) = (Instant::now(), read_calls());
        assert!(close_within(LONG, groups).is_clean());
        let searches = (read_calls() - after) / (after - before);
        // Two in a tenth of a second, with a margin for other tests' processes.
        let most = 4 * (began.elapsed().as_millis() / 100 + 1);
        assert!(searches <= most, "{searches} searches");
    });
}
