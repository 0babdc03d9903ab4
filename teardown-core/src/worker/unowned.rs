//! Running work that no teardown has reached, kept so that the last `run` of an installed
//! `Lifecycle` can stop it.
//!
//! The work itself holds its [`Registration`], so nothing is kept for work that has ended. Only the
//! [`Losses`] stay, in constant space.

// Only the feature `lifecycle` takes the work, and only `http` has every kind of it.
#![cfg_attr(not(all(feature = "lifecycle", feature = "http")), allow(dead_code))]

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Instant;

use super::ending::outcome_of;
use crate::api::{BoundedShutdown, BoundedTeardown, Group};
use crate::engine::plan::Plan;
use crate::foundation::sync::{Mutex, now};
use crate::report::cause::Cause;
use crate::step::outcome::Outcome;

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

    /// Whether it holds jobs that it has accepted, or takes requests. It is called under that lock too.
    fn has_accepted_work(&self) -> bool {
        false
    }

    /// Asked, under the registry's lock too, when its `Registration` is dropped without having been
    /// withdrawn.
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
    work: BTreeMap<(Kind, u64), Registered>,
    last_number: u64,
    losses: Losses,
}

struct Registered {
    name: String,
    work: Box<dyn Work>,
    latest_failure: Option<Failure>,
    /// Set if it was still at work when a periodic task made its last run.
    missed_flush: Option<Failure>,
}

struct Failure {
    time: Instant,
    text: String,
}

/// What went wrong with work that ended before any teardown had reached it.
#[derive(Default)]
struct Losses {
    /// The name of the first work that was cut short, and how many others were.
    cancelled: Option<(String, usize)>,
    /// With the name of its work.
    latest_failure: Option<(String, Failure)>,
}

impl Losses {
    fn add(&mut self, name: &str, was_cut_short: bool, failure: Option<Failure>) {
        match &mut self.cancelled {
            _ if !was_cut_short => {}
            Some((_, others)) => *others += 1,
            none => *none = Some((name.to_owned(), 0)),
        }
        let latest = self.latest_failure.as_ref().map(|(_, it)| it.time);
        if let Some(failure) = failure.filter(|it| Some(it.time) >= latest) {
            self.latest_failure = Some((name.to_owned(), failure));
        }
    }

    /// The name and the text of an entry for each.
    fn entries_since(self, start: Instant) -> Vec<(String, String)> {
        let cancelled = self.cancelled.map(|(name, others)| {
            let subject = match others {
                0 => "it was".to_owned(),
                _ => format!("it and {others} more were"),
            };
            let why = format!(
                "{subject} cancelled before finishing, because the tokio runtime was dropped; keep \
                 such work in a field that is torn down before the runtime"
            );
            (name, why)
        });
        let failed = self.latest_failure.filter(|(_, it)| it.time >= start);
        let failed = failed.map(|(name, failure)| (name, failure.text));
        cancelled.into_iter().chain(failed).collect()
    }
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    work: BTreeMap::new(),
    last_number: 0,
    losses: Losses {
        cancelled: None,
        latest_failure: None,
    },
});

/// Keeps work in the registry until it is dropped or withdrawn.
#[must_use = "dropping it takes the work out of the registry"]
pub(crate) struct Registration((Kind, u64));

pub(crate) fn register(kind: Kind, name: String, work: impl Work) -> Registration {
    let mut registry = REGISTRY.lock();
    registry.last_number += 1;
    let key = (kind, registry.last_number);
    let registered = Registered {
        name,
        work: Box::new(work),
        latest_failure: None,
        missed_flush: None,
    };
    registry.work.insert(key, registered);
    Registration(key)
}

/// The last run of a `Task::every` begins. Work that no teardown reaches cannot be ordered before it,
/// so what that work has yet to write may never be flushed.
pub(super) fn note_last_run(periodic: &str) {
    let mut registry = REGISTRY.lock();
    let busy = (registry.work.values_mut()).filter(|it| it.work.has_accepted_work());
    for registered in busy {
        let text = format!(
            "it was still at work after the last run of `{periodic}`, which may have missed what it \
             wrote; keep it in a field, and order `{periodic}` against that"
        );
        registered.missed_flush = Some(Failure { time: now(), text });
    }
}

impl Registration {
    /// If no teardown reaches the work, a failure during the shutdown is reported from this.
    pub(super) fn note_failure(&self, text: String) {
        if let Some(registered) = REGISTRY.lock().work.get_mut(&self.0) {
            registered.latest_failure = Some(Failure { time: now(), text });
        }
    }

    /// Takes the work out of the registry, and keeps what went wrong with it.
    fn end(&self, was_cut_short: fn(&dyn Work) -> bool) {
        let mut registry = REGISTRY.lock();
        if let Some(mut ended) = registry.work.remove(&self.0) {
            let failure = ended.latest_failure.take();
            (registry.losses).add(&ended.name, was_cut_short(&*ended.work), failure);
            (registry.losses).add(&ended.name, false, ended.missed_flush.take());
            // The work is dropped after the lock is released.
            drop(registry);
        }
    }

    /// For when a teardown has reached the work.
    pub(crate) fn withdraw(&self) {
        // Bound to a name, so that the work is dropped after the lock is released.
        let _work = REGISTRY.lock().work.remove(&self.0);
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.end(|work| work.was_cut_short());
    }
}

/// Takes all registered work as one plan, for a shutdown that was requested at `start`. `None` if
/// there is nothing to stop or to report.
pub(crate) fn take(start: Instant) -> Option<Plan> {
    let (mut taken, losses) = {
        let mut registry = REGISTRY.lock();
        let mut losses = mem::take(&mut registry.losses).entries_since(start);
        for registered in registry.work.values_mut() {
            let missed = registered.missed_flush.take().filter(|it| it.time >= start);
            losses.extend(missed.map(|it| (registered.name.clone(), it.text)));
        }
        let has_failed = |it: &Registered| {
            it.latest_failure
                .as_ref()
                .is_some_and(|it| it.time >= start)
        };
        let is_quiet = |it: &Registered| it.work.is_idle() && !has_failed(it);
        if losses.is_empty() && registry.work.values().all(is_quiet) {
            return None;
        }
        (mem::take(&mut registry.work), losses)
    };
    let (mut all, mut earlier_kind) = (Group::new().name("unowned work"), None);
    for kind in [Kind::Server, Kind::Single, Kind::Pool, Kind::Periodic] {
        let later_kinds = taken.split_off(&(kind, u64::MAX));
        let (mut group, mut newer) = (Group::new(), None);
        for Registered { name, work, .. } in
            mem::replace(&mut taken, later_kinds).into_values().rev()
        {
            let after = newer.filter(|_| kind == Kind::Pool);
            newer = Some(group.add_after(name, work.plan(), after));
        }
        if newer.is_some() {
            earlier_kind = Some(all.add_after(kind.label(), group, earlier_kind));
        }
    }
    for (name, why) in losses {
        all.add(
            name,
            BoundedShutdown::named("").shutdown(|| Err::<(), _>(why)),
        );
    }
    Some(all.into_plan())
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

    /// The work has run to its end, with that failure if any. Gives what a teardown reads.
    pub(super) fn finish(self, failure: Option<Cause>) -> Outcome {
        let mut state = self.0.lock();
        state.has_finished = true;
        let registration = state.registration.take();
        drop(state);
        if let Some(registration) = registration {
            if let Some(cause) = &failure {
                registration.note_failure(cause.detail.clone());
            }
            registration.end(|_| false);
        }
        outcome_of(failure)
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
