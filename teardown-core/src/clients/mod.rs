//! The trait for other crates' clients, each behind a feature that names its version line.

#[cfg(feature = "async-nats-0_53")]
mod async_nats;
#[cfg(feature = "deadpool-0_13")]
mod deadpool;
#[cfg(feature = "hyper-util-0_1")]
mod hyper_util;
#[cfg(feature = "lapin-4")]
mod lapin;
#[cfg(feature = "opentelemetry_sdk-0_33")]
mod opentelemetry_sdk;
#[cfg(feature = "rdkafka-0_40")]
mod rdkafka;
#[cfg(feature = "sqlx-0_9")]
mod sqlx;
#[cfg(feature = "tracing-appender-0_2")]
mod tracing_appender;
#[allow(dead_code, reason = "each feature uses only a part of it")]
mod wait;
