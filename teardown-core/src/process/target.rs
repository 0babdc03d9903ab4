//! The processes that one teardown signals and waits for: a child, and perhaps its group.

use std::io;
use std::process::ExitStatus;

use super::child::ChildProcess;
use crate::foundation::platform::{self, ProcessGroup};

/// How a child ended.
#[derive(Clone, Copy)]
pub(super) enum End {
    Status(ExitStatus),
    /// Something else reaped it, and took the status.
    Unknown,
}

/// Every signal follows a look at whether the child has ended, and the caller holds one lock over
/// both. So no signal goes to a process id that was reaped and given out again.
pub(super) struct Target {
    child: Box<dyn ChildProcess>,
    group: Option<ProcessGroup>,
    end: Option<End>,
    // Neither signal is sent to a target that is gone.
    sent_terminate: bool,
    sent_kill: bool,
}

impl Target {
    pub(super) fn new(child: impl ChildProcess, group: Option<ProcessGroup>) -> Self {
        Self {
            child: Box::new(child),
            group,
            end: None,
            sent_terminate: false,
            sent_kill: false,
        }
    }

    pub(super) fn has_group(&self) -> bool {
        self.group.is_some()
    }

    pub(super) fn was_asked_to_terminate(&self) -> bool {
        self.sent_terminate
    }

    pub(super) fn was_killed(&self) -> bool {
        self.sent_kill
    }

    /// What is still waited for.
    pub(super) fn describe(&self) -> Option<String> {
        let request = if cfg!(unix) && self.sent_terminate {
            "SIGTERM"
        } else {
            "EOF"
        };
        let awaited = match (self.end, &self.group) {
            (None, _) => format!("process {}", self.child.process_id()?),
            (Some(_), group) => format!("the rest of process group {}", group.as_ref()?.id()),
        };
        Some(format!("waiting for {awaited} to exit after {request}"))
    }

    /// Says whether the stdin was held.
    pub(super) fn close_stdin(&mut self) -> bool {
        self.child.close_stdin()
    }

    /// `None` while the child runs.
    pub(super) fn child_end(&mut self) -> io::Result<Option<End>> {
        if self.end.is_none() {
            self.end = match self.child.try_reap() {
                Err(error) if platform::was_reaped_elsewhere(&error) => Some(End::Unknown),
                reaped => reaped?.map(End::Status),
            };
            if let (Some(_), Some(group)) = (self.end, &mut self.group) {
                group.leader_was_reaped();
            }
        }
        Ok(self.end)
    }

    /// Whether the child has ended, and so has all of its group.
    pub(super) fn is_gone(&mut self) -> io::Result<bool> {
        Ok(self.child_end()?.is_some() && self.group.as_mut().is_none_or(ProcessGroup::is_empty))
    }

    pub(super) fn resume(&mut self) -> io::Result<()> {
        self.signal(platform::resume, ProcessGroup::resume)
            .map(drop)
    }

    pub(super) fn terminate(&mut self) -> io::Result<()> {
        self.sent_terminate = self.signal(platform::terminate, ProcessGroup::terminate)?;
        // A suspended process would not act on the signal until something resumed it.
        self.resume()
    }

    pub(super) fn kill(&mut self) -> io::Result<()> {
        if self.is_gone()? {
            return Ok(());
        }
        self.sent_kill = true;
        let group = self.group.as_ref().map_or(Ok(()), ProcessGroup::kill);
        // The child too, in case it has left its group.
        if self.child_end()?.is_none() {
            if let Err(error) = self.child.send_kill() {
                self.child_end()?.ok_or(error)?;
            }
        }
        group
    }

    /// Says whether anything was left to signal.
    fn signal(
        &mut self,
        to_child: fn(u32) -> io::Result<()>,
        to_group: fn(&ProcessGroup) -> io::Result<()>,
    ) -> io::Result<bool> {
        match (self.is_gone()?, &self.group) {
            (true, _) => return Ok(false),
            (false, Some(group)) => to_group(group)?,
            (false, None) => self.child.process_id().map_or(Ok(()), to_child)?,
        }
        Ok(true)
    }
}
