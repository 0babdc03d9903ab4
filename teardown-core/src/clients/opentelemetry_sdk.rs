use std::time::Duration;

use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::logs::SdkLoggerProvider;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;

use super::wait::{blocking, timed_out};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::role::{HasRole, SharedClient};
use crate::derive_support::shared_handle::SharedHandle;
use crate::engine::plan::Plan;
use crate::foundation::sync::now;

/// Flushes the provider, and shuts it down for every clone.
///
/// A clean entry proves that the last batch was exported. It does not prove that earlier ones were,
/// or that no span overflowed the queue. The SDK waits at most 5 s for a flush.
///
/// A second shutdown is `Failed`. An exporter that runs on tokio, as the gRPC one does, needs its
/// runtime until this entry has ended.
impl BoundedTeardown for SdkTracerProvider {
    fn into_plan(self) -> Plan {
        export("SdkTracerProvider", "spans", move |remaining| {
            flush_and_shut_down(
                &self,
                Self::force_flush,
                Self::shutdown_with_timeout,
                remaining,
            )
        })
    }
}

/// As for a `SdkTracerProvider`, with log records.
impl BoundedTeardown for SdkLoggerProvider {
    fn into_plan(self) -> Plan {
        export("SdkLoggerProvider", "log records", move |remaining| {
            flush_and_shut_down(
                &self,
                Self::force_flush,
                Self::shutdown_with_timeout,
                remaining,
            )
        })
    }
}

/// Shuts the provider down for every clone, which collects and exports the metrics once more.
///
/// A clean entry proves that this export succeeded. The SDK waits at most 5 s for each reader. A
/// second shutdown is `Failed`, and an exporter that runs on tokio needs its runtime.
impl BoundedTeardown for SdkMeterProvider {
    fn into_plan(self) -> Plan {
        export("SdkMeterProvider", "metrics", move |remaining| {
            self.shutdown_with_timeout(remaining)
        })
    }
}

impl HasRole for SdkTracerProvider {
    type Role = SharedClient;
}

impl HasRole for SdkLoggerProvider {
    type Role = SharedClient;
}

impl HasRole for SdkMeterProvider {
    type Role = SharedClient;
}

impl SharedHandle for SdkTracerProvider {}
impl SharedHandle for SdkLoggerProvider {}
impl SharedHandle for SdkMeterProvider {}

fn export(
    name: &'static str,
    data: &'static str,
    shut_down: impl FnOnce(Duration) -> OTelSdkResult + Send + 'static,
) -> Plan {
    let describe = move || Some(format!("waiting for the export of its last {data}"));
    BoundedShutdown::named(name)
        .await_with(blocking(describe, |remaining| {
            shut_down(remaining).map_err(|error| {
                if is_timeout(&error) {
                    timed_out(error)
                } else {
                    error.into()
                }
            })
        }))
        .into_plan()
}

/// A batch processor's shutdown discards the result of its export. Only a flush returns it.
fn flush_and_shut_down<P>(
    provider: &P,
    flush: fn(&P) -> OTelSdkResult,
    shut_down: fn(&P, Duration) -> OTelSdkResult,
    remaining: Duration,
) -> OTelSdkResult {
    let began = now();
    let flushed = flush(provider);
    match shut_down(provider, remaining.saturating_sub(now() - began)) {
        Err(error @ OTelSdkError::AlreadyShutdown) => Err(error),
        ended => flushed.and(ended),
    }
}

/// A provider hands on its processors' errors only as the `Debug` text of a list.
fn is_timeout(error: &OTelSdkError) -> bool {
    match error {
        OTelSdkError::InternalFailure(list) => list.contains("Timeout("),
        _ => matches!(error, OTelSdkError::Timeout(_)),
    }
}
