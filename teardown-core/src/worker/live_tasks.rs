//! Which tasks of a set are alive, and whether it takes more.
//!
//! A task is admitted, and the set ends, under one lock. So a task is either refused, or waited for.

use std::collections::HashMap;
use std::mem;
use std::panic::Location;
use std::task::Waker;

use super::failures::Count;
use crate::foundation::notifier::Notifier;
use crate::foundation::number_map::NumberMap;
use crate::foundation::sync::Mutex;
use crate::foundation::sync::atomic::{AtomicBool, Ordering};

/// A description names this many kinds of task, and counts the rest.
const MOST_NAMED: usize = 5;
/// Room for this many tasks is kept however few are alive.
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
    tasks: NumberMap<u64, Record>,
    last_id: u64,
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
    ) -> Result<u64, String> {
        let mut state = self.state.lock();
        match state.phase {
            Phase::Open => {}
            Phase::Draining if !state.tasks.is_empty() => {}
            Phase::Draining | Phase::Aborted => return Err(name),
        }
        state.last_id += 1;
        let (id, waker) = (state.last_id, None);
        let record = Record {
            name,
            spawned_at,
            waker,
        };
        state.tasks.insert(id, record);
        Ok(id)
    }

    /// Lets [`abort`](Self::abort) wake the task. Check [`is_aborted`](Self::is_aborted) after this.
    pub(super) fn set_waker(&self, id: u64, waker: Waker) {
        if let Some(record) = self.state.lock().tasks.get_mut(&id) {
            record.waker = Some(waker);
        }
    }

    #[inline]
    pub(super) fn is_aborted(&self) -> bool {
        // Relaxed: a task that has to see it was woken by `abort`, or took the lock after it.
        self.is_aborted.load(Ordering::Relaxed)
    }

    pub(super) fn name_of(&self, id: u64) -> String {
        let state = self.state.lock();
        (state.tasks.get(&id)).map_or_else(String::new, |record| record.name.clone())
    }

    pub(super) fn leave(&self, id: u64, was_cut_short: bool) {
        let mut state = self.state.lock();
        let record = state.tasks.remove(&id);
        state.cut_short += usize::from(was_cut_short);
        let left = state.tasks.len();
        if left == 0 && state.tasks.capacity() > KEPT_CAPACITY {
            state.tasks.shrink_to(KEPT_CAPACITY);
        } else if left < state.tasks.capacity() / 64 {
            state.tasks.shrink_to(KEPT_CAPACITY.max(left * 2));
        }
        let has_ended = left == 0 && state.phase != Phase::Open;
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
        let records = state.tasks.values_mut();
        let wakers = Vec::from_iter(records.filter_map(|record| mem::take(&mut record.waker)));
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
        for record in self.tasks.values() {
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
