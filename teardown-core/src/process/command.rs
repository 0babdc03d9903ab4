//! What std's and tokio's `Command` have in common.

use std::io;
use std::process::Command;

use super::child::ChildProcess;

/// std's `Command`, or with the feature `tokio-process` tokio's.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a command that a `Subprocess` can spawn",
    note = "pass a `&mut std::process::Command`, or turn on the feature `tokio-process` for tokio's"
)]
pub trait ChildCommand {
    type Child: ChildProcess;

    fn settings(&mut self) -> &mut Command;

    fn start(&mut self) -> io::Result<Self::Child>;
}

impl ChildCommand for Command {
    type Child = std::process::Child;

    fn settings(&mut self) -> &mut Command {
        self
    }

    fn start(&mut self) -> io::Result<Self::Child> {
        self.spawn()
    }
}

#[cfg(feature = "tokio-process")]
impl ChildCommand for tokio::process::Command {
    type Child = tokio::process::Child;

    fn settings(&mut self) -> &mut Command {
        self.as_std_mut()
    }

    fn start(&mut self) -> io::Result<Self::Child> {
        if tokio::runtime::Handle::try_current().is_err() {
            return Err(io::Error::other(
                "tokio's `Command` was spawned outside a tokio runtime; spawn it from async code, \
                 or use std's `Command`",
            ));
        }
        self.spawn()
    }
}

/// Keeps Ctrl-C from reaching the child, and the child from speaking for this service to systemd.
pub(super) fn set_apart(command: &mut Command) {
    const NOTIFY_SOCKET: &str = "NOTIFY_SOCKET";
    if !command.get_envs().any(|(name, _)| name == NOTIFY_SOCKET) {
        command.env_remove(NOTIFY_SOCKET);
    }
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
}
