use teardown_core::BoundedTeardown;
use teardown_core::clients::opentelemetry_sdk_0_33::{Logs, Metrics, Traces};
use tokio::runtime::Runtime;

#[derive(BoundedTeardown)]
pub struct Telemetry {
    #[teardown]
    pub traces: Traces,
    #[teardown]
    pub metrics: Metrics,
    #[teardown]
    pub logs: Logs,
    #[teardown(after = [traces, metrics, logs])]
    pub runtime: Runtime,
}
