//! Real exporters against a collector. `writer-tests` has the rest, with exporters in memory.

use opentelemetry::trace::{Tracer, TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::trace::SdkTracerProvider;
use teardown_core::BoundedTeardown;
use teardown_core::clients::opentelemetry_sdk_0_33::Traces;
use tokio::runtime::Runtime;

use super::assert_failed;
use crate::alone::Alone;
use crate::servers::Server;

#[test]
fn a_rejected_last_export_is_reported() {
    let mut servers = [Server::traces(), Server::logs()];
    servers[0].address += "/no-such-route";

    let outcome = Alone::start("traces", &["rejected".into()], &servers).outcome();

    outcome.assert_blames(&[("client.0", &["Failed"])]);
    assert_eq!(servers[0].contents(), "");
}

#[test]
fn each_provider_reports_a_collector_that_has_crashed() {
    let mut servers = [Server::traces()];
    let program = Alone::hurried("telemetry", &servers);
    servers[0].process.kill();

    let paths = ["client.traces", "client.metrics", "client.logs"];
    let expected = paths.map(|path| (path, &["Failed"][..]));
    program.terminate().assert_blames(&expected);
}

#[test]
fn a_grpc_exporter_whose_runtime_went_first_is_reported() {
    let (mut collector, runtime) = (Server::traces(), Runtime::new().unwrap());
    let exporter = runtime.block_on(async {
        let exporter = SpanExporter::builder().with_tonic();
        exporter.with_endpoint(&collector.address).build().unwrap()
    });
    let provider = Traces::new(SdkTracerProvider::builder(), exporter);
    drop(runtime);
    drop(provider.tracer("service").start("lost"));

    assert_failed(&provider.start_teardown().close(), "");
    assert_eq!(collector.contents(), "");
}
