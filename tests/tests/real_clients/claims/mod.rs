//! What the manual says a clean entry proves, and what it does not.
//!
//! A test called `looks_clean_..` pins a warning. If a client comes to report that loss, the test
//! fails and the warning can go.

mod consumer;
mod http_servers;
mod pools;
mod rabbit;
mod telemetry;

use std::time::Duration;

use teardown_core::{BoundedTeardown, Options, Report, Status};
use teardown_tests::PATIENCE;

/// Compiles the tests in `$file` against one line of a crate.
macro_rules! for_line {
    ($feature:ident, $line:ident, $file:ident) => {
        #[path = "."]
        mod $feature {
            use {::$line as line, teardown_core::clients::$feature as wrappers};

            #[allow(clippy::duplicate_mod, reason = "it is compiled once for each line")]
            mod $file;
        }
    };
}

for_line!(async_nats_0_51, async_nats_0_51, nats);
for_line!(async_nats_0_52, async_nats_0_52, nats);
for_line!(async_nats_0_53, async_nats, nats);
for_line!(rdkafka_0_38, rdkafka_0_38, producers);
for_line!(rdkafka_0_39, rdkafka_0_39, producers);
for_line!(rdkafka_0_40, rdkafka, producers);

// rustfmt does not expand macros, and finds the two files through these.
#[cfg(any())]
mod nats;
#[cfg(any())]
mod producers;

pub fn patiently(value: impl BoundedTeardown) -> Report {
    let options = Options::new().timeout(PATIENCE);
    value.start_teardown_with(options).close()
}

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
