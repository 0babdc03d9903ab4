//! What a list of clients has in common, apart from their code.

use crate::schedule::{Grace, Role, Track};
use crate::step::kind::{StepKind, StepSet};
use crate::step::locations::StepLocations;

pub(crate) struct Description {
    pub(crate) kind: Kind,
    pub(crate) steps: StepSet,
    pub(crate) step_locations: StepLocations,
    /// Whether a step may need its runtime to be driven.
    pub(crate) is_async: bool,
}

/// All but `Clients` have an entry only if they go wrong.
pub(crate) enum Kind {
    Clients,
    /// A value that is only dropped.
    Unannotated,
    /// A clone's wait for its shared value. It has no code.
    Clone,
    /// Code that makes a plan to run in its place.
    MakesPlan(Maker),
}

pub(crate) enum Maker {
    /// Evaluates the user's `via` or `each`.
    Expression,
    /// Takes what is in a lock of an `in_arc` value, which may have been refilled since the last time.
    Lock,
    /// Waits for a value's other owners. The function says who is left, under the teardown's lock.
    Wait(Box<dyn Fn() -> Option<String> + Send + Sync>),
    /// Waits for a shared value that another teardown closes.
    Join,
}

/// What each client adds to the list's path.
pub(crate) enum Labels {
    None,
    /// `[first]`, `[first + 1]` and so on.
    Indexes {
        first: usize,
    },
    Keys(Vec<String>),
}

impl Description {
    pub(crate) fn new(kind: Kind, steps: StepSet, is_async: bool) -> Self {
        Self {
            kind,
            steps,
            step_locations: StepLocations::default(),
            is_async,
        }
    }

    pub(crate) fn always_has_entries(&self) -> bool {
        matches!(self.kind, Kind::Clients)
    }

    pub(crate) fn makes_plan(&self) -> bool {
        matches!(self.kind, Kind::MakesPlan(_))
    }

    /// Cancelling the wait for a lock, for other owners or for another teardown would lose the steps behind it.
    pub(crate) fn can_be_cancelled(&self) -> bool {
        match self.kind {
            Kind::Clients => self.is_async,
            Kind::MakesPlan(Maker::Expression) => true,
            _ => false,
        }
    }

    pub(crate) fn first_step(&self, track: Track) -> StepKind {
        match track {
            Track::Release => StepKind::Release,
            Track::Main if self.makes_plan() => StepKind::Shutdown,
            Track::Main => self.steps.first(),
        }
    }

    /// The step that a track which has not begun is said to be waiting for.
    pub(crate) fn awaited_step(&self, track: Track) -> StepKind {
        match track {
            Track::Main => self.steps.first_step(),
            Track::Release => StepKind::Release,
        }
    }

    pub(crate) fn role(&self) -> Role {
        let grace = match self.kind {
            Kind::Unannotated => return Role::Unannotated,
            Kind::MakesPlan(_) => Grace::Always,
            _ if self.can_be_cancelled() => Grace::IfCancelled,
            _ => Grace::Never,
        };
        Role::Clients {
            steps: self.steps,
            grace,
            are_repeated: matches!(self.kind, Kind::MakesPlan(Maker::Lock)),
        }
    }
}
