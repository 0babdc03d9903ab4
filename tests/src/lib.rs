//! What the tests and benchmarks have in common.

pub mod child;
pub mod latch;
#[cfg(doctest)]
mod manual;
#[cfg(target_os = "linux")]
pub mod process;
#[cfg(target_os = "linux")]
pub mod refusal;

use std::time::Duration;

use teardown_core::Report;

/// How long a test waits for something that should be immediate, before it fails.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// For a test that this machine cannot run. Under `CI` it fails, since a skip is no pass.
#[track_caller]
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "cannot run: {reason}");
    eprintln!("skipped: {reason}");
}

/// Every entry's path, in the report's order.
pub fn paths(report: &Report) -> Vec<String> {
    let paths = report.entries().map(|entry| entry.path().to_string());
    paths.collect()
}
