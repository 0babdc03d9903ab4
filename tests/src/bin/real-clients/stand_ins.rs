//! The servers that Debian has no package for. Each is a process, so that a test can freeze it.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::thread;

use anyhow::Result;
use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::routing::post;
use http_body_util::{BodyExt, Full};
use rdkafka::mocking::MockCluster;
use tokio::net::TcpListener;

pub fn kafka() -> Result<()> {
    let cluster = MockCluster::new(1)?;
    cluster.create_topic("writes", 1, 1)?;
    println!("listening on {}", cluster.bootstrap_servers());
    loop {
        thread::park();
    }
}

/// Takes OTLP over HTTP and gRPC, and appends each request's body to a file.
#[tokio::main(flavor = "current_thread")]
pub async fn collector(path: &str) -> Result<()> {
    let file = Arc::new(File::create(path)?);
    let store = move |body: Bytes| (&*file).write_all(&body).expect("the file is writable");
    let over_http = {
        let store = store.clone();
        async move |body| store(body)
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
