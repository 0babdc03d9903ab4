//! The faults of a whole process.

use std::time::Duration;

use rustix::process::Signal;

use crate::client::{Behaviour, Client};
use crate::subject::DEADLINE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Hangup,
    SecondSignal,
    StuckStartUp,
    StuckInFile,
    StuckInStdin,
    BlockedTask,
    FullStderr,
    StuckExitHandler,
    StuckSubscriber,
    ConsumerFails,
    ConsumerReturns,
    RepeatedSigterm,
    HangupWhileClosing,
    BlockedSigterm,
    StartUpWaits,
    StartUpFails,
    LosesSelect,
    UnflushedWrite,
    HandlerFreesWhatIsUsed,
}

impl Fault {
    pub const ALL: [Self; 19] = [
        Self::Hangup,
        Self::SecondSignal,
        Self::StuckStartUp,
        Self::StuckInFile,
        Self::StuckInStdin,
        Self::BlockedTask,
        Self::FullStderr,
        Self::StuckExitHandler,
        Self::StuckSubscriber,
        Self::ConsumerFails,
        Self::ConsumerReturns,
        Self::RepeatedSigterm,
        Self::HangupWhileClosing,
        Self::BlockedSigterm,
        Self::StartUpWaits,
        Self::StartUpFails,
        Self::LosesSelect,
        Self::UnflushedWrite,
        Self::HandlerFreesWhatIsUsed,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Hangup => "SIGHUP",
            Self::SecondSignal => "a further SIGINT, under a long deadline",
            Self::StuckStartUp => "start-up blocks",
            Self::StuckInFile => "a step is stuck in `tokio::fs`",
            Self::StuckInStdin => "a step is stuck reading stdin",
            Self::BlockedTask => "another task blocks",
            Self::FullStderr => "stderr is full",
            Self::StuckExitHandler => "an exit handler blocks",
            Self::StuckSubscriber => "the tracing subscriber blocks",
            Self::ConsumerFails => "a consumer fails, with no signal",
            Self::ConsumerReturns => "a consumer returns, with no signal",
            Self::RepeatedSigterm => "SIGTERM comes again during the drain",
            Self::HangupWhileClosing => "SIGHUP comes during the drain",
            Self::BlockedSigterm => "the launcher left SIGTERM blocked",
            Self::StartUpWaits => "start-up still waits, with two clients open",
            Self::StartUpFails => "start-up fails, with two clients open and no signal",
            Self::LosesSelect => "the wait loses a `select!`, with no signal",
            Self::UnflushedWrite => "a client ends with a `tokio::fs` write still queued",
            Self::HandlerFreesWhatIsUsed => "an exit handler frees what a stuck step uses",
        }
    }

    /// What the parent sends, a second apart.
    pub fn signals(self) -> &'static [Signal] {
        match self {
            Self::Hangup => &[Signal::HUP],
            Self::SecondSignal => &[Signal::TERM, Signal::INT],
            Self::RepeatedSigterm => &[Signal::TERM, Signal::TERM],
            Self::HangupWhileClosing => &[Signal::TERM, Signal::HUP],
            Self::ConsumerFails
            | Self::ConsumerReturns
            | Self::StartUpFails
            | Self::LosesSelect => &[],
            _ => &[Signal::TERM],
        }
    }

    pub fn has_consumer(self) -> bool {
        matches!(self, Self::ConsumerFails | Self::ConsumerReturns)
    }

    pub fn deadline(self) -> Duration {
        match self {
            Self::SecondSignal => DEADLINE * 100,
            Self::RepeatedSigterm | Self::HangupWhileClosing => DEADLINE * 2,
            _ => DEADLINE,
        }
    }

    /// Two healthy clients, and the faulty one if there is one.
    pub fn clients(self) -> impl Iterator<Item = Client> {
        let faulty = match self {
            Self::SecondSignal => Some(Behaviour::NeverWakes),
            Self::StuckInFile => Some(Behaviour::ReadsFile),
            Self::StuckInStdin => Some(Behaviour::ReadsStdin),
            Self::HandlerFreesWhatIsUsed => Some(Behaviour::Blocks),
            _ => None,
        };
        let second = match self {
            Self::UnflushedWrite => Behaviour::WritesFile,
            _ => Behaviour::ClosesSync,
        };
        let draining = match self {
            Self::RepeatedSigterm | Self::HangupWhileClosing => DEADLINE,
            _ => Duration::ZERO,
        };
        let behaviours = [Behaviour::ClosesAsync, second].into_iter().chain(faulty);
        behaviours.map(move |behaviour| Client {
            name: format!("{behaviour:?}"),
            behaviour,
            draining,
            outlasts: 0,
        })
    }
}
