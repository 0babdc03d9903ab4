use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{fmt, fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

use super::zombie_groups::is_proc_usable;

/// The signal that asks a child to end.
#[derive(Clone, Debug)]
pub(crate) struct StopSignal {
    pub(crate) signal: Signal,
    pub(crate) name: std::borrow::Cow<'static, str>,
}

impl Default for StopSignal {
    fn default() -> Self {
        let (signal, name) = (Signal::TERM, "SIGTERM".into());
        Self { signal, name }
    }
}

impl fmt::Display for StopSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl StopSignal {
    /// The child must not have been reaped.
    pub(crate) fn send_to(&self, child: u32) -> io::Result<()> {
        send(child, self.signal)
    }

    /// Whether the status is that of a child which this signal ended.
    pub(crate) fn ended(&self, status: ExitStatus) -> bool {
        ended_by(self.signal, status)
    }
}

/// Lets a suspended child run, so that it can act on a request to end.
pub(crate) fn resume(child: u32) -> io::Result<()> {
    send(child, Signal::CONT)
}

fn send(child: u32, signal: Signal) -> io::Result<()> {
    pid_of(child).map_or(Ok(()), |pid| unless_gone(kill_process(pid, signal)))
}

pub(super) fn pid_of(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

/// What has just ended needs no signal.
pub(super) fn unless_gone(sent: Result<(), Errno>) -> io::Result<()> {
    match sent {
        Err(Errno::SRCH) => Ok(()),
        sent => Ok(sent?),
    }
}

/// Whether waiting for a child failed because something else has reaped it. The kernel does that
/// itself while SIGCHLD is ignored.
pub(crate) fn was_reaped_elsewhere(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::CHILD)
}

/// Whether the kernel has suspended the child for using the terminal from a background group.
#[cfg(any(target_os = "linux", target_os = "freebsd", target_vendor = "apple"))]
pub(crate) fn is_frozen_by_terminal(child: u32) -> bool {
    use rustix::process::{WaitId, WaitIdOptions, waitid};

    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let stop = pid_of(child).and_then(|pid| waitid(WaitId::Pid(pid), options).ok()?);
    let signal = stop.and_then(|stop| stop.stopping_signal());
    signal.is_some_and(|it| it == Signal::TTIN.as_raw() || it == Signal::TTOU.as_raw())
}

#[cfg(not(any(target_os = "linux", target_os = "freebsd", target_vendor = "apple")))]
pub(crate) fn is_frozen_by_terminal(_child: u32) -> bool {
    false
}

/// Whether a running child's stdin is known to be a pipe that it did not inherit from this process.
pub(crate) fn reads_own_pipe(child: u32) -> bool {
    let pipe = |process: &str| {
        let stdin = fs::metadata(format!("/proc/{process}/fd/0")).ok()?;
        (stdin.file_type().is_fifo()).then(|| (stdin.dev(), stdin.ino()))
    };
    is_proc_usable() && pipe(&child.to_string()).is_some_and(|it| Some(it) != pipe("self"))
}

pub(crate) fn died_of_signal(status: ExitStatus) -> bool {
    status.signal().is_some()
}

pub(crate) fn ended_by_interrupt(status: ExitStatus) -> bool {
    ended_by(Signal::INT, status)
}

fn ended_by(signal: Signal, status: ExitStatus) -> bool {
    let signal = signal.as_raw();
    // Shells and JVMs catch the signal, and exit with this code for it.
    status.signal() == Some(signal) || status.code() == Some(128 + signal)
}
