//! Runs the service that holds every client, until SIGTERM.

use std::sync::Arc;

use anyhow::Result;
use teardown_core::{Options, http::Server, lifecycle::Lifecycle, progress::Event, worker::Queue};
use tokio::net::TcpListener;

use crate::recipes::service::{AppState, Service};
use crate::routes::{App, router};
use crate::{announce, connect, write};

pub fn run() -> Result<()> {
    let announcing = Options::new().on_event(|event| {
        if let Event::Finished(report) = event {
            announce(report);
        }
    });
    Lifecycle::builder()
        .termination_log(std::env::var("termination_log")?)
        .options(announcing)
        .main(start)
}

async fn start(_: Lifecycle) -> Result<Service> {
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
    let pool = state.postgres.clone();
    let outbox = Queue::builder("outbox")
        .spawn(async move |text: String| write::postgres(&pool, &text).await);

    let app = App {
        state: state.clone(),
        outbox: outbox.clone(),
        channel,
    };
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    let http = Server::builder().readiness("/ready");
    Ok(Service {
        http: http.spawn(listener, router(app).into_make_service()),
        outbox,
        reader,
        consumer,
        state,
        traces,
        logs,
    })
}
