//! Providers of opentelemetry_sdk 0.32 that know whether their data was exported.

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each line")]
#[path = "opentelemetry/mod.rs"]
mod line;

use {::opentelemetry_0_32 as api, ::opentelemetry_sdk_0_32 as sdk};

pub use self::line::*;
use super::wait::counted;

type SpanExporterRef<'a, E> = &'a E;

macro_rules! since_0_32 {
    ($($item:tt)*) => { $($item)* };
}
use since_0_32;
