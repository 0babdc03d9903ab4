use std::sync::{Arc, Mutex};

use rdkafka::{consumer::StreamConsumer, producer::ThreadedProducer};
use teardown_core::clients::async_nats_0_53::WatchedClient;
use teardown_core::clients::lapin_4::WatchedConnection;
use teardown_core::clients::opentelemetry_sdk_0_33::Traces;
use teardown_core::clients::rdkafka_0_40::CountingContext;
use teardown_core::clients::tracing_appender_0_2::Appender;
use teardown_core::worker::{Queue, Task};
use teardown_core::{BoundedTeardown, http::Server};

use super::{consumer::commit_and_close, redis::quit};

#[derive(BoundedTeardown)]
#[teardown(timeout = "10s", reserve = "1s", release_grace = "500ms")]
pub struct Service {
    #[teardown(delay = "1s")]
    pub http: Server,
    #[teardown(after = http)]
    pub outbox: Queue<String>,
    #[teardown(beside = outbox)]
    pub reader: Task,
    #[teardown(after = reader, last_owner, shutdown = commit_and_close(consumer))]
    pub consumer: Arc<StreamConsumer>,
    #[teardown(after = [outbox, reader])]
    pub state: Arc<AppState>,
    #[teardown(after = [state, consumer])]
    pub traces: Traces,
    #[teardown(last)]
    pub logs: Appender,
}

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
pub struct AppState {
    #[teardown]
    pub postgres: sqlx::PgPool,
    #[teardown(shutdown = quit(redis))]
    pub redis: Mutex<redis::Connection>,
    #[teardown]
    pub nats: WatchedClient,
    #[teardown]
    pub producer: ThreadedProducer<CountingContext>,
    #[teardown]
    pub rabbit: Option<WatchedConnection>,
}
