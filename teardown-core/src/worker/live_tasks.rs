//! Which tasks of a set are alive, and whether it takes more.
//!
//! A task is admitted, and the set ends, under one lock. So a task is either refused, or waited for.

use std::collections::HashMap;
use std::panic::Location;
use std::task::Waker;

use slab::Slab;

use super::failures::Count;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;
use crate::foundation::sync::atomic::{AtomicBool, Ordering};

/// A description names this many kinds of task, and counts the rest.
const MOST_NAMED: usize = 5;
/// Room for this many tasks is kept when none is alive.
const KEPT_CAPACITY: usize = 64;

pub(crate) struct LiveTasks {
    state: Mutex<State>,
    /// Set under the lock, and read by each poll without it.
    is_aborted: AtomicBool,
    /// Notified when the last task of a set that is not `Open` leaves.
    emptied: Notifier,
}

#[derive(Default)]
struct State {
    phase: Phase,
    tasks: Slab<Record>,
    /// How many tasks were dropped before they had finished.
    cut_short: usize,
}

/// It only moves down this list.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Open,
    /// Admits tasks for as long as one is alive.
    Draining,
    Aborted,
}

struct Record {
    name: String,
    spawned_at: &'static Location<'static>,
    /// Set when the task is first pending. A tokio task's waker never changes.
    waker: Option<Waker>,
}

impl LiveTasks {
    pub(super) fn new() -> Self {
        Self {
            state: Mutex::default(),
            is_aborted: AtomicBool::new(false),
            emptied: Notifier::new(),
        }
    }

    /// Gives the new task's id, or its name back if the set has ended.
    pub(super) fn admit(
        &self,
        name: String,
        spawned_at: &'static Location<'static>,
    ) -> Result<usize, String> {
        let mut state = self.state.lock();
        match state.phase {
            Phase::Open => {}
            Phase::Draining if !state.tasks.is_empty() => {}
            Phase::Draining | Phase::Aborted => return Err(name),
        }
        Ok(state.tasks.insert(Record {
            name,
            spawned_at,
            waker: None,
        }))
    }

    /// Lets [`abort`](Self::abort) wake the task. Check [`is_aborted`](Self::is_aborted) after this.
    pub(super) fn set_waker(&self, id: usize, waker: Waker) {
        if let Some(record) = self.state.lock().tasks.get_mut(id) {
            record.waker = Some(waker);
        }
    }

    #[inline]
    pub(super) fn is_aborted(&self) -> bool {
        // Relaxed: a task that has to see it was woken by `abort`, or took the lock after it.
        self.is_aborted.load(Ordering::Relaxed)
    }

    pub(super) fn name_of(&self, id: usize) -> String {
        let state = self.state.lock();
        (state.tasks.get(id)).map_or_else(String::new, |record| record.name.clone())
    }

    pub(super) fn leave(&self, id: usize, was_cut_short: bool) {
        let mut state = self.state.lock();
        let record = state.tasks.try_remove(id);
        state.cut_short += usize::from(was_cut_short);
        let is_empty = state.tasks.is_empty();
        if is_empty && state.tasks.capacity() > KEPT_CAPACITY {
            state.tasks = Slab::new();
        }
        let has_ended = is_empty && state.phase != Phase::Open;
        drop(state);
        drop(record);
        if has_ended {
            self.emptied.notify();
        }
    }

    /// From now on, the set ends as soon as it is empty.
    pub(crate) fn drain(&self) {
        let mut state = self.state.lock();
        if state.phase == Phase::Open {
            state.phase = Phase::Draining;
        }
    }

    /// Ends the set, and has each task drop its work. Describes those that were alive.
    pub(crate) fn abort(&self) -> Option<String> {
        let mut state = self.state.lock();
        state.phase = Phase::Aborted;
        self.is_aborted.store(true, Ordering::Relaxed);
        let description = state.describe();
        let records = state.tasks.iter_mut();
        let wakers = Vec::from_iter(records.filter_map(|(_, record)| record.waker.take()));
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
        description
    }

    /// Resolves when no task is alive. Call it after `drain` or `abort`.
    pub(crate) async fn emptied(&self) {
        (self.emptied.wait_async(|| (self.len() == 0).then_some(()))).await;
    }

    pub(super) fn len(&self) -> usize {
        self.state.lock().tasks.len()
    }

    pub(crate) fn cut_short(&self) -> usize {
        self.state.lock().cut_short
    }

    /// Such as ``3 tasks: 2 × `email` (src/api.rs:12), `audit` (src/api.rs:40)``.
    pub(super) fn describe(&self) -> Option<String> {
        self.state.lock().describe()
    }
}

impl State {
    fn describe(&self) -> Option<String> {
        let mut counts = HashMap::<_, usize>::new();
        for (_, record) in &self.tasks {
            let key = (record.name.as_str(), record.spawned_at);
            *counts.entry(key).or_default() += 1;
        }
        let mut kinds = Vec::from_iter(counts);
        kinds.sort_unstable_by_key(|&(kind, count)| (usize::MAX - count, kind));
        let unnamed = kinds.split_off(MOST_NAMED.min(kinds.len()));
        let mut parts = Vec::from_iter(kinds.into_iter().map(|((name, at), count)| {
            let (file, line) = (at.file(), at.line());
            match count {
                1 => format!("`{name}` ({file}:{line})"),
                _ => format!("{count} × `{name}` ({file}:{line})"),
            }
        }));
        if !unnamed.is_empty() {
            let count: usize = unnamed.iter().map(|(_, count)| count).sum();
            parts.push(format!("and {count} more"));
        }
        let all = Count(self.tasks.len(), "task");
        (!parts.is_empty()).then(|| format!("{all}: {}", parts.join(", ")))
    }
}
