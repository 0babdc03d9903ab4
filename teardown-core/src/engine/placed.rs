//! A list of clients in its place in a teardown. It has none of their code, so it can be shared.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::plan::description::{Description, Labels};
use super::tokio::Runtime;
use super::watch::Watch;
use crate::foundation::slots::Slots;
use crate::foundation::sync::Mutex;
use crate::report::{EntryPath, Segment};
use crate::schedule::ItemId;
use crate::step::kind::StepKind;
use crate::step::locations::SourceLocation;

/// Whose job something is: a field's, a sink's or the teardown's own. Owners take turns at the workers.
pub(crate) type OwnerId = u32;
/// An index in `Scopes`.
pub(crate) type ScopeId = u32;

/// Where a plan is in the value that is torn down.
#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) path: EntryPath,
    pub(crate) location: Option<SourceLocation>,
    pub(crate) watch: Option<Arc<Watch>>,
    pub(crate) owner: OwnerId,
    pub(crate) scope: ScopeId,
    /// The innermost shared value around it.
    pub(crate) inside_value: Option<u32>,
}

impl Site {
    pub(crate) fn outermost(path: EntryPath) -> Self {
        Self {
            path,
            location: None,
            watch: None,
            owner: 0,
            scope: 0,
            inside_value: None,
        }
    }
}

/// Known only at the clients' turn, since a shared value takes them from its last clone.
pub(crate) struct Conditions {
    pub(crate) runtime: Runtime,
    pub(crate) cancels: bool,
    pub(crate) is_best_effort: bool,
}

pub(crate) struct PlacedClients {
    pub(crate) description: Description,
    pub(crate) site: Site,
    pub(crate) first_item: ItemId,
    /// Whether they were found only after another client had run out of time.
    pub(crate) follow_a_give_up: bool,
    paths: Paths,
    conditions: OnceLock<Conditions>,
}

enum Paths {
    OfSite,
    Indexes { first: usize },
    Keys(Box<Mutex<Slots<EntryPath>>>),
}

impl PlacedClients {
    pub(super) fn new(
        description: Description,
        labels: &Labels,
        site: Site,
        first_item: ItemId,
    ) -> Self {
        let paths = match labels {
            Labels::None => Paths::OfSite,
            Labels::Indexes { first } => Paths::Indexes { first: *first },
            Labels::Keys(_) => Paths::Keys(Box::default()),
        };
        Self {
            description,
            site,
            first_item,
            follow_a_give_up: false,
            paths,
            conditions: OnceLock::new(),
        }
    }

    /// Names an item of a list that has keys.
    pub(super) fn set_key(&self, item: ItemId, key: String) {
        if let Paths::Keys(paths) = &self.paths {
            let path = self.site.path.join(Segment::Key(key));
            paths.lock().insert(item - self.first_item, path);
        }
    }

    pub(crate) fn path(&self, item: ItemId) -> EntryPath {
        let (index, own) = (item - self.first_item, &self.site.path);
        match &self.paths {
            Paths::OfSite => own.clone(),
            Paths::Indexes { first } => own.join(Segment::Index(first + index)),
            Paths::Keys(paths) => paths.lock().get(index).unwrap_or(own).clone(),
        }
    }

    /// The user's line for the step, or else for the field.
    pub(super) fn location(&self, step: StepKind) -> Option<SourceLocation> {
        (self.description.step_locations.get(step)).or(self.site.location)
    }

    pub(super) fn set_conditions(&self, conditions: impl FnOnce() -> Conditions) -> &Conditions {
        self.conditions.get_or_init(conditions)
    }

    pub(super) fn conditions(&self) -> &Conditions {
        (self.conditions.get()).expect("they are set before any job is queued")
    }

    /// Frees the keys of those among its items that `is_live` denies.
    pub(super) fn shrink(&self, items: Range<ItemId>, is_live: impl Fn(ItemId) -> bool) {
        if let Paths::Keys(paths) = &self.paths {
            let mut paths = paths.lock();
            for item in items.filter(|&item| !is_live(item)) {
                paths.remove(item - self.first_item);
            }
            _ = paths.shrink();
        }
    }
}
