//! The faults, each a set of clients on a runtime.

use std::iter;
use std::time::Duration;

use crate::client::{Behaviour, Client};

/// Lets the fault strike first. Otherwise a healthy client's fate turns on which task runs first.
const HEAD_START: Duration = Duration::from_millis(500);
/// The size of tokio's blocking pool. On a busy machine, filling it takes longer than the head start.
const BLOCKING_THREADS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    PendingFuture,
    BlockedOnlyThread,
    BlockedWorker,
    BlockedWorkers,
    BlockingDrop,
    Panic,
    StuckDependency,
    ManyStuck,
    RefusedThreads,
}

impl Fault {
    pub const ALL: [Self; 9] = [
        Self::PendingFuture,
        Self::BlockedOnlyThread,
        Self::BlockedWorker,
        Self::BlockedWorkers,
        Self::BlockingDrop,
        Self::Panic,
        Self::StuckDependency,
        Self::ManyStuck,
        Self::RefusedThreads,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::PendingFuture => "a future never ends",
            Self::BlockedOnlyThread => "a step blocks, current-thread runtime",
            Self::BlockedWorker => "a step blocks, two workers",
            Self::BlockedWorkers => "two steps block, two workers",
            Self::BlockingDrop => "a `Drop` blocks",
            Self::Panic => "a step panics",
            Self::StuckDependency => "the first of a chain never ends",
            Self::ManyStuck => "600 steps block",
            Self::RefusedThreads => "the OS refuses threads",
        }
    }

    pub fn has_one_thread(self) -> bool {
        matches!(self, Self::BlockedOnlyThread | Self::RefusedThreads)
    }

    /// Whether each client may close only after the one before it.
    pub fn is_chain(self) -> bool {
        self == Self::StuckDependency
    }

    /// The faulty clients, then two healthy ones.
    pub fn cast(self) -> impl Iterator<Item = (String, Behaviour)> {
        let (faulty, count) = match self {
            Self::PendingFuture | Self::StuckDependency => (Behaviour::NeverWakes, 1),
            Self::BlockedOnlyThread | Self::BlockedWorker => (Behaviour::Blocks, 1),
            Self::BlockedWorkers => (Behaviour::Blocks, 2),
            Self::BlockingDrop => (Behaviour::BlocksInDrop, 1),
            Self::Panic => (Behaviour::Panics, 1),
            Self::ManyStuck => (Behaviour::Blocks, 600),
            Self::RefusedThreads => (Behaviour::Blocks, 0),
        };
        iter::repeat_n(faulty, count)
            .chain([Behaviour::ClosesAsync, Behaviour::ClosesSync])
            .enumerate()
            // One width, so that no name is the start of another.
            .map(|(index, behaviour)| (format!("client-{index:03}"), behaviour))
    }

    pub fn clients(self) -> Vec<Client> {
        let client = |(name, behaviour): (_, Behaviour)| {
            let waits = behaviour.is_healthy() && !self.is_chain();
            let draining = if waits { HEAD_START } else { Duration::ZERO };
            Client {
                name,
                behaviour,
                draining,
                outlasts: if waits && self == Self::ManyStuck {
                    BLOCKING_THREADS
                } else {
                    0
                },
            }
        };
        self.cast().map(client).collect()
    }
}
