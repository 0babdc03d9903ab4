//! All the code that differs between operating systems.

pub(crate) use imp::*;

#[cfg(unix)]
mod imp {
    use std::io;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, ExitStatus};

    use rustix::process::{Pid, Signal, kill_process};

    /// Asks a child that has not been reaped to end.
    pub(crate) fn terminate(child: &Child) -> io::Result<()> {
        Ok(kill_process(Pid::from_child(child), Signal::TERM)?)
    }

    pub(crate) fn ended_by_terminate(status: ExitStatus) -> bool {
        let signal = Signal::TERM.as_raw();
        // Shells and JVMs catch the signal, and exit with this code for it.
        status.signal() == Some(signal) || status.code() == Some(128 + signal)
    }
}

#[cfg(not(unix))]
mod imp {
    use std::io;
    use std::process::{Child, ExitStatus};

    /// There is no such request here; a closed stdin is all that the child gets.
    pub(crate) fn terminate(_: &Child) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn ended_by_terminate(_: ExitStatus) -> bool {
        false
    }
}
