//! No code on the page goes uncompiled or untried.

use std::collections::BTreeSet;
use std::io::Write;

use opentelemetry::trace::{Tracer, TracerProvider};
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use teardown_writer_tests::recipes::telemetry;

use crate::support::*;

#[test]
fn the_blocks_on_the_page_are_the_source_files() {
    let blocks = include_str!("../../../docs/writers.md").split("```rust\n");
    let blocks = blocks.skip(1).map(|it| it.split_once("```").unwrap().0);
    let sources = [
        include_str!("../../../teardown-core/src/clients/bb8.rs"),
        include_str!("../../src/recipes/mqtt.rs"),
        include_str!("../../src/recipes/postgres.rs"),
        include_str!("../../src/recipes/redis.rs"),
        include_str!("../../src/recipes/store.rs"),
        include_str!("../../src/recipes/telemetry.rs"),
    ];

    assert_eq!(BTreeSet::from_iter(blocks), BTreeSet::from(sources));
}

#[test]
fn lost_spans_are_best_effort_and_the_log_is_written() {
    #[derive(Debug)]
    struct Refusing;
    impl SpanExporter for Refusing {
        async fn export(&self, _: Vec<SpanData>) -> OTelSdkResult {
            Err(OTelSdkError::InternalFailure("refused".to_owned()))
        }
    }
    let disk = Disk::with_room(100);
    let (telemetry, mut writer) = telemetry::start(Refusing, disk.clone());
    drop(telemetry.traces.tracer("test").start("span"));
    writer.write_all(b"line\n").unwrap();
    let report = start(telemetry).close();

    assert_failed(&report, "lost 1 of 1 span");
    assert!(report.entry("traces").unwrap().is_best_effort());
    assert_eq!(disk.len(), 5);
}
