//! The settings that clients take over from the plans around them.
//!
//! They are worked out only when first needed, because a shared value takes them from its last clone.

use crate::engine::placed::ScopeId;
use crate::engine::tokio::Runtime;
use crate::report::{Counter, Entry};

/// `None` leaves a setting to the outer scope.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) counter: Option<Counter>,
    pub(crate) runtime: Option<Runtime>,
    pub(crate) is_best_effort: Option<bool>,
}

struct Scope {
    settings: Settings,
    /// `None` once its settings have been taken over into `settings`.
    outer: Option<ScopeId>,
    /// The clients in it whose entries are not final.
    unsettled: usize,
}

#[derive(Default)]
pub(crate) struct Scopes {
    scopes: Vec<Scope>,
    /// Set once the counters have been raised for all clients that had not settled.
    has_counted_unsettled: bool,
}

impl Settings {
    pub(crate) fn is_empty(&self) -> bool {
        self.counter.is_none() && self.runtime.is_none() && self.is_best_effort.is_none()
    }

    pub(crate) fn or(self, outer: &Self) -> Self {
        Self {
            counter: self.counter.or_else(|| outer.counter.clone()),
            runtime: self.runtime.or_else(|| outer.runtime.clone()),
            is_best_effort: self.is_best_effort.or(outer.is_best_effort),
        }
    }
}

impl Scopes {
    pub(crate) fn add(&mut self, outer: Option<ScopeId>, settings: Settings) -> ScopeId {
        self.scopes.push(Scope {
            settings,
            outer,
            unsettled: 0,
        });
        self.scopes.len() as ScopeId - 1
    }

    /// A clone in the scope `clone` has its turn. A value is best-effort only if all its clones are.
    pub(crate) fn clone_has_turn(&mut self, value: ScopeId, clone: ScopeId, is_last: bool) {
        let is_required = self.settings(clone).is_best_effort != Some(true);
        let value = &mut self.scopes[value as usize];
        if is_required {
            value.settings.is_best_effort = Some(false);
        }
        if is_last && value.outer.is_some() {
            value.outer = Some(clone);
        }
    }

    pub(crate) fn settings(&mut self, id: ScopeId) -> &Settings {
        let mut inner_scopes = Vec::new();
        let mut current = id as usize;
        while let Some(outer) = self.scopes[current].outer.take() {
            inner_scopes.push(current);
            current = outer as usize;
        }
        while let Some(inner) = inner_scopes.pop() {
            let own = std::mem::take(&mut self.scopes[inner].settings);
            self.scopes[inner].settings = own.or(&self.scopes[current].settings);
            current = inner;
        }
        &self.scopes[current].settings
    }

    pub(crate) fn add_clients(&mut self, id: ScopeId, count: usize) {
        self.scopes[id as usize].unsettled += count;
    }

    /// One of those given to [`add_clients`](Self::add_clients) has settled. Returns whether it has
    /// been counted already.
    pub(crate) fn settle_client(&mut self, id: ScopeId) -> bool {
        self.scopes[id as usize].unsettled -= 1;
        self.has_counted_unsettled
    }

    /// Raises the scope's counter for a final entry, if it ran out of time and has raised none.
    pub(crate) fn count(&mut self, id: ScopeId, entry: &mut Entry, is_counted_already: bool) {
        if let Some(counter) = entry
            .error()
            .and_then(|_| self.settings(id).counter.as_ref())
        {
            counter.raise(usize::from(entry.take_count() && !is_counted_already));
        }
    }

    /// Raises the counters for the clients that were given up with their nodes and have not heard of it.
    pub(crate) fn count_unsettled(&mut self) {
        self.has_counted_unsettled = true;
        for id in 0..self.scopes.len() {
            let unsettled = self.scopes[id].unsettled;
            if unsettled > 0 {
                (self.settings(id as ScopeId).counter.iter()).for_each(|it| it.raise(unsettled));
            }
        }
    }
}
