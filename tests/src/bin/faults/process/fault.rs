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
}

impl Fault {
    pub const ALL: [Self; 11] = [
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
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Hangup => "SIGHUP",
            Self::SecondSignal => "a second signal, under a long deadline",
            Self::StuckStartUp => "start-up blocks",
            Self::StuckInFile => "a step is stuck in `tokio::fs`",
            Self::StuckInStdin => "a step is stuck reading stdin",
            Self::BlockedTask => "another task blocks",
            Self::FullStderr => "stderr is full",
            Self::StuckExitHandler => "an exit handler blocks",
            Self::StuckSubscriber => "the tracing subscriber blocks",
            Self::ConsumerFails => "a consumer fails, with no signal",
            Self::ConsumerReturns => "a consumer returns, with no signal",
        }
    }

    /// What the parent sends, a second apart.
    pub fn signals(self) -> &'static [Signal] {
        match self {
            Self::Hangup => &[Signal::HUP],
            Self::SecondSignal => &[Signal::INT, Signal::INT],
            Self::ConsumerFails | Self::ConsumerReturns => &[],
            _ => &[Signal::TERM],
        }
    }

    pub fn has_consumer(self) -> bool {
        self.signals().is_empty()
    }

    pub fn deadline(self) -> Duration {
        if self == Self::SecondSignal {
            DEADLINE * 100
        } else {
            DEADLINE
        }
    }

    /// Two healthy clients, and the faulty one if there is one.
    pub fn clients(self) -> impl Iterator<Item = Client> {
        let faulty = match self {
            Self::SecondSignal => Some(Behaviour::NeverWakes),
            Self::StuckInFile => Some(Behaviour::ReadsFile),
            Self::StuckInStdin => Some(Behaviour::ReadsStdin),
            _ => None,
        };
        let behaviours = [Behaviour::ClosesAsync, Behaviour::ClosesSync]
            .into_iter()
            .chain(faulty);
        behaviours.map(|behaviour| Client {
            name: format!("{behaviour:?}"),
            behaviour,
            draining: Duration::ZERO,
            outlasts: 0,
        })
    }
}
