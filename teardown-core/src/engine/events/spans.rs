//! The caller's subscriber, and the spans around the steps.
//!
//! A span must be entered on the step's own thread, so these calls cannot be queued like events.
//! Each is timed instead, and steps go on without spans once they cost too much.

use std::sync::Arc;
use std::time::Instant;

use tracing::dispatcher::{self, DefaultGuard};
use tracing::level_filters::LevelFilter;
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Id, Span, info_span};

use crate::foundation::escape::Escaped;
use crate::foundation::sync::Mutex;
use crate::foundation::time::{Nanos, nanos_since};
use crate::foundation::unwind::{catch, contain};
use crate::report::EntryPath;
use crate::schedule::policy::SpanCost;

pub(super) const TARGET: &str = "teardown_core";

/// Any call into it may block or panic, so all methods but [`capture`](Self::capture) are for
/// workers, and so is its drop. A worker first [installs](Self::install) it, because a registry
/// closes a span's parent through whichever subscriber is the thread's.
pub(crate) struct Subscriber {
    dispatch: Dispatch,
    pub(super) opens_spans: bool,
    /// Whether there is a span to let go of at the end: the teardown's, or the caller's.
    pub(super) holds_a_span: bool,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    /// What everything goes under: the caller's span, then the teardown's, and at the end none.
    root: Option<Arc<Span>>,
    /// Until the teardown's span is open, nothing shows that the subscriber is not stuck.
    is_opening: bool,
    is_closed: bool,
    cost: SpanCost,
}

/// The span around one track. Close it with [`Subscriber::close`].
pub(crate) struct SafeSpan {
    span: OwnOrRoot,
    is_entered: bool,
    /// Whether it keeps the teardown's span, and so the caller's, open.
    has_parent: bool,
}

enum OwnOrRoot {
    Own(Span),
    Root(Arc<Span>),
}

impl SafeSpan {
    fn get(&self) -> &Span {
        match &self.span {
            OwnOrRoot::Own(span) => span,
            OwnOrRoot::Root(span) => span,
        }
    }

    fn enter(&mut self) {
        let enter = || {
            self.get()
                .with_subscriber(|(id, dispatch)| dispatch.enter(id))
        };
        self.is_entered = catch(enter).is_ok();
    }

    fn exit(&mut self) {
        if std::mem::take(&mut self.is_entered) {
            contain(|| {
                _ = self
                    .get()
                    .with_subscriber(|(id, dispatch)| dispatch.exit(id))
            });
        }
    }
}

impl Subscriber {
    /// This thread's subscriber, if it has one, for spans and events up to `most`.
    pub(crate) fn capture(
        started: Instant,
        timeout: Nanos,
        most: LevelFilter,
    ) -> Option<Arc<Self>> {
        let level = LevelFilter::current().min(most);
        let dispatch = (level > LevelFilter::OFF)
            .then(|| dispatcher::get_default(Dispatch::clone))
            .filter(|dispatch| !dispatch.is::<NoSubscriber>())?;
        let root = enabled(Span::current()).map(Arc::new);
        let opens_spans = level >= LevelFilter::INFO;
        Some(Arc::new(Self {
            dispatch,
            opens_spans,
            holds_a_span: opens_spans || root.is_some(),
            started,
            state: Mutex::new(State {
                root,
                is_opening: opens_spans,
                is_closed: false,
                cost: SpanCost::new(timeout),
            }),
        }))
    }

    /// Makes it this thread's subscriber.
    pub(crate) fn install(&self) -> DefaultGuard {
        dispatcher::set_default(&self.dispatch)
    }

    /// Opens and enters the span for an entry's steps. Without a path it enters the teardown's.
    /// `now`, here and below, is a fresh reading of the time since the teardown's start.
    pub(crate) fn open(
        &self,
        now: Nanos,
        path: impl FnOnce() -> Option<EntryPath>,
    ) -> Option<SafeSpan> {
        let mut opened = None;
        if self.holds_a_span {
            self.call_if_bearable(now, |root| {
                self.make_span(&mut opened, root, path);
                opened.iter_mut().for_each(SafeSpan::enter);
            });
        }
        opened
    }

    pub(crate) fn enter(&self, span: &mut SafeSpan) {
        self.call_if_bearable(self.elapsed(), |_| span.enter());
    }

