//! Teardowns for other crates' clients, each behind a feature that names its version line.
//!
//! Most are [impls](crate::BoundedTeardown#foreign-impls) for the client's own type. Where only a
//! wrapper can know that the data arrived, it is in the module that is named after the feature.

#[cfg(feature = "async-nats-0_51")]
pub mod async_nats_0_51;
#[cfg(feature = "async-nats-0_52")]
pub mod async_nats_0_52;
#[cfg(feature = "async-nats-0_53")]
pub mod async_nats_0_53;
#[cfg(feature = "deadpool-0_13")]
mod deadpool;
#[cfg(feature = "hyper-util-0_1")]
mod hyper_util;
#[cfg(feature = "lapin-4")]
pub mod lapin_4;
#[cfg(feature = "rdkafka-0_38")]
pub mod rdkafka_0_38;
#[cfg(feature = "rdkafka-0_39")]
pub mod rdkafka_0_39;
#[cfg(feature = "rdkafka-0_40")]
pub mod rdkafka_0_40;
#[cfg(feature = "sqlx-0_8")]
mod sqlx_0_8;
#[cfg(feature = "sqlx-0_9")]
mod sqlx_0_9;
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
