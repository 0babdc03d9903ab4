//! Subscribers that are slow, scoped or selective.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use teardown_core::{BoundedShutdown, BoundedTeardown, Status};
use teardown_tests::child::in_child;
use tracing::span::{Attributes, Id};
use tracing::subscriber::{set_global_default, with_default};
use tracing::{Level, Subscriber, info, info_span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry;
use tracing_subscriber::registry::LookupSpan;

use crate::capture::Capture;
use crate::support::*;

fn failing() -> BoundedShutdown {
    BoundedShutdown::new("failing").shutdown(|| Err::<(), _>("refused"))
}

struct Slow {
    to_open: Duration,
    to_close: Duration,
}

impl<S: Subscriber> Layer<S> for Slow {
    fn on_new_span(&self, _: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        std::thread::sleep(self.to_open);
    }

    fn on_close(&self, _: Id, _: Context<'_, S>) {
        std::thread::sleep(self.to_close);
    }
}

#[test]
fn slow_spans_cost_no_step_and_no_warning() {
    /// One call at a time, as for a subscriber that writes to a slow pipe.
    struct OneAtATime(Mutex<Slow>);

    impl<S: Subscriber> Layer<S> for OneAtATime {
        fn on_new_span(&self, span: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
            self.0.lock().unwrap().on_new_span(span, id, context);
        }

        fn on_close(&self, id: Id, context: Context<'_, S>) {
            self.0.lock().unwrap().on_close(id, context);
        }
    }

    in_child(|| {
        let (slow, quick) = (Duration::from_millis(10), Duration::ZERO);
        for (to_open, to_close) in [(slow, quick), (quick, slow)] {
            let capture = Capture::default();
            let layer = OneAtATime(Mutex::new(Slow { to_open, to_close }));
            let clients = Vec::from_iter((0..10_000).map(|_| healthy()).chain([failing()]));
            let options = within(10 * SHORT).release_grace(SHORT);
            let subscriber = registry().with(layer).with(capture.clone());
            let report = with_default(subscriber, || clients.start_teardown_with(options).close());

            let completed = report
                .entries()
                .filter(|entry| entry.status() == Status::Completed);
            assert_eq!(completed.count(), 10_000);
            assert_eq!(capture.messages(), ["[10000]: shutdown failed: refused"]);
        }
    });
}

/// The names of the spans that have closed.
#[derive(Clone, Default)]
pub struct Closed(Arc<Mutex<Vec<&'static str>>>);

impl Closed {
    pub fn names(&self) -> Vec<&'static str> {
        self.0.lock().unwrap().clone()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Closed {
    fn on_close(&self, id: Id, context: Context<'_, S>) {
        self.0
            .lock()
            .unwrap()
            .push(context.span(&id).unwrap().name());
    }
}

fn spans_close_in_order_with_the_callers() {
    for _ in 0..200 {
        let closed = Closed::default();
        with_default(registry().with(closed.clone()), || {
            let _outer = info_span!("outer").entered();
            let _caller = info_span!("caller").entered();
            let awaited =
                BoundedShutdown::new("").shutdown_async(futures_lite::future::yield_now());
            assert!(close([healthy(), awaited]).is_clean());
            assert_eq!(closed.names(), ["entry", "entry", "teardown"]);
        });
        assert_eq!(closed.names()[3..], ["caller", "outer"]);
    }
}

#[test]
fn spans_close_under_their_scoped_subscriber_before_close_returns() {
    #[expect(clippy::redundant_closure, reason = "its type names the test")]
    in_child(|| spans_close_in_order_with_the_callers());
}

#[test]
fn also_beside_a_global_subscriber() {
    in_child(|| {
        set_global_default(registry()).unwrap();
        spans_close_in_order_with_the_callers();
    });
}

/// These tests turn on tracing's `log` feature, with which a span that is filtered out is not none.
#[test]
fn steps_and_warnings_keep_the_callers_span_when_ours_are_filtered_out() {
    in_child(|| {
        let capture = Capture::default();
        let filter = Targets::new()
            .with_default(Level::INFO)
            .with_target("teardown_core", Level::WARN);
        let clients = [
            BoundedShutdown::new("").shutdown(|| info!("flushed")),
            failing(),
        ];
        with_default(registry().with(capture.clone()).with(filter), || {
            let filtered_out = tracing::debug_span!("probe");
            assert!(filtered_out.is_disabled() && !filtered_out.is_none());
            _ = info_span!("main").in_scope(|| close(clients));
        });
        let spans: Vec<_> = capture.lines().into_iter().map(|line| line.spans).collect();
        assert_eq!(spans, [["main{}"], ["main{}"]]);
    });
}
