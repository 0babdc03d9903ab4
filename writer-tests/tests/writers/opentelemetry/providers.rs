use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use teardown_core::BoundedTeardown;

use super::api::logs::{Logger, LoggerProvider};
use super::api::metrics::MeterProvider;
use super::api::trace::{Tracer, TracerProvider};
use super::ours::{Logs, Metrics, Traces};
use super::sdk::error::{OTelSdkError, OTelSdkResult};
use super::sdk::logs::{self, BatchLogProcessor, LogBatch, LogExporter, SdkLoggerProvider};
use super::sdk::metrics::data::ResourceMetrics;
use super::sdk::metrics::exporter::PushMetricExporter;
use super::sdk::metrics::{SdkMeterProvider, Temporality};
use super::sdk::trace::{
    self, BatchSpanProcessor, SdkTracerProvider, SimpleSpanProcessor, SpanData, SpanExporter,
};
use crate::support::*;

#[derive(Clone, Debug, Default)]
struct Collector {
    arrived: Arc<AtomicUsize>,
    refused: Arc<AtomicUsize>,
    is_refusing: Arc<AtomicBool>,
    valve: Valve,
    temporality: Temporality,
}

impl Collector {
    fn refusing() -> Self {
        let collector = Self::default();
        collector.is_refusing.store(true, SeqCst);
        collector
    }

    fn shut() -> Self {
        let collector = Self::default();
        collector.valve.shut();
        collector
    }

    fn recover_after(&self, refused: usize) {
        eventually("the refusals", || self.refused.load(SeqCst) == refused);
        self.is_refusing.store(false, SeqCst);
    }

    fn arrived(&self) -> usize {
        self.arrived.load(SeqCst)
    }

    fn take(&self, count: usize) -> OTelSdkResult {
        self.valve.pass();
        if self.is_refusing.load(SeqCst) {
            self.refused.fetch_add(count, SeqCst);
            return Err(OTelSdkError::InternalFailure("refused".to_owned()));
        }
        self.arrived.fetch_add(count, SeqCst);
        Ok(())
    }
}

impl SpanExporter for Collector {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.take(batch.len())
    }
}

impl LogExporter for Collector {
    async fn export(&self, batch: LogBatch<'_>) -> OTelSdkResult {
        self.take(batch.iter().count())
    }
}

