//! The provider of metrics.

use std::io;
use std::ops::Deref;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan, SharedHandle};

use super::super::counted;
use super::super::sdk::error::{OTelSdkError, OTelSdkResult};
use super::super::sdk::metrics::data::ResourceMetrics;
use super::super::sdk::metrics::exporter::PushMetricExporter;
use super::super::sdk::metrics::{
    MeterProviderBuilder, PeriodicReader, SdkMeterProvider, Temporality,
};
use super::tally::into_io;

/// An `SdkMeterProvider` that watches its exports. It derefs to the provider.
///
/// Its teardown shuts the provider down for every clone, which exports once more, and waits for that
/// for as long as the budget allows. A clean entry means that the exporter gave `Ok` for it. With
/// delta temporality it means that of every export, since a later one does not make up for a loss.
///
/// A second shutdown is `Failed`. An exporter that runs on tokio, as the gRPC one does, needs its
/// runtime until this entry has ended.
#[derive(Clone, Debug)]
pub struct Metrics {
    provider: SdkMeterProvider,
    watch: Arc<Watch>,
}

#[derive(Debug, Default)]
struct Watch {
    state: Mutex<State>,
    has_ended: Condvar,
}

#[derive(Debug, Default)]
struct State {
    /// The failed exports that no later one has made up for.
    failures: usize,
    last_error: String,
    /// The result of the exporter's shutdown, which follows the last export.
    end: Option<Result<(), String>>,
}

impl Metrics {
    /// Adds the exporter to the builder with a periodic reader, and builds the provider.
    ///
    /// Of a reader that the builder has already, only the last export is checked, for 5 s.
    pub fn new(builder: MeterProviderBuilder, exporter: impl PushMetricExporter) -> Self {
        Self::build(builder, exporter, None)
    }

    /// Like [`new`](Self::new), with that time between exports.
    pub fn with_interval(
        builder: MeterProviderBuilder,
        exporter: impl PushMetricExporter,
        interval: Duration,
    ) -> Self {
        Self::build(builder, exporter, Some(interval))
    }

    fn build(
        builder: MeterProviderBuilder,
        inner: impl PushMetricExporter,
        interval: Option<Duration>,
    ) -> Self {
        let watch = Arc::<Watch>::default();
        let mut reader = PeriodicReader::builder(Watched {
            inner,
            watch: Arc::clone(&watch),
        });
        if let Some(interval) = interval {
            reader = reader.with_interval(interval);
        }
        let provider = builder.with_reader(reader.build()).build();
        Self { provider, watch }
    }

    fn close(&self, remaining: Duration) -> io::Result<()> {
        let began = Instant::now();
        let mut result = self.provider.shutdown_with_timeout(remaining);
        let mut state = self.watch.state();
        // The SDK stops waiting after 5 s whatever it is given, and the reader's thread goes on.
        if result.as_ref().is_err_and(is_one_timeout) && state.end.is_none() {
            let left = remaining.saturating_sub(began.elapsed());
            let waited =
                (self.watch.has_ended).wait_timeout_while(state, left, |it| it.end.is_none());
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            if let Some(end) = state.end.clone() {
                result = end.map_err(OTelSdkError::InternalFailure);
            }
        }
        if state.failures > 0 && state.end.is_some() {
            let (exports, error) = (counted(state.failures, "export"), &state.last_error);
            let text = format!("lost {exports} of metrics; the last error was: {error}");
            return Err(io::Error::other(text));
        }
        result.map_err(into_io)
    }
}

/// The provider hands on its readers' errors only as the `Debug` text of a list.
fn is_one_timeout(error: &OTelSdkError) -> bool {
    matches!(error, OTelSdkError::InternalFailure(list) if list.starts_with("[Timeout(") && !list.contains(','))
}

impl BoundedTeardown for Metrics {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new("Metrics")
            .describe(|| "waiting for the export of its last metrics".to_owned())
            .await_termination(move |remaining| self.close(remaining))
            .into_plan()
    }
}

impl SharedHandle for Metrics {}

impl HasRole for Metrics {
    type Role = SharedClient;
}

impl Deref for Metrics {
    type Target = SdkMeterProvider;

    fn deref(&self) -> &SdkMeterProvider {
        &self.provider
    }
}

impl Watch {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn end(&self, shutdown: OTelSdkResult) -> OTelSdkResult {
        self.state().end = Some(shutdown.as_ref().copied().map_err(ToString::to_string));
        self.has_ended.notify_all();
        shutdown
    }
}

struct Watched<E> {
    inner: E,
    watch: Arc<Watch>,
}

impl<E: PushMetricExporter> PushMetricExporter for Watched<E> {
    async fn export(&self, metrics: &ResourceMetrics) -> OTelSdkResult {
        let result = self.inner.export(metrics).await;
        let has_totals = self.inner.temporality() == Temporality::Cumulative;
        let mut state = self.watch.state();
        match &result {
            Ok(()) if has_totals => state.failures = 0,
            Ok(()) => {}
            Err(error) => {
                state.failures += 1;
                state.last_error = error.to_string();
            }
        }
        result
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.inner.force_flush()
    }

    fn shutdown_with_timeout(&self, time: Duration) -> OTelSdkResult {
        self.watch.end(self.inner.shutdown_with_timeout(time))
    }

    fn shutdown(&self) -> OTelSdkResult {
        self.watch.end(self.inner.shutdown())
    }

    fn temporality(&self) -> Temporality {
        self.inner.temporality()
    }
}
