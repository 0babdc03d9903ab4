//! The README's service: it takes orders over HTTP, and loses none that it has acknowledged.

use std::{env, fs::File, io::Write, sync::Arc};

use axum::{Router, http::StatusCode, routing::post};
use teardown_core::{BoundedTeardown, http::Server, lifecycle::Lifecycle, worker::Queue};

#[derive(BoundedTeardown)]
#[teardown(timeout = "20s")]
struct Service {
    #[teardown(delay = "5s")] // for a load balancer to see that `/ready` has turned
    http: Server,
    #[teardown(after = http)]
    orders: Queue<String>,
    #[teardown(after = orders, shutdown = journal.sync_all())]
    journal: Arc<File>,
}

impl Service {
    async fn start(_: Lifecycle) -> anyhow::Result<Self> {
        let address = env::var("ADDRESS").unwrap_or("127.0.0.1:8080".into());
        let listener = tokio::net::TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);

        let mut file = Arc::new(File::options().create(true).append(true).open("orders")?);
        let journal = file.clone();
        let orders = Queue::builder("orders").spawn(async move |order| writeln!(file, "{order:?}"));

        let queue = orders.clone();
        let refuse = |_| StatusCode::SERVICE_UNAVAILABLE;
        let take = async move |order: String| queue.send(order).await.map_err(refuse);
        let routes = Router::new().route("/orders", post(take));
        let http = Server::builder().readiness("/ready");
        let http = http.spawn(listener, routes.into_make_service());
        Ok(Self {
            http,
            orders,
            journal,
        })
    }
}

fn main() {
    tracing_subscriber::fmt().init();
    Lifecycle::main(Service::start)
}
