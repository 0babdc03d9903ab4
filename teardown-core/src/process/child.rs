//! What std's and tokio's `Child` have in common.

use std::io;
use std::process::ExitStatus;

/// std's `Child`, or with the feature `tokio-process` tokio's.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a child process that a `Subprocess` can wrap",
    note = "pass a `std::process::Child`, or turn on the feature `tokio-process` for tokio's"
)]
pub trait ChildProcess: Send + 'static {
    /// `None` if it was reaped and has forgotten its id.
    fn process_id(&self) -> Option<u32>;

    /// Says whether the stdin was held.
    fn close_stdin(&mut self) -> bool;

    fn try_reap(&mut self) -> io::Result<Option<ExitStatus>>;

    fn send_kill(&mut self) -> io::Result<()>;
}

impl ChildProcess for std::process::Child {
    fn process_id(&self) -> Option<u32> {
        Some(self.id())
    }

    fn close_stdin(&mut self) -> bool {
        self.stdin.take().is_some()
    }

    fn try_reap(&mut self) -> io::Result<Option<ExitStatus>> {
        self.try_wait()
    }

    fn send_kill(&mut self) -> io::Result<()> {
        self.kill()
    }
}

// None of these needs the child's runtime to be alive or driven.
#[cfg(feature = "tokio-process")]
impl ChildProcess for tokio::process::Child {
    fn process_id(&self) -> Option<u32> {
        self.id()
    }

    fn close_stdin(&mut self) -> bool {
        self.stdin.take().is_some()
    }

    fn try_reap(&mut self) -> io::Result<Option<ExitStatus>> {
        self.try_wait()
    }

    fn send_kill(&mut self) -> io::Result<()> {
        self.start_kill()
    }
}
