//! What the schedule knows of shared values and their clones.

use crate::foundation::time::Nanos;

pub(crate) type ValueId = usize;
pub(super) type CloneId = usize;

/// A value with several owners. Its node has no parent until the turn of its last clone.
#[derive(Debug)]
pub(super) struct SharedValue {
    pub(super) node: usize,
    /// The node's child that holds the value's steps.
    pub(super) content: usize,
    pub(super) clones: Vec<CloneId>,
    /// How many of `clones` have not had their turn.
    pub(super) awaited_clones: usize,
    pub(super) began: Option<Moment>,
    pub(super) ended: Option<Moment>,
}

/// One owner's wait for a [`SharedValue`]. Its node has one item, which no worker runs.
#[derive(Debug)]
pub(super) struct SharedClone {
    pub(super) node: usize,
    pub(super) value: ValueId,
    /// Replaces the value's own timeout if this clone is the last.
    pub(super) timeout_of_value: Option<Nanos>,
    /// Whether the value's steps had begun when this clone was found.
    pub(super) is_found_late: bool,
    /// Whether its wait would be a cycle.
    pub(super) only_lets_go: bool,
}

/// How many shared values had begun when something happened. Unlike a time, it has no ties.
pub(super) type Moment = u32;

/// When the last of some clients ended. The shared value that ended last is kept apart, because a
/// clone that is ordered only after its own value loses nothing when that value is closed first.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct LastEnd {
    of_others: Moment,
    of_value: Moment,
    value: u32,
}

impl LastEnd {
    pub(super) fn of_client(at: Moment) -> Self {
        Self {
            of_others: at,
            ..Self::default()
        }
    }

    pub(super) fn of_value(value: ValueId, at: Moment) -> Self {
        Self {
            of_others: 0,
            of_value: at,
            value: value as u32,
        }
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        if other.of_value > self.of_value {
            std::mem::swap(self, &mut other);
        }
        self.of_others = self.of_others.max(other.apart_from(self.value as ValueId));
    }

    pub(super) fn apart_from(self, value: ValueId) -> Moment {
        match self.value as ValueId == value {
            true => self.of_others,
            false => self.of_others.max(self.of_value),
        }
    }
}
