//! What the manual says a clean entry proves, and what it does not.
//!
//! A test called `looks_clean_..` pins a warning. If a client comes to report that loss, the test
//! fails and the warning can go.

mod brokers;
mod files;
mod http_servers;
mod kafka;
mod pools;
mod telemetry;

use std::time::Duration;

use teardown_core::{BoundedTeardown, Options, Report, Status};

/// For a teardown in which something is stuck.
pub fn in_a_hurry(value: impl BoundedTeardown) -> Report {
    let options = Options::new().timeout(Duration::from_secs(2));
    value.start_teardown_with(options).close()
}

/// The path and status of each entry that did not complete.
pub fn stragglers(report: &Report) -> Vec<String> {
    println!("{report}");
    (report.entries())
        .filter(|entry| entry.status() != Status::Completed)
        .map(|entry| format!("{} {:?}", entry.path(), entry.status()))
        .collect()
}

#[track_caller]
pub fn assert_clean(report: &Report) {
    assert!(report.is_clean(), "{report}");
}

/// The report's one entry failed, in these words.
#[track_caller]
pub fn assert_failed(report: &Report, words: &str) {
    let statuses = Vec::from_iter(report.entries().map(|entry| entry.status()));
    assert_eq!(statuses, [Status::Failed], "{report}");
    assert!(report.to_string().contains(words), "{report}");
}
