//! `serve KIND ADDRESS DELAY_IN_MS` serves the same routes in one of several ways, until SIGTERM.

use std::env;
use std::time::Duration;

use anyhow::{Result, bail};
use axum::extract::Path;
use axum::serve::ListenerExt;
use axum::{Router, routing::get};
use teardown_core::{BoundedTeardown, http::Server, lifecycle::Lifecycle};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

#[derive(BoundedTeardown)]
#[teardown(timeout = "15s")]
struct Service {
    #[teardown(delay = self.delay)]
    http: Option<Server>,
    delay: Duration,
}

fn routes() -> Router {
    let sleep = async |Path(millis): Path<u64>| {
        tokio::time::sleep(Duration::from_millis(millis)).await;
        "done"
    };
    Router::new()
        .route("/", get(async || "done"))
        .route("/sleep/{millis}", get(sleep))
}

fn terminated() -> Result<impl Future<Output = ()>> {
    let mut signals = signal(SignalKind::terminate())?;
    Ok(async move { _ = signals.recv().await })
}

#[tokio::main]
async fn main() -> Result<()> {
    let [_, kind, address, delay] = &Vec::from_iter(env::args())[..] else {
        bail!("usage: serve ours|dropped|axum|tonic ADDRESS DELAY_IN_MS");
    };
    match kind.as_str() {
        "ours" | "dropped" => {
            let lifecycle = Lifecycle::install()?;
            let listener = TcpListener::bind(address).await?;
            let builder = Server::builder().readiness("/ready");
            let http = builder.spawn(listener, routes().into_make_service());
            let service = Service {
                http: (kind == "ours").then_some(http),
                delay: Duration::from_millis(delay.parse()?),
            };
            lifecycle.run_async(service).await.exit()
        }
        "axum" => {
            let terminated = terminated()?;
            let listener = TcpListener::bind(address).await?;
            let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
            let serving = axum::serve(listener, routes().into_make_service());
            Ok(serving.with_graceful_shutdown(terminated).await?)
        }
        #[cfg(feature = "peers")]
        "tonic" => {
            let mut server = tonic::transport::Server::builder().accept_http1(true);
            let server = server.add_routes(routes().into());
            Ok((server.serve_with_shutdown(address.parse()?, terminated()?)).await?)
        }
        _ => bail!("no server is called {kind}"),
    }
}