impl PushMetricExporter for Collector {
    async fn export(&self, _: &ResourceMetrics) -> OTelSdkResult {
        self.take(1)
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    fn shutdown_with_timeout(&self, _: Duration) -> OTelSdkResult {
        Ok(())
    }

    fn temporality(&self) -> Temporality {
        self.temporality
    }
}

fn end_spans(provider: &SdkTracerProvider, count: usize) {
    (0..count).for_each(|_| drop(provider.tracer("test").start("span")));
}

fn emit(provider: &SdkLoggerProvider, count: usize) {
    let logger = provider.logger("test");
    (0..count).for_each(|_| logger.emit(logger.create_log_record()));
}

fn traces(collector: &Collector, count: usize) -> Traces {
    let traces = Traces::new(SdkTracerProvider::builder(), collector.clone());
    end_spans(&traces, count);
    traces
}

fn logs(collector: &Collector, count: usize) -> Logs {
    let logs = Logs::new(SdkLoggerProvider::builder(), collector.clone());
    emit(&logs, count);
    logs
}

fn metrics(collector: &Collector) -> Metrics {
    let hour = Duration::from_secs(3600);
    let metrics = Metrics::with_interval(SdkMeterProvider::builder(), collector.clone(), hour);
    measure(&metrics);
    metrics
}

fn measure(provider: &SdkMeterProvider) {
    let counter = provider.meter("test").u64_counter("count").build();
    counter.add(1, &[]);
}

/// The size at which a batch is exported.
const BATCH: usize = 512;

#[test]
fn the_sdk_alone_says_ok_though_no_export_succeeded() {
    let collector = Collector::refusing();
    let provider = SdkTracerProvider::builder().with_batch_exporter(collector.clone());
    let provider = provider.build();
    end_spans(&provider, BATCH);
    collector.recover_after(BATCH);

    provider.force_flush().and(provider.shutdown()).unwrap();
    assert_eq!(collector.arrived(), 0);
}

#[test]
fn an_earlier_export_that_failed_is_reported() {
    let collector = Collector::refusing();
    let traces = traces(&collector, BATCH);
    collector.recover_after(BATCH);
    end_spans(&traces, 8);
    assert_failed(&start(traces).close(), "lost 512 of 520 spans; the last error");
    assert_eq!(collector.arrived(), 8);

    let collector = Collector::refusing();
    let logs = logs(&collector, BATCH);
    collector.recover_after(BATCH);
    assert_failed(&start(logs).close(), "lost 512 of 512 log records");
}

#[test]
fn a_simple_processors_failure_is_reported() {
    let builder = SdkTracerProvider::builder();
    let traces = Traces::with_processor(builder, Collector::refusing(), SimpleSpanProcessor::new);
    end_spans(&traces, 1);

    assert_failed(&start(traces).close(), "lost 1 of 1 span;");
}

#[test]
fn what_overflowed_the_queue_is_counted() {
    let (spans, records) = (Collector::shut(), Collector::shut());
    let traces = Traces::with_processor(SdkTracerProvider::builder(), spans.clone(), |it| {
        let config = trace::BatchConfigBuilder::default().with_max_queue_size(10);
        BatchSpanProcessor::new(it, config.build())
    });
    let logs = Logs::with_processor(SdkLoggerProvider::builder(), records.clone(), |it| {
        let config = logs::BatchConfigBuilder::default().with_max_queue_size(10);
        let processor = BatchLogProcessor::builder(it).with_batch_config(config.build());
        processor.build()
    });
    end_spans(&traces, 100);
    emit(&logs, 100);
    spans.valve.open();
    records.valve.open();

    for (report, collector) in [(start(traces).close(), spans), (start(logs).close(), records)] {
        assert_failed(&report, &format!("lost {} of 100", 100 - collector.arrived()));
        assert_failed(&report, "queue was full");
    }
}

#[test]
fn an_export_may_take_longer_than_the_sdks_five_seconds() {
    let collector = Collector::shut();
    let all = (traces(&collector, 10), logs(&collector, 100), metrics(&collector));
    collector.valve.open_after(Duration::from_secs(7));

    assert_clean(&start(all).close());
    assert_eq!(collector.arrived(), 111);
}

#[test]
fn a_slow_export_of_metrics_that_fails_is_reported() {
    let collector = Collector::refusing();
    collector.valve.shut();
    collector.valve.open_after(Duration::from_secs(7));

    assert_failed(&start(metrics(&collector)).close(), "lost 1 export of metrics");
}

#[test]
fn a_later_export_makes_up_for_totals_but_not_for_deltas() {
    let after_a_failure = |temporality| {
        let collector = Collector { temporality, ..Collector::refusing() };
        let metrics = metrics(&collector);
        metrics.force_flush().unwrap_err();
        collector.recover_after(1);
        measure(&metrics);
        start(metrics).close()
    };

    assert_clean(&after_a_failure(Temporality::Cumulative));
    assert_failed(&after_a_failure(Temporality::Delta), "lost 1 export of metrics");
}

#[test]
fn a_frozen_collector_uses_the_budget() {
    let collector = Collector::shut();
    let teardowns = [
        (start_within(SHORT, traces(&collector, 3)), "up to 3 spans"),
        (start_within(SHORT, logs(&collector, 1)), "up to 1 log record"),
        (start_within(SHORT, metrics(&collector)), "last metrics"),
    ];
    for (teardown, text) in teardowns {
        assert_stuck_at(&teardown.close(), text);
    }
}

#[test]
fn the_last_batch_of_an_exporter_in_the_builder_is_checked() {
    let builder = SdkTracerProvider::builder().with_batch_exporter(Collector::refusing());
    let traces = Traces::new(builder, Collector::default());
    end_spans(&traces, 1);

    assert_failed(&start(traces).close(), "refused");
}

#[test]
fn records_that_come_during_the_shutdown_are_no_failure() {
    for _ in 0..20 {
        let logs = logs(&Collector::default(), 1);
        let provider = SdkLoggerProvider::clone(&logs);
        let teardown = start(logs);
        // Fewer than the queue holds.
        for _ in 0..200 {
            emit(&provider, 5);
            thread::yield_now();
        }
        assert_clean(&teardown.close());
    }
}

#[test]
fn providers_in_an_arc_are_shut_down_for_every_holder() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct State {
        #[teardown]
        traces: Traces,
        #[teardown]
        logs: Option<Logs>,
        #[teardown]
        metrics: Metrics,
    }
    let collector = Collector::default();
    let state = Arc::new(State {
        traces: traces(&collector, 10),
        logs: Some(logs(&collector, 100)),
        metrics: metrics(&collector),
    });

    assert_clean(&start(state.clone()).close());
    assert_eq!(collector.arrived(), 111);
    assert_failed(&start(state.traces.clone()).close(), "already");
    assert_failed(&start(state.metrics.clone()).close(), "already");
}
