//! Providers of opentelemetry_sdk 0.33 that know whether their data was exported.

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each line")]
#[path = "opentelemetry/mod.rs"]
mod line;

use {::opentelemetry as api, ::opentelemetry_sdk as sdk};

pub use self::line::*;
use super::wait::counted;

type SpanExporterRef<'a, E> = &'a E;

macro_rules! since_0_32 {
    ($($item:tt)*) => { $($item)* };
}
use since_0_32;
