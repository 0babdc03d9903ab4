//! The wrappers around a processor and its exporter, for spans and for log records.

use std::sync::Arc;
use std::time::Duration;

use super::super::api::{Context, InstrumentationScope};
use super::super::sdk::Resource;
use super::super::sdk::error::OTelSdkResult;
use super::super::sdk::logs::{LogBatch, LogExporter, LogProcessor, SdkLogRecord};
use super::super::sdk::trace::{Span, SpanData, SpanExporter, SpanProcessor};
use super::super::{SpanExporterRef, since_0_32};
use super::tally::Tally;

/// Your exporter, with a count of what it delivers. `with_processor` gives you one to build a
/// processor around.
#[derive(Debug)]
pub struct CountingExporter<E> {
    pub(super) inner: E,
    pub(super) tally: Arc<Tally>,
}

#[derive(Debug)]
pub(super) struct CountingProcessor<P> {
    pub(super) inner: P,
    pub(super) tally: Arc<Tally>,
}

impl<E: SpanExporter> SpanExporter for CountingExporter<E> {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let count = batch.iter().filter(|span| is_counted(span)).count();
        let result = self.inner.export(batch).await;
        self.tally.record(count, &result);
        result
    }

    fn shutdown_with_timeout(self: SpanExporterRef<'_, Self>, time: Duration) -> OTelSdkResult {
        self.inner.shutdown_with_timeout(time)
    }

    fn shutdown(self: SpanExporterRef<'_, Self>) -> OTelSdkResult {
        self.inner.shutdown()
    }

    fn force_flush(self: SpanExporterRef<'_, Self>) -> OTelSdkResult {
        self.inner.force_flush()
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}

impl<P: SpanProcessor> SpanProcessor for CountingProcessor<P> {
    fn on_start(&self, span: &mut Span, context: &Context) {
        self.inner.on_start(span, context);
    }

    fn on_end(&self, span: SpanData) {
        match is_counted(&span) {
            true => self.tally.accept(|| self.inner.on_end(span)),
            false => self.inner.on_end(span),
        }
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.inner.force_flush()
    }

    fn shutdown_with_timeout(&self, time: Duration) -> OTelSdkResult {
        self.tally.close();
        self.inner.shutdown_with_timeout(time)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}

/// Only some processors export a span that is recorded but not sampled.
fn is_counted(span: &SpanData) -> bool {
    span.span_context.is_sampled()
}

impl<E: LogExporter> LogExporter for CountingExporter<E> {
    async fn export(&self, batch: LogBatch<'_>) -> OTelSdkResult {
        let count = batch.iter().count();
        let result = self.inner.export(batch).await;
        self.tally.record(count, &result);
        result
    }

    fn shutdown_with_timeout(&self, time: Duration) -> OTelSdkResult {
        self.inner.shutdown_with_timeout(time)
    }

    fn shutdown(&self) -> OTelSdkResult {
        self.inner.shutdown()
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }

    since_0_32! {
        fn event_enabled(&self, level: super::super::api::logs::Severity, target: &str, name: Option<&str>) -> bool {
            self.inner.event_enabled(level, target, name)
        }
    }
}

impl<P: LogProcessor> LogProcessor for CountingProcessor<P> {
    fn emit(&self, record: &mut SdkLogRecord, scope: &InstrumentationScope) {
        self.tally.accept(|| self.inner.emit(record, scope));
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.inner.force_flush()
    }

    fn shutdown_with_timeout(&self, time: Duration) -> OTelSdkResult {
        self.tally.close();
        self.inner.shutdown_with_timeout(time)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }

    since_0_32! {
        fn event_enabled(&self, level: super::super::api::logs::Severity, target: &str, name: Option<&str>) -> bool {
            self.inner.event_enabled(level, target, name)
        }
    }
}
