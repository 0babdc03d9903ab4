use axum::{Router, routing::get};
use teardown_core::{BoundedTeardown, http::Server, lifecycle::Lifecycle};
use tokio::net::TcpListener;

#[derive(BoundedTeardown)]
#[teardown(timeout = "10s")]
struct Service {
    #[teardown]
    http: Server,
}

async fn start(_: Lifecycle) -> anyhow::Result<Service> {
    let address = std::env::var("ADDRESS").unwrap_or("127.0.0.1:8080".into());
    let listener = TcpListener::bind(address).await?;
    println!("listening on {}", listener.local_addr()?);

    let routes = Router::new().route("/", get(async || "open\n"));
    let http = Server::spawn(listener, routes.into_make_service());
    Ok(Service { http })
}

fn main() {
    Lifecycle::main(start)
}
