//! Providers of opentelemetry_sdk 0.31 that know whether their data was exported.

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each line")]
#[path = "opentelemetry/mod.rs"]
mod line;

use {::opentelemetry_0_31 as api, ::opentelemetry_sdk_0_31 as sdk};

pub use self::line::*;
use super::wait::counted;

/// A `SpanExporter` of this line is flushed and shut down through `&mut self`.
type SpanExporterRef<'a, E> = &'a mut E;

/// This line has `event_enabled` only behind an unstable feature.
macro_rules! since_0_32 {
    ($($item:tt)*) => {};
}
use since_0_32;
