//! The clients' code, and the tracks that run it.

use std::sync::Arc;

use super::task::Task;
use crate::engine::placed::PlacedClients;
use crate::engine::plan::body::Body;
use crate::engine::plan::clients::Client;
use crate::foundation::slots::Slots;
use crate::foundation::time::Nanos;
use crate::report::WorkerName;
use crate::schedule::{ItemId, NodeId, Schedule, Track};

#[derive(Default)]
pub(crate) struct ClientTable {
    /// By node.
    placed: Slots<Arc<PlacedClients>>,
    /// By [`Track`] and then by item, the code that nobody has taken yet.
    code: [Slots<Body>; 2],
    /// By [`Track`] and then by item, the tracks that have been pending. They are kept here so that one
    /// whose waker is dropped stays alive like any stuck step, and whoever dropped the waker drops no client.
    tasks: [Slots<Arc<Task>>; 2],
    /// For release tracks, the worker and when the step began. A main track has those in its entry.
    release_tracks: Slots<(Option<&'static WorkerName>, Nanos)>,
    /// The tracks that are unstarted, running or asleep, given up or not.
    live_tracks: usize,
    has_async_steps: bool,
    has_watch: bool,
}

impl ClientTable {
    pub(crate) fn add_list(&mut self, node: NodeId, placed: Arc<PlacedClients>) {
        self.has_async_steps |= placed.description.is_async;
        self.has_watch |= placed.site.watch.is_some();
        self.placed.insert(node, placed);
    }

    pub(crate) fn add_client(&mut self, placed: &PlacedClients, item: ItemId, client: Client) {
        self.add_track(placed);
        self.code[Track::Main as usize].insert(item, client.main);
        if let Some(release) = client.release {
            self.set_release(item, release);
        }
    }

    pub(crate) fn set_release(&mut self, item: ItemId, release: Body) {
        self.code[Track::Release as usize].insert(item, release);
    }

    pub(crate) fn take_code(&mut self, item: ItemId, track: Track) -> Option<Body> {
        self.code[track as usize].remove(item)
    }

    /// Whoever ends the track must leave the watch, with no lock held.
    pub(crate) fn add_track(&mut self, placed: &PlacedClients) {
        self.live_tracks += 1;
        if let Some(watch) = &placed.site.watch {
            watch.add();
        }
    }

    pub(crate) fn end_track(&mut self, item: ItemId, track: Track) {
        self.live_tracks -= 1;
        self.tasks[track as usize].remove(item);
    }

    pub(crate) fn placed(&self, node: NodeId) -> Option<&Arc<PlacedClients>> {
        self.placed.get(node)
    }

    pub(crate) fn task(&self, item: ItemId, track: Track) -> Option<&Arc<Task>> {
        self.tasks[track as usize].get(item)
    }

    pub(crate) fn keep_task(&mut self, task: &Arc<Task>) {
        if self.task(task.item, task.track).is_none() {
            self.tasks[task.track as usize].insert(task.item, Arc::clone(task));
        }
    }

    pub(crate) fn release_track(
        &self,
        item: ItemId,
    ) -> Option<(Option<&'static WorkerName>, Nanos)> {
        self.release_tracks.get(item).copied()
    }

    pub(crate) fn set_release_track(
        &mut self,
        item: ItemId,
        worker: Option<&'static WorkerName>,
        since: Nanos,
    ) {
        self.release_tracks.insert(item, (worker, since));
    }

    pub(crate) fn has_live_tracks(&self) -> bool {
        self.live_tracks > 0
    }

    pub(crate) fn has_async_steps(&self) -> bool {
        self.has_async_steps
    }

    pub(crate) fn has_watch(&self) -> bool {
        self.has_watch
    }

    /// Keeps only what the live tracks need. Returns the rest, and the tasks that are left.
    pub(crate) fn retire(&mut self, schedule: &Schedule) -> (impl Send + use<>, Vec<Arc<Task>>) {
        let placed = std::mem::take(&mut self.placed);
        for node in 0..schedule.node_count() {
            if let Some(placed) = placed.get(node).filter(|it| Arc::strong_count(it) > 1) {
                placed.shrink(schedule.items(node), |item| schedule.has_live_track(item));
            }
        }
        self.release_tracks = Slots::default();
        self.code.iter_mut().for_each(|code| _ = code.shrink());
        let tasks = self.tasks.iter_mut().flat_map(|tasks| tasks.shrink());
        (placed, tasks.cloned().collect())
    }
}
