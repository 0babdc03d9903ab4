//! The processes that one teardown signals and waits for: a child, and perhaps its group.

use std::io;
use std::process::ExitStatus;

use super::child::ChildProcess;
use super::output::{Discarding, discard};
use crate::foundation::platform::{self, ProcessGroup, StopSignal};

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
    stop_signal: StopSignal,
    output: Vec<Discarding>,
    end: Option<End>,
    was_frozen_by_terminal: bool,
    // Neither signal is sent to a target that is gone.
    sent_stop: bool,
    sent_kill: bool,
}

impl Target {
    pub(super) fn new(
        child: impl ChildProcess,
        group: Option<ProcessGroup>,
        stop_signal: StopSignal,
    ) -> Self {
        Self {
            child: Box::new(child),
            group,
            stop_signal,
            output: Vec::new(),
            end: None,
            was_frozen_by_terminal: false,
            sent_stop: false,
            sent_kill: false,
        }
    }

    pub(super) fn has_group(&self) -> bool {
        self.group.is_some()
    }

    pub(super) fn was_asked_to_stop(&self) -> bool {
        self.sent_stop
    }

    pub(super) fn stop_signal(&self) -> &StopSignal {
        &self.stop_signal
    }

    pub(super) fn was_killed(&self) -> bool {
        self.sent_kill
    }

    /// What is still waited for.
    pub(super) fn describe(&self) -> Option<String> {
        let request = match self.sent_stop {
            true => self.stop_signal.to_string(),
            false => "EOF".to_owned(),
        };
        let awaited = match (self.end, &self.group) {
            (None, _) => format!("process {}", self.child.process_id()?),
            (Some(_), group) => format!("the rest of process group {}", group.as_ref()?.id()),
        };
        Some(format!("waiting for {awaited} to exit after {request}"))
    }

    pub(super) fn close_stdin(&mut self) {
        self.child.close_stdin();
    }

    pub(super) fn discard_output(&mut self) -> io::Result<()> {
        if !self.is_gone()? {
            let pipes = self.child.take_output().into_iter().flatten();
            self.output.extend(pipes.map(discard));
        }
        Ok(())
    }

    /// Whether the child is, or was ever seen to be, frozen for using the terminal.
    pub(super) fn needs_terminal(&mut self) -> io::Result<bool> {
        if self.child_end()?.is_none() {
            let child = self.child.process_id();
            self.was_frozen_by_terminal |= child.is_some_and(platform::is_frozen_by_terminal);
        }
        Ok(self.was_frozen_by_terminal)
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

    pub(super) fn ask_to_stop(&mut self) -> io::Result<()> {
        let signal = self.stop_signal.clone();
        self.sent_stop = self.signal(|id| signal.send_to(id), |it| it.ask_to_stop(&signal))?;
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
        to_child: impl FnOnce(u32) -> io::Result<()>,
        to_group: impl FnOnce(&ProcessGroup) -> io::Result<()>,
    ) -> io::Result<bool> {
        match (self.is_gone()?, &self.group) {
            (true, _) => return Ok(false),
            (false, Some(group)) => to_group(group)?,
            (false, None) => self.child.process_id().map_or(Ok(()), to_child)?,
        }
        Ok(true)
    }
}
