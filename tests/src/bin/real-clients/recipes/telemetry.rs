use opentelemetry_sdk::logs::SdkLoggerProvider;
use opentelemetry_sdk::{metrics::SdkMeterProvider, trace::SdkTracerProvider};
use teardown_core::BoundedTeardown;
use tokio::runtime::Runtime;

#[derive(BoundedTeardown)]
pub struct Telemetry {
    #[teardown]
    pub traces: SdkTracerProvider,
    #[teardown]
    pub metrics: SdkMeterProvider,
    #[teardown]
    pub logs: SdkLoggerProvider,
    #[teardown(after = [traces, metrics, logs])]
    pub runtime: Runtime,
}
