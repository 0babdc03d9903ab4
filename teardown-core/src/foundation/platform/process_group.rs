//! The process group that a child leads.

use std::io;
use std::time::Instant;

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process_group, test_kill_process,
    test_kill_process_group, waitpgid,
};

use super::unix::{StopSignal, pid_of, unless_gone};
use super::zombie_groups::{SEARCH_PERIOD, has_only_zombies};

/// macOS signals no zombie, and so answers EPERM for a group that has nothing else. Linux answers
/// as it does for a live member.
const REFUSES_ZOMBIES: bool = cfg!(target_vendor = "apple");

/// A group's number is its leader's process id. The OS gives that number to no other process until
/// the leader is reaped and the group is empty, so a group that was once seen empty is never
/// signalled again.
#[derive(Debug)]
pub(crate) struct ProcessGroup {
    id: Pid,
    is_empty: bool,
    leader_reaped_at: Option<Instant>,
}

impl ProcessGroup {
    /// `None` if no group has the child's number.
    pub(crate) fn led_by(child: u32) -> Option<Self> {
        // Not `getpgid`, which answers 0 for a group outside this PID namespace. rustix cannot
        // represent that.
        let id = pid_of(child)?;
        (test_kill_process_group(id) != Err(Errno::SRCH)).then_some(Self {
            id,
            is_empty: false,
            leader_reaped_at: None,
        })
    }

    pub(crate) fn id(&self) -> i32 {
        self.id.as_raw_nonzero().get()
    }

    pub(crate) fn leader_was_reaped(&mut self) {
        // The program may have reaped it long ago. If another process has its number by now, the
        // group had emptied before that.
        self.is_empty |= test_kill_process(self.id) != Err(Errno::SRCH);
        self.leader_reaped_at = Some(Instant::now());
    }

    pub(crate) fn ask_to_stop(&self, stop: &StopSignal) -> io::Result<()> {
        self.send(stop.signal)
    }

    pub(crate) fn resume(&self) -> io::Result<()> {
        self.send(Signal::CONT)
    }

    pub(crate) fn kill(&self) -> io::Result<()> {
        self.send(Signal::KILL)
    }

    fn send(&self, signal: Signal) -> io::Result<()> {
        if self.is_empty {
            return Ok(());
        }
        match kill_process_group(self.id, signal) {
            // If a live member refused it, `is_empty` stays false.
            Err(Errno::PERM) if REFUSES_ZOMBIES => Ok(()),
            sent => unless_gone(sent),
        }
    }

    /// Whether every member has ended. It is false until the leader is reaped, since reaping the
    /// others any earlier could take the leader's status.
    pub(crate) fn is_empty(&mut self) -> bool {
        let (false, Some(reaped_at)) = (self.is_empty, self.leader_reaped_at) else {
            return self.is_empty;
        };
        // Otherwise a member that is our child was spawned by the program, which wants its status.
        if adopts_orphans() {
            while let Ok(Some(_)) = waitpgid(self.id, WaitOptions::NOHANG) {}
        }
        self.is_empty = match test_kill_process_group(self.id) {
            Err(Errno::SRCH) => true,
            Ok(()) if REFUSES_ZOMBIES => false,
            // Most zombies are reaped sooner than that, and cost no search.
            _ => reaped_at.elapsed() >= SEARCH_PERIOD && has_only_zombies(self.id(), reaped_at),
        };
        self.is_empty
    }
}

/// Whether a descendant whose parent has ended becomes a child of this process.
fn adopts_orphans() -> bool {
    #[cfg(target_os = "linux")]
    if matches!(rustix::process::child_subreaper(), Ok(Some(_))) {
        return true;
    }
    getpid().is_init()
}
