//! Lets another thread start a teardown for `run_async`, whose executor may be blocked.

use std::mem;

use crate::api::Teardown;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;
use crate::report::Report;

type Start = Box<dyn FnOnce() -> Teardown + Send>;

pub(super) struct Handover {
    slot: Mutex<Slot>,
    started: Notifier,
}

enum Slot {
    NotStarted(Start),
    Started(Teardown),
    /// It is being started, or `run_async` has the teardown.
    Empty,
}

impl Handover {
    pub(super) fn new(start: impl FnOnce() -> Teardown + Send + 'static) -> Self {
        #[cfg(feature = "tokio")]
        let start = {
            let runtime = tokio::runtime::Handle::try_current().ok();
            move || {
                let _entered = runtime.as_ref().map(tokio::runtime::Handle::enter);
                start()
            }
        };
        Self {
            slot: Mutex::new(Slot::NotStarted(Box::new(start))),
            started: Notifier::new(),
        }
    }

    /// Starts the teardown on this thread, unless another has come first.
    pub(super) fn start(&self) {
        if let Some(Slot::NotStarted(start)) =
            self.take_if(|slot| matches!(slot, Slot::NotStarted(_)))
        {
            let teardown = start();
            *self.slot.lock() = Slot::Started(teardown);
            self.started.notify();
        }
    }

    pub(super) async fn teardown(&self) -> Teardown {
        self.start();
        self.started.wait_async(|| self.take_started()).await
    }

    /// The report of a teardown that has ended without `run_async` having come for it.
    pub(super) fn unclaimed_report(&self) -> Option<Report> {
        // The teardown stays in its slot, since each of the last message's writers asks at once.
        let run = match &*self.slot.lock() {
            Slot::Started(teardown) => teardown.run.clone(),
            Slot::NotStarted(_) | Slot::Empty => return None,
        };
        run.is_finished().then(|| run.wait())
    }

    fn take_started(&self) -> Option<Teardown> {
        match self.take_if(|slot| matches!(slot, Slot::Started(_)))? {
            Slot::Started(teardown) => Some(teardown),
            Slot::NotStarted(_) | Slot::Empty => None,
        }
    }

    fn take_if(&self, wanted: impl FnOnce(&Slot) -> bool) -> Option<Slot> {
        let mut slot = self.slot.lock();
        wanted(&slot).then(|| mem::replace(&mut *slot, Slot::Empty))
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::api::{BoundedShutdown, BoundedTeardown};

    #[test]
    fn threads_that_ask_at_once_all_get_the_unclaimed_report() {
        let handover = Handover::new(|| {
            let teardown = BoundedShutdown::new("idle").start_teardown();
            teardown.run.wait_without_report();
            teardown
        });
        handover.start();
        let ask = || assert!((0..20_000).all(|_| handover.unclaimed_report().is_some()));
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(ask))));
    }
}
