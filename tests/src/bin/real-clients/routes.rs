//! What the tests can ask of the service.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use axum::routing::post;
use axum::{Extension, Router};
use futures_lite::future::poll_once;
use futures_lite::{Stream, StreamExt, stream};
use teardown_core::worker::{Queue, StopToken};

use crate::recipes::service::AppState;
use crate::{servers, write};

/// More than the buffers of a pipe or of both ends of a socket can hold.
const OVERFLOW_CHUNKS: usize = 64;
const OVERFLOW_CHUNK: usize = 512 * 1024;

#[derive(Clone)]
pub struct App {
    pub state: Arc<AppState>,
    pub outbox: Queue<String>,
    pub channel: Option<lapin::Channel>,
}

type Answer = Result<(), (StatusCode, String)>;

pub fn router(app: App) -> Router {
    Router::new()
        .route("/write/{backend}/{text}", post(write_now))
        .route("/write-late/{backend}/{text}", post(write_late))
        .route("/clog/{backend}", post(clog))
        .route("/events", post(events))
        .route("/endless-events", post(async || Sse::new(endless())))
        .route("/stuck", post(stuck))
        .with_state(app)
}

impl App {
    async fn write(self, backend: String, text: String) -> Result<()> {
        let state = self.state;
        match backend.as_str() {
            "postgres" => write::postgres(&state.postgres, &text).await?,
            "outbox" => self.outbox.send(text).await?,
            "redis" => {
                tokio::task::spawn_blocking(move || write::redis(&state.redis, &text)).await??;
            }
            "nats" => write::nats(&state.nats, &text).await?,
            "producer" => write::producer(&state.producer, &text)?,
            "rabbit" => {
                let confirm = write::rabbit(&self.channel.context("no RabbitMQ")?, &text).await?;
                ensure!(confirm.await?.is_ack(), "the broker refused the message");
            }
            "traces" => write::traces(&text),
            "logs" => write::logs(&text),
            _ => bail!("unknown backend {backend}"),
        }
        Ok(())
    }

    /// Leaves the client with work that it cannot finish while its server is frozen.
    async fn clog(self, backend: String) -> Result<()> {
        match backend.as_str() {
            "postgres" => {
                // The first poll takes a connection from the pool.
                let mut write = Box::pin(self.write(backend, String::new()));
                assert!(poll_once(&mut write).await.is_none());
                tokio::spawn(write);
            }
            "nats" | "logs" => {
                for _ in 0..OVERFLOW_CHUNKS {
                    let chunk = "x".repeat(OVERFLOW_CHUNK);
                    self.clone().write(backend.clone(), chunk).await?;
                }
            }
            // Their close needs an answer in any case.
            "redis" | "rabbit" => {}
            _ => self.write(backend, String::new()).await?,
        }
        Ok(())
    }
}

async fn write_now(
    State(app): State<App>,
    Path((backend, text)): Path<(String, String)>,
) -> Answer {
    answer(app.write(backend, text).await)
}

/// Stays in flight until well into the teardown, so it fails if a client closes out of turn.
async fn write_late(
    app: State<App>,
    Extension(stop): Extension<StopToken>,
    path: Path<(String, String)>,
) -> Answer {
    println!("holding a write to {}", path.0.0);
    stop.stopped().await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    write_now(app, path).await
}

async fn clog(State(app): State<App>, Path(backend): Path<String>) -> Answer {
    answer(app.clog(backend).await)
}

async fn events(Extension(stop): Extension<StopToken>) -> impl IntoResponse {
    Sse::new(stream::stop_after_future(endless(), stop.stopped()))
}

fn endless() -> impl Stream<Item = Result<Event, Infallible>> {
    println!("holding a stream");
    stream::once(Ok(Event::default().data("hello"))).chain(stream::pending())
}

/// Keeps its clone of the state until it is dropped.
async fn stuck(_app: State<App>) -> &'static str {
    servers::stuck().await
}

fn answer(result: Result<()>) -> Answer {
    result.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}