    pub(crate) fn exit(&self, span: &mut SafeSpan) {
        if span.is_entered {
            self.call_without_root(self.elapsed(), || span.exit());
        }
    }

    pub(crate) fn close(&self, now: Nanos, span: &mut Option<SafeSpan>) {
        self.call_without_root(now, || {
            span.iter_mut().for_each(SafeSpan::exit);
            drop(span.take());
        });
    }

    /// Once the teardown has finished, swaps the span of a step that runs on for one with no
    /// parent, so that the caller's span can close. The span must not be entered.
    pub(crate) fn detach(&self, span: &mut Option<SafeSpan>, path: impl FnOnce() -> EntryPath) {
        if span.as_ref().is_some_and(|span| span.has_parent) && self.state.lock().is_closed {
            self.close(self.elapsed(), span);
            let open = |_| self.make_span(span, None, || Some(path()));
            self.call_if_bearable(self.elapsed(), open);
        }
    }

    pub(super) fn open_root(&self, name: &str) {
        self.call(true, |callers| {
            let (parent, name) = (callers.and_then(|span| span.id()), Escaped(name));
            let Some(span) = enabled(info_span!(target: TARGET, parent: parent, "teardown", %name))
            else {
                return;
            };
            // A subscriber that is stuck on entering spans is found out here, and not by a step.
            span.in_scope(|| ());
            let callers = self.state.lock().root.replace(Arc::new(span));
            drop(callers);
        });
        self.state.lock().is_opening = false;
    }

    pub(super) fn close_root(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        let root = state.root.take();
        drop(state);
        contain(|| drop(root));
    }

    /// Writes an event under the teardown's span. That costs no step any time, but a subscriber that
    /// is stuck on an event may well get stuck on a span too.
    pub(super) fn log(&self, write: impl FnOnce(Option<Id>)) {
        self.call(false, |root| {
            write(root.as_ref().and_then(|span| span.id()))
        });
    }

    fn make_span(
        &self,
        made: &mut Option<SafeSpan>,
        root: Option<Arc<Span>>,
        path: impl FnOnce() -> Option<EntryPath>,
    ) {
        let (parent, has_parent) = (root.as_ref().and_then(|span| span.id()), root.is_some());
        let safe = |span| SafeSpan {
            span,
            is_entered: false,
            has_parent,
        };
        if let Some(path) = self.opens_spans.then(path).flatten() {
            contain(|| {
                let own = info_span!(target: TARGET, parent: parent, "entry", %path);
                *made = enabled(own).map(OwnOrRoot::Own).map(safe);
            });
        }
        if made.is_none() {
            *made = root.map(OwnOrRoot::Root).map(safe);
        }
    }

    fn call_if_bearable(&self, began: Nanos, call: impl FnOnce(Option<Arc<Span>>)) {
        let mut state = self.state.lock();
        if state.is_opening || !state.cost.is_bearable(began) {
            return;
        }
        state.cost.begin_call(began);
        let root = state.root.clone();
        drop(state);
        self.finish_call(began, true, || call(root));
    }

    fn call(&self, costs_steps: bool, call: impl FnOnce(Option<Arc<Span>>)) {
        let began = self.elapsed();
        let mut state = self.state.lock();
        state.cost.begin_call(began);
        let root = state.root.clone();
        drop(state);
        self.finish_call(began, costs_steps, || call(root));
    }

    fn call_without_root(&self, began: Nanos, call: impl FnOnce()) {
        self.state.lock().cost.begin_call(began);
        self.finish_call(began, true, call);
    }

    fn finish_call(&self, began: Nanos, costs_steps: bool, call: impl FnOnce()) {
        contain(call);
        let cost = if costs_steps {
            self.elapsed().saturating_sub(began)
        } else {
            0
        };
        self.state.lock().cost.end_call(began, cost);
    }

    fn elapsed(&self) -> Nanos {
        nanos_since(self.started)
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        if let Some(root) = self.state.get_mut().root.take() {
            dispatcher::with_default(&self.dispatch, || contain(|| drop(root)));
        }
    }
}

/// With tracing's `log` feature, a span that was filtered out is disabled and yet not `is_none`.
fn enabled(span: Span) -> Option<Span> {
    (!span.is_disabled()).then_some(span)
}
