use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use opentelemetry::trace::{Tracer, TracerProvider};
use opentelemetry_otlp::WithExportConfig;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::logs::SdkLoggerProvider;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use teardown_core::BoundedTeardown;
use tokio::runtime::Runtime;

use super::{assert_clean, assert_failed, stragglers};
use crate::alone::Alone;
use crate::servers::Server;

fn batching(exporter: impl SpanExporter + 'static) -> SdkTracerProvider {
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter);
    provider.build()
}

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
    let provider = batching(runtime.block_on(async {
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_tonic();
        exporter.with_endpoint(&collector.address).build().unwrap()
    }));
    drop(runtime);
    drop(provider.tracer("service").start("lost"));

    assert_failed(&provider.start_teardown().close(), "");
    assert_eq!(collector.contents(), "");
}

#[derive(Debug)]
struct FailsOnce(AtomicBool);

impl SpanExporter for FailsOnce {
    async fn export(&self, _: Vec<SpanData>) -> OTelSdkResult {
        match self.0.swap(true, SeqCst) {
            true => Ok(()),
            false => Err(OTelSdkError::InternalFailure("refused".into())),
        }
    }
}

#[test]
fn looks_clean_a_provider_whose_earlier_export_failed() {
    let provider = batching(FailsOnce(AtomicBool::new(false)));
    drop(provider.tracer("service").start("lost"));
    provider.force_flush().unwrap_err();
    drop(provider.tracer("service").start("kept"));

    assert_clean(&provider.start_teardown().close());
}

#[derive(Debug)]
struct Stuck(Mutex<mpsc::Receiver<()>>);

impl SpanExporter for Stuck {
    async fn export(&self, _: Vec<SpanData>) -> OTelSdkResult {
        _ = self.0.lock().unwrap().recv();
        Ok(())
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        Err(OTelSdkError::Timeout(timeout))
    }
}

#[test]
fn the_timeout_of_a_shutdown_is_incomplete() {
    let exporter = Stuck(Mutex::new(mpsc::channel().1));
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter);

    let report = provider.build().start_teardown().close();

    assert_eq!(stragglers(&report), ["SdkTracerProvider Incomplete"]);
    let error = report.into_result().unwrap_err();
    assert!(error.downcast_ref::<OTelSdkError>().is_some());
}

#[test]
fn the_timeout_of_a_flush_is_incomplete_even_if_the_shutdown_then_succeeds() {
    let (hold, held) = mpsc::channel();
    let provider = batching(Stuck(Mutex::new(held)));
    let tracer = provider.tracer("service");
    drop(tracer.start("unconfirmed"));

    let teardown = provider.start_teardown();
    // Spans are no longer recorded once the shutdown has begun.
    let recording = || opentelemetry::trace::Span::is_recording(&tracer.start("probe"));
    crate::process::eventually(|| (!recording()).then_some(())).unwrap();
    drop(hold);

    assert_eq!(
        stragglers(&teardown.close()),
        ["SdkTracerProvider Incomplete"]
    );
}

#[test]
fn providers_in_an_arc_are_shut_down_for_every_holder() {
    #[derive(BoundedTeardown, Default)]
    #[teardown(in_arc)]
    struct State {
        #[teardown]
        traces: SdkTracerProvider,
        #[teardown]
        metrics: SdkMeterProvider,
        #[teardown]
        logs: Option<SdkLoggerProvider>,
    }
    let logs = SdkLoggerProvider::builder().build();
    let state = Arc::new(State {
        logs: Some(logs.clone()),
        ..State::default()
    });

    assert_clean(&state.clone().start_teardown().close());

    assert_failed(&state.traces.clone().start_teardown().close(), "already");
    assert_failed(&state.metrics.clone().start_teardown().close(), "already");
    assert_failed(&logs.start_teardown().close(), "already");
}
