//! Runs the service that holds every client, until SIGTERM.

use std::sync::Arc;

use anyhow::Result;
use teardown_core::{http::Server, lifecycle::Lifecycle};
use tokio::net::TcpListener;

use crate::recipes::service::{AppState, Service};
use crate::routes::{App, router};
use crate::{announce, connect};

#[tokio::main(worker_threads = 2)]
pub async fn run() -> Result<()> {
    let termination_log = std::env::var("termination_log")?;
    let lifecycle = Lifecycle::builder()
        .termination_log(termination_log)
        .install()?;
    let service = start().await?;
    let ended = lifecycle.run_async(service).await;
    announce(ended.report());
    ended.exit()
}

async fn start() -> Result<Service> {
    let (traces, logs) = connect::subscriber()?;
    let (rabbit, channel) = match connect::address("rabbit") {
        Ok(_) => Some(connect::rabbit().await?),
        Err(_) => None,
    }
    .unzip();
    let state = Arc::new(AppState {
        postgres: connect::postgres().await?,
        redis: connect::redis()?,
        nats: connect::nats().await?,
        producer: connect::producer()?,
        rabbit,
    });
    let (reader, consumer) = connect::consumer()?;

    let app = App {
        state: state.clone(),
        channel,
    };
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    let http = Server::builder().readiness("/ready");
    Ok(Service {
        http: http.spawn(listener, router(app).into_make_service()),
        reader,
        consumer,
        state,
        traces,
        logs,
    })
}
