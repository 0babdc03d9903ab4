//! The servers that Debian has no package for. Each is a process, so that a test can freeze it.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::post;
use http_body_util::{BodyExt, Full};
use rdkafka::mocking::MockCluster;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use tokio::net::TcpListener;

/// `condition` is `Slow`, `Rejecting`, `RejectingCommits`, or anything else for a healthy cluster.
pub fn kafka(condition: &str) -> Result<()> {
    let cluster = MockCluster::new(1)?;
    cluster.create_topic("writes", 1, 1)?;
    let refuse = |request, error| cluster.request_errors(request, &[error; 1_000]);
    match condition {
        "Slow" => cluster.broker_round_trip_time(1, Duration::from_millis(300))?,
        "Rejecting" => refuse(
            RDKafkaApiKey::Produce,
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
        ),
        "RejectingCommits" => refuse(
            RDKafkaApiKey::OffsetCommit,
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED,
        ),
        _ => {}
    }
    println!("listening on {}", cluster.bootstrap_servers());
    loop {
        thread::park();
    }
}

/// Takes OTLP over HTTP and gRPC, and appends each request's body to a file. Over HTTP it may
/// be `Slow` or `Rejecting`.
#[tokio::main(flavor = "current_thread")]
pub async fn collector(condition: &str, path: &str) -> Result<()> {
    let file = Arc::new(File::create(path)?);
    let store = move |body: Bytes| (&*file).write_all(&body).expect("the file is writable");
    let over_http = {
        let (store, is_rejecting) = (store.clone(), condition == "Rejecting");
        // Longer than the five seconds for which the SDK itself waits.
        let delay = Duration::from_millis(if condition == "Slow" { 5_500 } else { 0 });
        async move |body| {
            if is_rejecting {
                return StatusCode::BAD_REQUEST;
            }
            tokio::time::sleep(delay).await;
            store(body);
            StatusCode::OK
        }
    };
    let over_grpc = async move |body| {
        store(body);
        empty_grpc_answer()
    };
    let router = Router::new()
        .route("/v1/traces", post(over_http))
        .route("/{service}/Export", post(over_grpc));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    Ok(axum::serve(listener, router).await?)
}

fn empty_grpc_answer() -> impl IntoResponse {
    // An uncompressed message of no length.
    let message = Full::new(Bytes::from_static(&[0; 5]));
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", 0.into());
    let body = Body::new(message.with_trailers(async { Some(Ok(trailers)) }));
    ([("content-type", "application/grpc")], body)
}
