//! The calls into the caller's subscriber. Any of them may block or panic, so all but
//! [`Trace::capture`] are for workers.

use std::sync::Arc;
use std::time::Duration;

use tracing::dispatcher::{self, DefaultGuard};
use tracing::level_filters::LevelFilter;
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Span, field, info_span, warn};

use super::notices::{Audience, Notice};
use super::scoped::{Calls, Scoped};
use crate::foundation::escape::Escaped;
use crate::foundation::sync::{Condvar, Mutex, now};
use crate::foundation::time::{MILLISECOND, Nanos, Rounded, instant_at};
use crate::foundation::unwind::{catch, contain};
use crate::report::{EntryPath, Name};

const TARGET: &str = "teardown_core";
/// How long a call into the subscriber may take before steps go on without spans.
const SPAN_PATIENCE: Nanos = 250 * MILLISECOND;

pub(crate) struct Trace {
    name: Name,
    pub(crate) audience: Audience,
    subscriber: Option<Subscriber>,
}

struct Subscriber {
    dispatch: Dispatch,
    callers_span: Arc<Span>,
    calls: Arc<Calls>,
    root: Mutex<Root>,
    opened: Condvar,
}

/// The span that everything goes under. Opening it also shows that the subscriber is not stuck.
enum Root {
    Opening,
    Overdue,
    Open(Arc<Span>),
}

impl Trace {
    pub(crate) fn capture(name: Name, timeout: Nanos) -> Self {
        let level = LevelFilter::current();
        let dispatch = (level > LevelFilter::OFF)
            .then(|| dispatcher::get_default(Dispatch::clone))
            .filter(|dispatch| !dispatch.is::<NoSubscriber>());
        let audience = match (&dispatch, level) {
            (None, LevelFilter::OFF) => Audience::Unknown,
            // Some other thread has a subscriber, and an event sent to none from here could make
            // tracing remember that nobody wants it.
            (None, _) | (_, LevelFilter::ERROR) => Audience::Nobody,
            (_, LevelFilter::WARN) => Audience::Warnings,
            _ => Audience::WarningsAndSpans,
        };
        let subscriber = dispatch.map(|dispatch| {
            let callers_span = Arc::new(Span::current());
            let root = match audience {
                Audience::WarningsAndSpans => Root::Opening,
                _ => Root::Open(Arc::clone(&callers_span)),
            };
            Subscriber {
                dispatch,
                callers_span,
                calls: Arc::new(Calls::new(SPAN_PATIENCE.min(timeout / 10))),
                root: Mutex::new(root),
                opened: Condvar::new(),
            }
        });
        Self {
            name,
            audience,
            subscriber,
        }
    }

    /// Takes out all that belongs to the subscriber, to be dropped on a worker.
    pub(crate) fn take_subscriber(&mut self) -> Option<impl Send + 'static> {
        self.subscriber.take()
    }

    /// Makes the caller's subscriber this thread's.
    pub(crate) fn install(&self) -> Option<DefaultGuard> {
        Some(dispatcher::set_default(&self.subscriber.as_ref()?.dispatch))
    }

    /// The span for an entry's steps. Without a path, that of the teardown.
    #[inline]
    pub(crate) fn span(&self, path: impl FnOnce() -> Option<EntryPath>) -> Scoped {
        let Some((subscriber, root)) = self.subscriber.as_ref().and_then(|s| Some((s, s.root()?)))
        else {
            return Scoped::NONE;
        };
        let own = path().and_then(|path| {
            let open = || info_span!(target: TARGET, parent: &*root, "entry", %path);
            subscriber.calls.unless_stuck(open)
        });
        let own = own.filter(|span| !span.is_none());
        Scoped::new(own.map_or(root, Arc::new), &subscriber.calls)
    }

    pub(crate) fn tell(&self, notice: Notice) {
        match (&notice, &self.subscriber) {
            (Notice::OpenSpan, Some(subscriber)) => subscriber.open(&self.name),
            (Notice::CloseSpan, Some(subscriber)) => {
                subscriber.set_root(Arc::clone(&subscriber.callers_span));
            }
            (Notice::CloseEntry(_), _) => {}
            (_, None) if LevelFilter::current() > LevelFilter::OFF => {}
            (_, None) => contain(|| self.warn(&notice)),
            (_, Some(subscriber)) => {
                let warn = || subscriber.calls.make(|| self.warn(&notice));
                self.span(|| None).enter(warn);
            }
        }
        contain(|| drop(notice));
    }

    fn warn(&self, notice: &Notice) {
        let teardown = field::display(Escaped(&self.name));
        match notice {
            Notice::Failure { error, late } => {
                let Some(failure) = error.failure() else {
                    return;
                };
                let when = if *late { " (after its give-up)" } else { "" };
                warn!(
                    target: TARGET,
                    teardown,
                    path = %error.path(),
                    step = %failure.step,
                    status = %failure.cause.status,
                    waited = ?Duration::from_nanos(failure.waited),
                    thread = failure.thread,
                    "{error}{when}",
                );
            }
            Notice::LateEnd {
                path,
                step,
                took,
                thread,
            } => warn!(
                target: TARGET,
                teardown,
                %path,
                %step,
                waited = ?Duration::from_nanos(*took),
                thread,
                "{path}: {step} ended late, after its give-up; it took {}",
                Rounded(*took),
            ),
            Notice::Background => warn!(
                target: TARGET,
                teardown,
                "a `Guard` was dropped where waiting would stall a tokio runtime, so its teardown \
                 goes on in the background and the process's exit may cut it short; \
                 use `guard.start_teardown().await` to wait for it",
            ),
            Notice::OpenSpan | Notice::CloseEntry(_) | Notice::CloseSpan => {}
        }
    }
}

impl Subscriber {
    fn open(&self, name: &str) {
        let span = catch(|| {
            let (parent, name) = (&*self.callers_span, Escaped(name));
            let span = info_span!(target: TARGET, parent: parent, "teardown", %name);
            span.in_scope(|| ());
            span
        });
        let span = span.ok().filter(|span| !span.is_none());
        self.set_root(span.map_or_else(|| Arc::clone(&self.callers_span), Arc::new));
    }

    fn set_root(&self, span: Arc<Span>) {
        let previous = std::mem::replace(&mut *self.root.lock(), Root::Open(span));
        self.opened.notify_all();
        contain(|| drop(previous));
    }

    fn root(&self) -> Option<Arc<Span>> {
        let mut root = self.root.lock();
        let mut deadline = None;
        loop {
            match &*root {
                Root::Open(span) => return Some(Arc::clone(span)),
                Root::Overdue => return None,
                Root::Opening => {}
            }
            let deadline = *deadline.get_or_insert_with(|| instant_at(now(), self.calls.patience));
            if now() >= deadline {
                *root = Root::Overdue;
            } else {
                root = self.opened.wait_until(root, deadline);
            }
        }
    }
}
