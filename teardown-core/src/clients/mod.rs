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

#[cfg(any(feature = "sentry-0_49", feature = "tracing-appender-0_2"))]
mod background_drop;
#[cfg(feature = "bb8-0_9")]
mod bb8;
#[cfg(feature = "flate2-1")]
mod flate2;
#[cfg(feature = "object_store-0_14")]
mod object_store;
#[cfg(feature = "opentelemetry_sdk-0_31")]
pub mod opentelemetry_sdk_0_31;
#[cfg(feature = "opentelemetry_sdk-0_32")]
pub mod opentelemetry_sdk_0_32;
#[cfg(feature = "opentelemetry_sdk-0_33")]
pub mod opentelemetry_sdk_0_33;
#[cfg(feature = "sentry-0_49")]
pub mod sentry_0_49;
#[cfg(feature = "tracing-appender-0_2")]
pub mod tracing_appender_0_2;
