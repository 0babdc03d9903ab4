//! Opens each client. The test gives each address in a variable named after the backend.
//!
//! Clients that batch are set to wait long, so that it is the teardown that delivers.

use std::env;
use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{LogExporter, MetricExporter, SpanExporter, WithExportConfig};
use opentelemetry_sdk::logs::{self, BatchLogProcessor, SdkLoggerProvider};
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::{self, BatchSpanProcessor, SdkTracerProvider};
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::producer::ThreadedProducer;
use rdkafka::{ClientConfig, Message};
use teardown_core::clients::async_nats_0_53::WatchedClient;
use teardown_core::clients::lapin_4::WatchedConnection;
use teardown_core::clients::opentelemetry_sdk_0_33::{Logs, Metrics, Traces};
use teardown_core::clients::rdkafka_0_40::CountingContext;
use teardown_core::clients::tracing_appender_0_2::Appender;
use teardown_core::worker::Task;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

use crate::recipes::{self, telemetry::Telemetry};

const AN_HOUR: Duration = Duration::from_secs(3600);

pub fn address(backend: &str) -> Result<String> {
    env::var(backend).with_context(|| format!("no address for {backend}"))
}

pub async fn postgres() -> Result<sqlx::PgPool> {
    Ok(sqlx::PgPool::connect(&address("postgres")?).await?)
}

pub fn deadpool() -> Result<deadpool_postgres::Pool> {
    let manager = deadpool_postgres::Manager::new(address("postgres")?.parse()?, postgres::NoTls);
    Ok(deadpool_postgres::Pool::builder(manager).build()?)
}

pub fn redis() -> Result<Mutex<redis::Connection>> {
    let client = redis::Client::open(address("redis")?)?;
    Ok(Mutex::new(client.get_connection()?))
}

pub async fn nats() -> Result<WatchedClient> {
    Ok(WatchedClient::connect(address("nats")?, async_nats::ConnectOptions::new()).await?)
}

pub async fn rabbit() -> Result<(WatchedConnection, lapin::Channel)> {
    let properties = lapin::ConnectionProperties::default();
    let connection = lapin::Connection::connect(&address("rabbit")?, properties).await?;
    let connection = WatchedConnection::new(connection);
    let channel = connection.create_channel().await?;
    channel.confirm_select(Default::default()).await?;
    Ok((connection, channel))
}

pub fn producer() -> Result<ThreadedProducer<CountingContext>> {
    Ok(ClientConfig::new()
        .set("bootstrap.servers", address("producer")?)
        .set("linger.ms", "200000")
        .create_with_context(CountingContext::default())?)
}

/// Prints each message, and never finishes with one that says "poison".
pub fn consumer() -> Result<(Task, Arc<StreamConsumer>)> {
    let consumer: StreamConsumer = ClientConfig::new()
        .set("bootstrap.servers", address("consumer")?)
        .set("group.id", "service")
        .set("auto.offset.reset", "earliest")
        .set("auto.commit.interval.ms", "3600000")
        .set("enable.auto.offset.store", "false")
        .create()?;
    consumer.subscribe(&["writes"])?;
    let consumer = Arc::new(consumer);
    let reader = recipes::consumer::read(consumer.clone(), |message| async move {
        let text = String::from_utf8_lossy(message.payload().unwrap_or_default());
        println!("consumed {text}");
        if text == "poison" {
            std::future::pending::<()>().await;
        }
    });
    Ok((reader, consumer))
}

/// Opens the two ends of the global subscriber, and installs it.
pub fn subscriber() -> Result<(Traces, Appender)> {
    let exporter = SpanExporter::builder()
        .with_http()
        .with_endpoint(format!("{}/v1/traces", address("traces")?))
        .build()?;
    let provider = tracer_provider(exporter);

    let pipe = File::options().write(true).open(address("logs")?)?;
    let (writer, guard) = Appender::new(pipe);

    tracing_subscriber::registry()
        .with(LevelFilter::INFO)
        .with(tracing_opentelemetry::layer().with_tracer(provider.tracer("service")))
        .with(
            tracing_subscriber::fmt::layer()
                .with_ansi(false)
                .with_writer(writer),
        )
        .try_init()?;
    Ok((provider, guard))
}

/// All three providers, over gRPC on a runtime of their own.
pub fn telemetry() -> Result<Telemetry> {
    let collector = address("traces")?;
    let runtime = tokio::runtime::Runtime::new()?;
    let handle = runtime.handle().clone();
    let _context = handle.enter();

    let spans = SpanExporter::builder().with_tonic();
    let traces = tracer_provider(spans.with_endpoint(&collector).build()?);

    let points = MetricExporter::builder().with_tonic();
    let points = points.with_endpoint(&collector).build()?;
    let metrics = Metrics::with_interval(SdkMeterProvider::builder(), points, AN_HOUR);

    let records = LogExporter::builder().with_tonic();
    let records = records.with_endpoint(&collector).build()?;
    let batching = logs::BatchConfigBuilder::default().with_scheduled_delay(AN_HOUR);
    let logs = Logs::with_processor(SdkLoggerProvider::builder(), records, |exporter| {
        let processor = BatchLogProcessor::builder(exporter);
        processor.with_batch_config(batching.build()).build()
    });

    Ok(Telemetry {
        traces,
        metrics,
        logs,
        runtime,
    })
}

fn tracer_provider(exporter: SpanExporter) -> Traces {
    let batching = trace::BatchConfigBuilder::default().with_scheduled_delay(AN_HOUR);
    Traces::with_processor(SdkTracerProvider::builder(), exporter, |exporter| {
        let processor = BatchSpanProcessor::builder(exporter);
        processor.with_batch_config(batching.build()).build()
    })
}
