//! The recipe for actix-web, with a late route and a stuck one.

use std::sync::LazyLock;
use std::time::Duration;

use actix_web::web;
use anyhow::Result;
use teardown_core::{BoundedTeardown, Plan};
use tokio_util::sync::CancellationToken;

use crate::recipes;

pub static SIGNALLED: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

pub fn start_actix() -> Result<Plan> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    println!("listening on {}", listener.local_addr()?);
    Ok(recipes::actix::serve(listener, actix_routes)?.into_plan())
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
