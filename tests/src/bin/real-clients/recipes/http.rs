use axum::{Extension, Router};
use teardown_core::worker::Task;
use tokio::net::TcpListener;

pub fn serve(listener: TcpListener, router: Router) -> Task {
    Task::spawn("http", |stop| {
        axum::serve(listener, router.layer(Extension(stop.clone())))
            .with_graceful_shutdown(stop.stopped())
            .into_future()
    })
}
