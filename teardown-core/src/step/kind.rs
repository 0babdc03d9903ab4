use crate::report::Step;

/// A part of one client's teardown: a [`Step`], or the taking of the release's handle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    /// `handle = ..`
    Handle,
    /// `shutdown = ..`
    Shutdown,
    /// `await_termination = ..`
    AwaitTermination,
    /// `release = ..`
    Release,
    /// The client's `Drop`.
    Drop,
}

impl StepKind {
    pub(crate) fn step(self) -> Step {
        match self {
            Self::Shutdown => Step::Shutdown,
            Self::AwaitTermination => Step::AwaitTermination,
            Self::Handle | Self::Release => Step::Release,
            Self::Drop => Step::Drop,
        }
    }

    /// Whether it may go on after the give-up, during the release grace.
    pub(crate) fn is_graced(self) -> bool {
        matches!(self, Self::Release | Self::Drop)
    }
}

/// The steps that a client declares. Every client is dropped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct StepSet {
    pub(crate) handle: bool,
    pub(crate) shutdown: bool,
    pub(crate) wait: bool,
    pub(crate) release: bool,
}

impl StepSet {
    pub(crate) fn of(kinds: &[StepKind]) -> Self {
        Self {
            handle: kinds.contains(&StepKind::Handle),
            shutdown: kinds.contains(&StepKind::Shutdown),
            wait: kinds.contains(&StepKind::AwaitTermination),
            release: kinds.contains(&StepKind::Release),
        }
    }

    /// False for a client that is only released or dropped.
    pub(crate) fn has_steps(self) -> bool {
        self.shutdown || self.wait
    }

    pub(crate) fn first(self) -> StepKind {
        if self.handle {
            StepKind::Handle
        } else {
            self.first_step()
        }
    }

    pub(crate) fn first_step(self) -> StepKind {
        match self {
            Self { shutdown: true, .. } => StepKind::Shutdown,
            Self { wait: true, .. } => StepKind::AwaitTermination,
            Self { release: true, .. } => StepKind::Release,
            _ => StepKind::Drop,
        }
    }
}
