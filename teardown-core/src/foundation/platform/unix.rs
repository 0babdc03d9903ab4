use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

/// Asks a child that has not been reaped to end.
pub(crate) fn terminate(child: u32) -> io::Result<()> {
    send(child, Signal::TERM)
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

pub(crate) fn ended_by_terminate(status: ExitStatus) -> bool {
    ended_by(Signal::TERM, status)
}

pub(crate) fn ended_by_interrupt(status: ExitStatus) -> bool {
    ended_by(Signal::INT, status)
}

fn ended_by(signal: Signal, status: ExitStatus) -> bool {
    let signal = signal.as_raw();
    // Shells and JVMs catch the signal, and exit with this code for it.
    status.signal() == Some(signal) || status.code() == Some(128 + signal)
}
