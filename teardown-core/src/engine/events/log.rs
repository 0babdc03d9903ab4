//! The sink that writes to `tracing`.

use std::sync::Arc;
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing::{Id, debug, field, info, warn};

use super::event::{LateEnd, Sink, TeardownEvent};
use super::spans::{Subscriber, TARGET};
use crate::foundation::escape::Escaped;
use crate::foundation::time::{Nanos, Rounded, nanos};
use crate::report::{Name, TeardownError};
use crate::schedule::Importance;

pub(crate) struct LogSink {
    name: Name,
    timeout: Nanos,
    /// The most that anybody may want.
    level: LevelFilter,
    subscriber: Option<Arc<Subscriber>>,
}

impl LogSink {
    /// A sink for the subscriber, which is this thread's, of events up to `most`.
    pub(crate) fn new(
        name: Name,
        timeout: Nanos,
        subscriber: Option<Arc<Subscriber>>,
        most: LevelFilter,
    ) -> Self {
        let level = match (&subscriber, LevelFilter::current()) {
            (Some(_), level) => level,
            // There is no subscriber anywhere, but tracing may pass events on to the `log` crate.
            (None, LevelFilter::OFF) => LevelFilter::INFO,
            // Some other thread has a subscriber, and an event sent to none from here could make
            // tracing remember that nobody wants it.
            (None, _) => LevelFilter::OFF,
        };
        Self {
            name,
            timeout,
            level: level.min(most),
            subscriber,
        }
    }

    fn write(&self, event: &TeardownEvent, parent: Option<Id>) {
        let teardown = field::display(Escaped(&self.name));
        match event {
            TeardownEvent::Opening => {}
            TeardownEvent::Started => {
                let timeout = Duration::from_nanos(self.timeout);
                debug!(target: TARGET, parent: parent, teardown, ?timeout, "teardown started");
            }
            TeardownEvent::Failed {
                error,
                is_late,
                is_left_running,
            } => {
                let note = match (is_late, is_left_running) {
                    (true, _) => " (after its give-up)",
                    (false, true) => " (it runs on, because of `on_give_up = leave`)",
                    (false, false) => "",
                };
                self.write_failure(error, note, parent);
            }
            TeardownEvent::EndedLate(end) => self.write_late_end(end, parent),
            TeardownEvent::GuardDidNotWait => warn!(
                target: TARGET,
                parent: parent,
                teardown,
                "a `Guard` was dropped where waiting would stall a tokio runtime, so its teardown \
                 goes on in the background, and the process's exit may cut it short unless a \
                 `Lifecycle` ends the process; use `guard.start_teardown().await` to wait for it",
            ),
            TeardownEvent::EntryEnded(entry) => {
                let (path, status, elapsed) = (entry.path(), entry.status(), entry.elapsed());
                debug!(
                    target: TARGET,
                    parent: parent,
                    teardown,
                    %path,
                    %status,
                    ?elapsed,
                    "{path}: {status} after {}",
                    Rounded(nanos(elapsed)),
                );
            }
            TeardownEvent::StillWaiting(progress) => {
                info!(target: TARGET, parent: parent, teardown, "{progress}");
            }
            TeardownEvent::Finished(report) => {
                let (clean, elapsed) = (report.is_clean(), report.elapsed());
                debug!(target: TARGET, parent: parent, teardown, clean, ?elapsed, "teardown finished");
            }
        }
    }

    fn write_failure(&self, error: &TeardownError, note: &str, parent: Option<Id>) {
        let Some(failure) = error.failure() else {
            return;
        };
        warn!(
            target: TARGET,
            parent: parent,
            teardown = %Escaped(&self.name),
            path = %error.path(),
            step = %failure.step,
            status = %failure.cause.status,
            waited = ?Duration::from_nanos(failure.waited),
            thread = failure.thread,
            location = failure.location.map(|location| field::display(Escaped(location))),
            "{error}{note}",
        );
    }

    fn write_late_end(&self, end: &LateEnd, parent: Option<Id>) {
        let LateEnd {
            path,
            step,
            took,
            thread,
            was_aborted,
        } = end;
        let what = match was_aborted {
            true => "the task was aborted after its give-up".to_owned(),
            false => format!("{step} ended late, after its give-up"),
        };
        warn!(
            target: TARGET,
            parent: parent,
            teardown = %Escaped(&self.name),
            %path,
            %step,
            waited = ?Duration::from_nanos(*took),
            thread,
            "{path}: {what}; it took {}",
            Rounded(*took),
        );
    }
}

impl Sink for LogSink {
    fn importance(&self, event: &TeardownEvent) -> Option<Importance> {
        let subscriber = self.subscriber.as_ref();
        let (is_wanted, importance) = match event {
            TeardownEvent::Opening => (
                subscriber.is_some_and(|it| it.opens_spans),
                Importance::Opening,
            ),
            TeardownEvent::Failed { .. }
            | TeardownEvent::EndedLate(_)
            | TeardownEvent::GuardDidNotWait => {
                (self.level >= LevelFilter::WARN, Importance::Essential)
            }
            TeardownEvent::StillWaiting(_) => (self.wants_progress(), Importance::Routine),
            TeardownEvent::Started | TeardownEvent::EntryEnded(_) => {
                (self.wants_entries(), Importance::Routine)
            }
            TeardownEvent::Finished(_) => (
                subscriber.is_some_and(|it| it.holds_a_span),
                Importance::Routine,
            ),
        };
        is_wanted.then_some(importance)
    }

    fn is_awaited(&self) -> bool {
        self.subscriber.is_some()
    }

    fn wants_entries(&self) -> bool {
        self.level >= LevelFilter::DEBUG
    }

    fn wants_progress(&self) -> bool {
        self.level >= LevelFilter::INFO
    }

    fn take(&self, event: TeardownEvent) {
        let Some(subscriber) = &self.subscriber else {
            // One may have been installed on another thread since the start.
            if LevelFilter::current() == LevelFilter::OFF {
                self.write(&event, None);
            }
            return;
        };
        match event {
            TeardownEvent::Opening => subscriber.open_root(&self.name),
            TeardownEvent::Finished(_) => {
                if self.wants_entries() {
                    subscriber.log(|parent| self.write(&event, parent));
                }
                subscriber.close_root();
            }
            _ => subscriber.log(|parent| self.write(&event, parent)),
        }
    }
}
