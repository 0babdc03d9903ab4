// One version line of OpenTelemetry. The module that includes this one names the line's crates `api`
// and `sdk`, and supplies what differs between lines.

mod counting;
mod metrics;
mod providers;
mod tally;

pub use self::counting::CountingExporter;
pub use self::metrics::Metrics;
pub use self::providers::{Logs, Traces};
