//! A batch in its place in a teardown.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::job_queue::OwnerId;
use crate::engine::plan::OnGiveUp;
use crate::engine::plan::batch::{Batch, BatchKind, Labels};
use crate::engine::plan::watch::Watch;
use crate::engine::tokio::Runtime;
use crate::foundation::slots::Slots;
use crate::foundation::sync::Mutex;
use crate::report::{Counter, EntryPath, Segment};
use crate::schedule::ItemId;
use crate::step::kind::StepKind;
use crate::step::locations::SourceLocation;

/// What a plan takes over from those around it.
#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) path: EntryPath,
    pub(crate) location: Option<SourceLocation>,
    pub(crate) counter: Option<Counter>,
    pub(crate) runtime: Runtime,
    pub(crate) watch: Option<Arc<Watch>>,
    pub(crate) on_give_up: OnGiveUp,
    pub(crate) is_best_effort: bool,
    /// Set inside a collection, whose items share one turn at the workers.
    pub(crate) owner: Option<OwnerId>,
}

impl Scope {
    pub(crate) fn outermost(path: EntryPath) -> Self {
        Self {
            path,
            location: None,
            counter: None,
            runtime: Runtime::current(),
            watch: None,
            on_give_up: OnGiveUp::Leave,
            is_best_effort: false,
            owner: None,
        }
    }
}

pub(crate) struct PlacedBatch {
    pub(crate) batch: Box<Batch>,
    pub(crate) scope: Scope,
    pub(crate) first_item: ItemId,
    pub(crate) owner: OwnerId,
    /// By index, if the items have keys.
    keyed_paths: Option<Box<Mutex<Slots<EntryPath>>>>,
}

impl PlacedBatch {
    pub(super) fn new(
        mut batch: Box<Batch>,
        mut scope: Scope,
        first_item: ItemId,
        owner: OwnerId,
    ) -> Self {
        scope.location = batch.location.or(scope.location);
        let mut keyed_paths = None;
        match &mut batch.labels {
            Labels::Keys(keys) => {
                let path_of = |key| scope.path.join(Segment::Key(key));
                let paths = mem::take(keys).into_iter().map(path_of).collect();
                keyed_paths = Some(Box::new(Mutex::new(paths)));
            }
            Labels::Indexes {
                field: Some(field), ..
            } => {
                scope.path = scope.path.join(Segment::AfterIndex(field));
            }
            Labels::None | Labels::Indexes { .. } => {}
        }
        Self {
            batch,
            scope,
            first_item,
            owner,
            keyed_paths,
        }
    }

    pub(crate) fn items(&self) -> Range<ItemId> {
        self.first_item..self.first_item + self.batch.len
    }

    #[inline]
    pub(crate) fn path(&self, item: ItemId) -> EntryPath {
        let index = item - self.first_item;
        if let Labels::Indexes { first, .. } = self.batch.labels {
            return self.scope.path.item((first + index) as u32);
        }
        let keyed = self.keyed_paths.as_ref();
        let keyed = keyed.and_then(|paths| paths.lock().get(index).cloned());
        keyed.unwrap_or_else(|| self.scope.path.clone())
    }

    /// The user's line for the step, or else for the field.
    pub(super) fn location(&self, step: StepKind) -> Option<SourceLocation> {
        self.batch.step_locations.get(step).or(self.scope.location)
    }

    pub(super) fn cancels(&self) -> bool {
        cancels(&self.batch, self.scope.on_give_up)
    }

    /// Frees what it keeps for the items that `is_live` denies.
    pub(super) fn shrink(&self, is_live: impl Fn(ItemId) -> bool) {
        _ = self.batch.releases.lock().shrink();
        if let Some(paths) = &self.keyed_paths {
            let mut paths = paths.lock();
            for item in self.items().filter(|&item| !is_live(item)) {
                paths.remove(item - self.first_item);
            }
            _ = paths.shrink();
        }
    }
}

/// The library's own waits, for loans or for another teardown, are never cancelled.
pub(super) fn cancels(batch: &Batch, on_give_up: OnGiveUp) -> bool {
    on_give_up == OnGiveUp::Cancel
        && match batch.kind {
            BatchKind::Clients => batch.is_async,
            BatchKind::Deferred { .. } => true,
            BatchKind::Unannotated | BatchKind::Joiner | BatchKind::AwaitsLoans(_) => false,
        }
}
