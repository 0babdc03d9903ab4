//! The process group that a child leads.

use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process_group, test_kill_process,
    test_kill_process_group, waitpgid,
};

use super::unix::{pid_of, unless_gone};

/// How often `/proc` is searched for a group that has only zombies left.
const SEARCH_PERIOD: Duration = Duration::from_millis(100);

/// A group's number is its leader's process id. The OS gives that number to no other process until
/// the leader is reaped and the group is empty, so a group that was once seen empty is never
/// signalled again.
#[derive(Debug)]
pub(crate) struct ProcessGroup {
    id: Pid,
    is_empty: bool,
    /// `None` until the leader is reaped.
    next_search: Option<Instant>,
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
            next_search: None,
        })
    }

    pub(crate) fn id(&self) -> i32 {
        self.id.as_raw_nonzero().get()
    }

    pub(crate) fn leader_was_reaped(&mut self) {
        // The program may have reaped it long ago. If another process has its number by now, the
        // group had emptied before that.
        self.is_empty |= test_kill_process(self.id) != Err(Errno::SRCH);
        self.next_search = Some(Instant::now() + SEARCH_PERIOD);
    }

    pub(crate) fn terminate(&self) -> io::Result<()> {
        self.send(Signal::TERM)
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
        unless_gone(kill_process_group(self.id, signal))
    }

    /// Whether every member has ended. It is false until the leader is reaped, since reaping the
    /// others any earlier could take the leader's status.
    pub(crate) fn is_empty(&mut self) -> bool {
        let (false, Some(next_search)) = (self.is_empty, self.next_search) else {
            return self.is_empty;
        };
        // Otherwise a member that is our child was spawned by the program, which wants its status.
        if adopts_orphans() {
            while let Ok(Some(_)) = waitpgid(self.id, WaitOptions::NOHANG) {}
        }
        self.is_empty = test_kill_process_group(self.id) == Err(Errno::SRCH);
        if !self.is_empty && Instant::now() >= next_search {
            // Twice, since a member that forks and exits can slip past one search.
            self.is_empty = (0..2).all(|_| has_only_zombies(self.id) == Some(true));
            self.next_search = Some(Instant::now() + SEARCH_PERIOD);
        }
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

/// A zombie counts as a member for `kill`, and stays one for ever in a container whose PID 1 reaps
/// nothing. `None` where `/proc` cannot tell.
fn has_only_zombies(group: Pid) -> Option<bool> {
    let own_id = fs::read_link("/proc/self").ok()?;
    if !cfg!(target_os = "linux") || own_id.to_str()? != std::process::id().to_string() {
        return None;
    }
    let group = group.as_raw_nonzero().to_string();
    let mut has_zombie = false;
    for entry in fs::read_dir("/proc").ok()? {
        let Ok(stat) = fs::read(entry.ok()?.path().join("stat")) else {
            continue;
        };
        let stat = String::from_utf8_lossy(&stat);
        let after_name = stat.rsplit_once(") ").map_or("", |(_, rest)| rest);
        let fields: Vec<_> = after_name.split(' ').collect();
        if fields.get(2) == Some(&group.as_str()) {
            // A process whose first thread has ended shows as a zombie while the others run.
            let (state, threads) = (fields[0], *fields.get(17)?);
            if state != "Z" || threads != "1" {
                return Some(false);
            }
            has_zombie = true;
        }
    }
    Some(has_zombie)
}
