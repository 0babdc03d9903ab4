//! The sink behind `Options::on_event`.

use std::time::Duration;

use super::event::{Sink, TeardownEvent};
use crate::engine::plan::options::Listener;
use crate::foundation::unwind::contain;
use crate::report::{Event, Name};
use crate::schedule::Importance;

pub(crate) struct ListenerSink {
    pub(crate) listener: Listener,
    pub(crate) name: Name,
    pub(crate) timeout: Duration,
}

impl Sink for ListenerSink {
    fn importance(&self, event: &TeardownEvent) -> Option<Importance> {
        use TeardownEvent::{EntryEnded, Finished, Started, StillWaiting};

        matches!(
            event,
            Started | EntryEnded(_) | StillWaiting(_) | Finished(_)
        )
        .then_some(Importance::Essential)
    }

    fn is_awaited(&self) -> bool {
        true
    }

    fn wants_entries(&self) -> bool {
        true
    }

    fn wants_progress(&self) -> bool {
        true
    }

    fn take(&self, event: TeardownEvent) {
        let event = match event {
            TeardownEvent::Started => Event::Started {
                name: self.name.to_string(),
                timeout: self.timeout,
            },
            TeardownEvent::EntryEnded(entry) => Event::EntryEnded(entry),
            TeardownEvent::StillWaiting(progress) => Event::StillWaiting(progress),
            TeardownEvent::Finished(report) => Event::Finished(report),
            _ => return,
        };
        // The event may hold a client's error, which must not be dropped during a panic.
        contain(|| self.listener.0(&event));
    }
}
