//! The recipes for servers, each with a late route and a stuck one.

use std::sync::LazyLock;
use std::time::Duration;

use actix_web::web;
use anyhow::Result;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::{Router, routing::post};
use teardown_core::{BoundedTeardown, Plan};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::recipes;

pub static SIGNALLED: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

pub fn start(name: &str) -> Result<Plan> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    println!("listening on {}", listener.local_addr()?);
    if name == "actix" {
        return Ok(recipes::actix::serve(listener, actix_routes)?.into_plan());
    }
    let listener = TcpListener::from_std(listener)?;
    Ok(match name {
        "grpc" => recipes::grpc::serve(listener, grpc_routes().into()).into_plan(),
        "hyper" => recipes::hyper::serve(listener, http_routes()).into_plan(),
        _ => recipes::websockets::serve(listener).into_plan(),
    })
}

/// Stays in flight until well into the teardown.
async fn late() -> &'static str {
    println!("holding a request");
    SIGNALLED.cancelled().await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    "answered"
}

pub async fn stuck() -> &'static str {
    println!("holding a request");
    std::future::pending().await
}

fn actix_routes(routes: &mut web::ServiceConfig) {
    routes.route("/late", web::post().to(late));
    routes.route("/stuck", web::post().to(stuck));
}

fn http_routes() -> Router {
    Router::new()
        .route("/late", post(late))
        .route("/stuck", post(stuck))
}

/// A second health service stands in for one that would need generated code.
fn grpc_routes() -> Router {
    let (_, service) = tonic_health::server::health_reporter();
    Router::new()
        .nest_service("/late", service)
        .layer(from_fn(async |request: Request, next: Next| {
            late().await;
            next.run(request).await
        }))
        .route("/stuck/{*method}", post(stuck))
}
