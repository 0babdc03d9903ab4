use std::io::Write;

use opentelemetry_sdk::trace::{SdkTracerProvider, SpanExporter};
use teardown_core::BoundedTeardown;
use teardown_core::clients::{opentelemetry_sdk_0_33::Traces, tracing_appender_0_2::Appender};
use tracing_appender::non_blocking::NonBlocking;

#[derive(BoundedTeardown)]
pub struct Telemetry {
    #[teardown(best_effort)]
    pub traces: Traces,
    #[teardown(last)]
    pub logs: Appender,
}

/// Give `traces.tracer(..)` and the writer to your subscriber.
pub fn start(
    exporter: impl SpanExporter + 'static,
    file: impl Write + Send + 'static,
) -> (Telemetry, NonBlocking) {
    let traces = Traces::new(SdkTracerProvider::builder(), exporter);
    let (writer, logs) = Appender::new(file);
    (Telemetry { traces, logs }, writer)
}
