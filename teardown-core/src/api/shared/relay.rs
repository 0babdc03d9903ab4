use std::sync::Arc;

use crate::engine::plan::watch::{Hold, Watcher};
use crate::foundation::sync::Mutex;
use crate::report::TeardownError;

/// Passes a shared teardown's failures and physical end on to those who watch its owners.
#[derive(Default)]
pub(super) struct Relay(Mutex<Subscribers>);

#[derive(Default)]
struct Subscribers {
    holds: Vec<Arc<Hold>>,
    ended: bool,
}

impl Relay {
    pub(super) fn subscribe(&self, hold: Option<Hold>) {
        let mut subscribers = self.0.lock();
        if !subscribers.ended {
            subscribers.holds.extend(hold.map(Arc::new));
        }
    }
}

impl Watcher for Relay {
    fn failed(&self, error: &TeardownError) {
        let holds = self.0.lock().holds.clone();
        holds.iter().for_each(|hold| hold.0.failed(error));
    }

    fn ended(&self) {
        let mut subscribers = self.0.lock();
        subscribers.ended = true;
        let holds = std::mem::take(&mut subscribers.holds);
        drop(subscribers);
        drop(holds);
    }
}
