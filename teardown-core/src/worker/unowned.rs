//! Running work that no teardown has reached, kept so that the last `run` of an installed
//! `Lifecycle` can stop it.
//!
//! The work itself holds its [`Registration`], so nothing is kept for work that has ended. Work
//! that was cancelled with its runtime leaves only a count, and the name of the first.

// Only the feature `lifecycle` takes the work, and only `http` has every kind of it.
#![cfg_attr(not(all(feature = "lifecycle", feature = "http")), allow(dead_code))]

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use crate::api::{BoundedShutdown, BoundedTeardown, Group};
use crate::engine::plan::Plan;
use crate::foundation::sync::Mutex;

/// The kinds of work in the order in which they are stopped: what makes jobs before what takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Server,
    /// A `Task` or a `Worker`.
    Single,
    /// `Tasks` or a `Queue`. These stop one at a time, the newest first, since each may hold a clone
    /// of an older one.
    Pool,
    /// `Task::every`, whose last run flushes what the others left.
    Periodic,
}

impl Kind {
    /// The first segment of the paths in the report.
    fn label(self) -> &'static str {
        match self {
            Self::Server => "servers",
            Self::Single => "tasks",
            Self::Pool => "pools",
            Self::Periodic => "periodic",
        }
    }
}

/// Work as the registry holds it. It must not own its [`Registration`], which would then never drop.
pub(crate) trait Work: Send + 'static {
    /// Whether a teardown would find nothing to wait for or to report. It is called under the
    /// registry's lock.
    fn is_idle(&self) -> bool {
        false
    }

    /// Asked when its `Registration` is dropped without having been withdrawn.
    fn was_cut_short(&self) -> bool {
        false
    }

    fn plan(self: Box<Self>) -> Plan;
}

impl<F: FnOnce() -> Plan + Send + 'static> Work for F {
    fn plan(self: Box<Self>) -> Plan {
        self()
    }
}

struct Registry {
    /// By kind, and then in order of registration.
    work: BTreeMap<(Kind, u64), (String, Box<dyn Work>)>,
    last_number: u64,
    /// The name of the first work that was cut short, and how many others were.
    cancelled: Option<(String, usize)>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    work: BTreeMap::new(),
    last_number: 0,
    cancelled: None,
});

/// Keeps work in the registry until it is dropped or withdrawn.
#[must_use = "dropping it takes the work out of the registry"]
pub(crate) struct Registration((Kind, u64));

pub(crate) fn register(kind: Kind, name: String, work: impl Work) -> Registration {
    let mut registry = REGISTRY.lock();
    registry.last_number += 1;
    let key = (kind, registry.last_number);
    registry.work.insert(key, (name, Box::new(work)));
    Registration(key)
}

impl Registration {
    /// For when a teardown has reached the work.
    pub(crate) fn withdraw(&self) {
        // Bound to a name, so that the work is dropped after the lock is released.
        let _work = REGISTRY.lock().work.remove(&self.0);
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let removed = REGISTRY.lock().work.remove(&self.0);
        if let Some((name, _)) = removed.filter(|(_, work)| work.was_cut_short()) {
            match &mut REGISTRY.lock().cancelled {
                Some((_, others)) => *others += 1,
                none => *none = Some((name, 0)),
            }
        }
    }
}

/// Takes all registered work as one plan. `None` if there is nothing to stop or to report.
pub(crate) fn take() -> Option<Plan> {
    let (mut taken, cancelled) = {
        let mut registry = REGISTRY.lock();
        let is_idle = registry.work.values().all(|(_, work)| work.is_idle());
        if is_idle && registry.cancelled.is_none() {
            return None;
        }
        (mem::take(&mut registry.work), registry.cancelled.take())
    };
    let (mut all, mut earlier_kind) = (Group::new().name("unowned work"), None);
    for kind in [Kind::Server, Kind::Single, Kind::Pool, Kind::Periodic] {
        let later_kinds = taken.split_off(&(kind, u64::MAX));
        let (mut group, mut newer) = (Group::new(), None);
        for (name, work) in mem::replace(&mut taken, later_kinds).into_values().rev() {
            let after = newer.filter(|_| kind == Kind::Pool);
            newer = Some(group.add_after(name, work.plan(), after));
        }
        if newer.is_some() {
            earlier_kind = Some(all.add_after(kind.label(), group, earlier_kind));
        }
    }
    if let Some((name, others)) = cancelled {
        all.add(name, report_cancelled(others));
    }
    Some(all.into_plan())
}

fn report_cancelled(others: usize) -> BoundedShutdown {
    let subject = match others {
        0 => "it was".to_owned(),
        _ => format!("it and {others} more were"),
    };
    let why = format!(
        "{subject} cancelled before finishing, because the tokio runtime was dropped; keep such \
         work in a field that is torn down before the runtime"
    );
    BoundedShutdown::named("").shutdown(move || Err::<(), _>(why))
}

/// Held by the thread of a `Worker` or the future of a `Task`. If their handle is dropped first, its
/// registration is kept here, and so ends with the work.
#[derive(Default)]
pub(super) struct Running(Arc<Mutex<RunningState>>);

#[derive(Default)]
struct RunningState {
    registration: Option<Registration>,
    has_finished: bool,
}

/// The handle's side of [`Running`].
#[derive(Clone, Default)]
pub(super) struct WhileRunning(Weak<Mutex<RunningState>>);

impl Running {
    pub(super) fn watch(&self) -> WhileRunning {
        WhileRunning(Arc::downgrade(&self.0))
    }

    /// The work has run to its end.
    pub(super) fn finish(self) {
        let mut state = self.0.lock();
        state.has_finished = true;
        let registration = state.registration.take();
        drop(state);
        registration.inspect(Registration::withdraw);
    }
}

impl WhileRunning {
    /// Calls `register` unless the work has ended, and keeps its registration until it does.
    pub(super) fn keep(&self, register: impl FnOnce() -> Registration) {
        if let Some(running) = self.0.upgrade() {
            let mut state = running.lock();
            // One that it replaces was taken into a plan, and so has nothing left to remove.
            if !state.has_finished {
                state.registration = Some(register());
            }
        }
    }
}

/// It guards no other data, so it is Relaxed.
static OWN_TASKS: AtomicUsize = AtomicUsize::new(0);

/// Counts the tokio task whose future holds it as one of the library's.
pub(crate) struct OwnTask(());

impl OwnTask {
    pub(crate) fn new() -> Self {
        OWN_TASKS.fetch_add(1, Ordering::Relaxed);
        Self(())
    }

    /// How many there are, on all runtimes.
    pub(crate) fn count() -> usize {
        OWN_TASKS.load(Ordering::Relaxed)
    }
}

impl Drop for OwnTask {
    fn drop(&mut self) {
        OWN_TASKS.fetch_sub(1, Ordering::Relaxed);
    }
}
