use std::{path::Path, sync::Arc, time::Duration};

use axum::{Router, extract::State, http::StatusCode, routing::post};
use teardown_core::{BoundedTeardown, http::Server, worker::Queue};
use tokio::net::TcpListener;

use crate::store::Store;

#[derive(BoundedTeardown)]
#[teardown(timeout = "10s")]
pub struct Service {
    #[teardown]
    http: Server,
    #[teardown(after = http)]
    pub orders: Queue<String>,
    #[teardown(after = orders, reserve = "2s")]
    store: Arc<Store>,
}

impl Service {
    pub async fn start(address: &str, path: &Path) -> anyhow::Result<Self> {
        let store = Arc::new(Store::open(path)?);
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);

        let shared = Arc::clone(&store);
        let orders = Queue::builder("orders").capacity(80).workers(4);
        let orders = orders.spawn(async move |order: String| {
            tokio::time::sleep(Duration::from_millis(200)).await; // brews it
            shared.save(&order)
        });

        let routes = Router::new().route("/orders", post(take_order));
        let routes = routes.with_state(orders.clone());
        let http = Server::spawn(listener, routes.into_make_service());
        Ok(Self {
            http,
            orders,
            store,
        })
    }
}

async fn take_order(orders: State<Queue<String>>, order: String) -> (StatusCode, &'static str) {
    match orders.send(order).await {
        Ok(()) => (StatusCode::ACCEPTED, "accepted\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "closed\n"),
    }
}
