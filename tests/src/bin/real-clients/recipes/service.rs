use std::sync::{Arc, Mutex};

use opentelemetry_sdk::trace::SdkTracerProvider;
use rdkafka::{consumer::StreamConsumer, producer::FutureProducer};
use teardown_core::{BoundedTeardown, http::Server, worker::Task};
use tracing_appender::non_blocking::WorkerGuard;

use super::redis::quit;

#[derive(BoundedTeardown)]
#[teardown(timeout = "10s", reserve = "1s", release_grace = "500ms")]
pub struct Service {
    #[teardown(delay = "1s")]
    pub http: Server,
    #[teardown]
    pub reader: Task,
    #[teardown(after = reader, last_owner)]
    pub consumer: Arc<StreamConsumer>,
    #[teardown(after = [http, reader])]
    pub state: Arc<AppState>,
    #[teardown(after = [state, consumer])]
    pub traces: SdkTracerProvider,
    #[teardown(last)]
    pub logs: WorkerGuard,
}

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
pub struct AppState {
    #[teardown]
    pub postgres: sqlx::PgPool,
    #[teardown(shutdown = quit(redis))]
    pub redis: Mutex<redis::Connection>,
    #[teardown]
    pub nats: async_nats::Client,
    #[teardown]
    pub producer: FutureProducer,
    #[teardown]
    pub rabbit: Option<lapin::Connection>,
}
