//! What std's and tokio's `Child` have in common.

use std::io;
use std::process::ExitStatus;

use super::output::Pipe;

/// std's `Child`, or with the feature `tokio-process` tokio's.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a child process that a `Subprocess` can wrap",
    note = "pass a `std::process::Child`, or turn on the feature `tokio-process` for tokio's"
)]
pub trait ChildProcess: Send + 'static {
    /// `None` if it was reaped and has forgotten its id.
    fn process_id(&self) -> Option<u32>;

    fn holds_stdin(&self) -> bool;

    fn close_stdin(&mut self);

    /// Its stdout and stderr, if they are still in it.
    fn take_output(&mut self) -> [Option<Pipe>; 2];

    fn try_reap(&mut self) -> io::Result<Option<ExitStatus>>;

    fn send_kill(&mut self) -> io::Result<()>;
}

impl ChildProcess for std::process::Child {
    fn process_id(&self) -> Option<u32> {
        Some(self.id())
    }

    fn holds_stdin(&self) -> bool {
        self.stdin.is_some()
    }

    fn close_stdin(&mut self) {
        self.stdin = None;
    }

    fn take_output(&mut self) -> [Option<Pipe>; 2] {
        [
            self.stdout.take().map(|pipe| Box::new(pipe) as Pipe),
            self.stderr.take().map(|pipe| Box::new(pipe) as Pipe),
        ]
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

    fn holds_stdin(&self) -> bool {
        self.stdin.is_some()
    }

    fn close_stdin(&mut self) {
        self.stdin = None;
    }

    fn take_output(&mut self) -> [Option<Pipe>; 2] {
        // These also take the pipes away from the runtime, and make them blocking.
        #[cfg(unix)]
        let pipes = [
            self.stdout.take().map(|pipe| pipe.into_owned_fd()),
            self.stderr.take().map(|pipe| pipe.into_owned_fd()),
        ];
        #[cfg(windows)]
        let pipes = [
            self.stdout.take().map(|pipe| pipe.into_owned_handle()),
            self.stderr.take().map(|pipe| pipe.into_owned_handle()),
        ];
        pipes.map(|pipe| Some(Box::new(std::fs::File::from(pipe?.ok()?)) as Pipe))
    }

    fn try_reap(&mut self) -> io::Result<Option<ExitStatus>> {
        self.try_wait()
    }

    fn send_kill(&mut self) -> io::Result<()> {
        self.start_kill()
    }
}
