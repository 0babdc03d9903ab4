//! The user's line of code for each step.

use std::panic::Location;

use super::kind::StepKind;

pub(crate) type SourceLocation = &'static Location<'static>;

/// By [`StepKind`].
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct StepLocations([Option<SourceLocation>; 4]);

impl StepLocations {
    #[inline]
    pub(crate) fn of(steps: &[(StepKind, SourceLocation)]) -> Self {
        let mut locations = Self::default();
        (steps.iter()).for_each(|&(kind, location)| locations.set(kind, location));
        locations
    }

    #[inline]
    pub(crate) fn set(&mut self, kind: StepKind, location: SourceLocation) {
        if let Some(slot) = self.0.get_mut(kind as usize) {
            *slot = Some(location);
        }
    }

    /// `None` for a step that this library wrote, since the user's line is then the field's.
    pub(crate) fn get(&self, kind: StepKind) -> Option<SourceLocation> {
        self.0
            .get(kind as usize)
            .copied()
            .flatten()
            .filter(is_users)
    }

    pub(crate) fn first(&self) -> Option<SourceLocation> {
        self.0.into_iter().flatten().find(is_users)
    }
}

/// False for a line of this library.
pub(crate) fn is_users(location: &SourceLocation) -> bool {
    let own_sources = &file!()[..file!().len() - "step/locations.rs".len()];
    !location.file().starts_with(own_sources)
}
