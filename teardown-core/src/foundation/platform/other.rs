//! Without signals, a closed stdin is the only request that a child gets.

use std::process::ExitStatus;
use std::{fmt, io};

#[derive(Clone, Debug, Default)]
pub(crate) struct StopSignal(());

impl fmt::Display for StopSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("EOF")
    }
}

impl StopSignal {
    pub(crate) fn send_to(&self, _child: u32) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn ended(&self, _: ExitStatus) -> bool {
        false
    }
}

pub(crate) fn is_frozen_by_terminal(_child: u32) -> bool {
    false
}

pub(crate) fn reads_own_pipe(_child: u32) -> bool {
    false
}

pub(crate) fn resume(_child: u32) -> io::Result<()> {
    Ok(())
}

pub(crate) fn was_reaped_elsewhere(_: &io::Error) -> bool {
    false
}

pub(crate) fn died_of_signal(_: ExitStatus) -> bool {
    false
}

pub(crate) fn ended_by_interrupt(status: ExitStatus) -> bool {
    const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;
    cfg!(windows) && status.code() == Some(STATUS_CONTROL_C_EXIT as i32)
}

/// There are none here.
#[derive(Debug)]
pub(crate) enum ProcessGroup {}

impl ProcessGroup {
    pub(crate) fn led_by(_child: u32) -> Option<Self> {
        None
    }

    pub(crate) fn id(&self) -> i32 {
        match *self {}
    }

    pub(crate) fn leader_was_reaped(&mut self) {
        match *self {}
    }

    pub(crate) fn ask_to_stop(&self, _: &StopSignal) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn resume(&self) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn kill(&self) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn is_empty(&mut self) -> bool {
        match *self {}
    }
}
