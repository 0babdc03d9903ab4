//! A subscriber that keeps what it is told.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use teardown_tests::latch::Latch;
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::support::thread_name;

#[derive(Debug, Clone)]
pub struct Line {
    pub fields: BTreeMap<&'static str, String>,
    /// From the outermost, each as `name{fields}`.
    pub spans: Vec<String>,
    pub logged_on: String,
    pub level: Level,
}

#[derive(Clone, Default)]
pub struct Capture {
    lines: Arc<Mutex<Vec<Line>>>,
    pub logged: Latch,
    /// Otherwise it keeps only the warnings, of the library's own events.
    keeps_all: bool,
}

impl Capture {
    pub fn of_all_levels() -> Self {
        Self {
            keeps_all: true,
            ..Self::default()
        }
    }

    /// Runs the body with this as the thread's subscriber.
    pub fn during<R>(&self, body: impl FnOnce() -> R) -> R {
        let subscriber = tracing_subscriber::registry().with(self.clone());
        tracing::subscriber::with_default(subscriber, body)
    }

    pub fn lines(&self) -> Vec<Line> {
        self.lines.lock().unwrap().clone()
    }

    pub fn messages(&self) -> Vec<String> {
        let message = |line: Line| line.fields["message"].clone();
        self.lines().into_iter().map(message).collect()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Capture {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut values = Vec::new();
        attributes.record(&mut |_: &Field, value: &dyn Debug| values.push(format!("{value:?}")));
        let label = format!("{}{{{}}}", attributes.metadata().name(), values.join(" "));
        context.span(id).unwrap().extensions_mut().insert(label);
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let metadata = event.metadata();
        if metadata.target() == "teardown_core"
            && *metadata.level() > Level::WARN
            && !self.keeps_all
        {
            return;
        }
        let mut fields = BTreeMap::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            fields.insert(field.name(), format!("{value:?}"));
        });
        let spans = (context.event_scope(event).into_iter())
            .flat_map(|scope| scope.from_root())
            .map(|span| span.extensions().get::<String>().unwrap().clone())
            .collect();
        let logged_on = thread_name();
        self.lines.lock().unwrap().push(Line {
            fields,
            spans,
            logged_on,
            level: *metadata.level(),
        });
        self.logged.raise();
    }
}
