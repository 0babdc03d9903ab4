//! What all teardowns in the process know of one shared value: who runs its steps, and how they ended.

use std::mem;
use std::sync::{Arc, Weak};
use std::time::Instant;

use super::control::Control;
use crate::foundation::notifier::Notifier;
use crate::foundation::number_map::NumberMap;
use crate::foundation::sync::Mutex;
use crate::pool::pool;
use crate::report::{Entry, EntryPath};
use crate::schedule::NodeId;

/// Its lock may be taken under a teardown's.
pub(crate) struct Record {
    phase: Mutex<Phase>,
    ended: Notifier,
}

/// It only moves down this list.
enum Phase {
    Unclaimed,
    /// A teardown that is about to start will run the steps.
    Claimed {
        is_interrupted: bool,
    },
    Running {
        teardown: Weak<dyn Control>,
        node: NodeId,
        /// The shared values whose clones inside this one have had their turn.
        waits_for: Vec<Weak<Record>>,
    },
    Ended(Arc<Outcome>),
}

/// The entries of a shared value, for teardowns that come to it later.
pub(crate) struct Outcome {
    pub(crate) parts: Vec<Part>,
    /// What the paths in `parts` begin with.
    pub(crate) base: EntryPath,
    /// When the clock for the entries' times started.
    pub(crate) started: Instant,
    /// Whether an entry here or in a [`Part::Clone`] holds a client's error.
    pub(crate) has_client_errors: bool,
}

pub(crate) enum Part {
    Entry(Entry),
    /// Another shared value, which ended before this one. So records never hold each other in a circle.
    Clone(EntryPath, Arc<Record>),
}

impl Record {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            phase: Mutex::new(Phase::Unclaimed),
            ended: Notifier::new(),
        })
    }

    /// Tells the value from all others while this record lives.
    pub(crate) fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// True for the first to ask, who must then run the steps.
    pub(crate) fn claim(&self) -> bool {
        let mut phase = self.phase.lock();
        let is_first = matches!(*phase, Phase::Unclaimed);
        if is_first {
            *phase = Phase::Claimed {
                is_interrupted: false,
            };
        }
        is_first
    }

    pub(crate) fn is_claimed(&self) -> bool {
        !matches!(*self.phase.lock(), Phase::Unclaimed)
    }

    /// Says where the claimed steps run. Returns whether they have been interrupted already.
    pub(super) fn run_at(&self, teardown: Weak<dyn Control>, node: NodeId) -> bool {
        let running = Phase::Running {
            teardown,
            node,
            waits_for: Vec::new(),
        };
        let earlier = mem::replace(&mut *self.phase.lock(), running);
        matches!(
            earlier,
            Phase::Claimed {
                is_interrupted: true
            }
        )
    }

    pub(super) fn note_wait_for(&self, inner: &Arc<Self>) {
        if let Phase::Running { waits_for, .. } = &mut *self.phase.lock() {
            waits_for.push(Arc::downgrade(inner));
        }
    }

    /// Whether this value waits, directly or not, for one that `is_ours` and that waits for this one in
    /// turn. That happens when two teardowns enter a ring at different values.
    pub(super) fn is_in_ring_with(self: &Arc<Self>, is_ours: impl Fn(&Self) -> bool) -> bool {
        let (mut seen, mut left) = (NumberMap::default(), vec![Arc::clone(self)]);
        while let Some(record) = left.pop() {
            let Phase::Running { waits_for, .. } = &*record.phase.lock() else {
                continue;
            };
            for inner in waits_for.iter().filter_map(Weak::upgrade) {
                if Arc::ptr_eq(&inner, self) && is_ours(&record) {
                    return true;
                }
                left.extend(seen.insert(inner.id(), ()).is_none().then_some(inner));
            }
        }
        false
    }

    /// Follow it with [`notify`](Self::notify), under no lock.
    pub(super) fn end(&self, outcome: Outcome) {
        *self.phase.lock() = Phase::Ended(Arc::new(outcome));
    }

    pub(super) fn notify(&self) {
        self.ended.notify();
    }

    pub(super) fn interrupt(&self) {
        let running = match &mut *self.phase.lock() {
            Phase::Claimed { is_interrupted } => return *is_interrupted = true,
            Phase::Running { teardown, node, .. } => (teardown.clone(), *node),
            Phase::Unclaimed | Phase::Ended(_) => return,
        };
        if let Some(teardown) = running.0.upgrade() {
            teardown.interrupt(running.1);
        }
    }

    pub(crate) fn outcome(&self) -> Option<Arc<Outcome>> {
        match &*self.phase.lock() {
            Phase::Ended(outcome) => Some(Arc::clone(outcome)),
            _ => None,
        }
    }

    /// Waits until every entry of the value has ended or been given up.
    pub(super) async fn await_outcome(&self) -> Arc<Outcome> {
        self.ended.wait_async(|| self.outcome()).await
    }

    /// The parts of its outcome, if nothing else holds this record or that outcome.
    fn into_parts(self: Arc<Self>) -> Option<Vec<Part>> {
        let Phase::Ended(outcome) = Arc::into_inner(self)?.phase.into_inner() else {
            return None;
        };
        Some(mem::take(&mut Arc::into_inner(outcome)?.parts))
    }
}

impl Drop for Outcome {
    fn drop(&mut self) {
        let mut left = mem::take(&mut self.parts);
        let has_client_code = self.has_client_errors && !left.is_empty();
        // In a loop, since values can hold each other in a chain that is deeper than the stack.
        let mut drop_parts = move || {
            while let Some(part) = left.pop() {
                if let Part::Clone(_, record) = part {
                    left.extend(record.into_parts().into_iter().flatten());
                }
            }
        };
        match has_client_code {
            true => pool().run_off_caller(drop_parts),
            false => drop_parts(),
        }
    }
}
