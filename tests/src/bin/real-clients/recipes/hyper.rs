use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, server::graceful::GracefulShutdown, service::TowerToHyperService};
use teardown_core::BoundedTeardown;
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

#[derive(BoundedTeardown)]
pub struct Hyper {
    #[teardown]
    stop: CancellationToken,
    #[teardown(via = connections.await?)]
    connections: JoinHandle<GracefulShutdown>,
}

pub fn serve(listener: TcpListener, service: axum::Router) -> Hyper {
    let stop = CancellationToken::new();
    let connections = tokio::spawn(accept(listener, service, stop.clone()));
    Hyper { stop, connections }
}

async fn accept(
    listener: TcpListener,
    service: axum::Router,
    stop: CancellationToken,
) -> GracefulShutdown {
    let connections = GracefulShutdown::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let Ok((socket, _)) = accepted else {
            // Most likely out of file descriptors, which takes a while to pass.
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            continue;
        };
        let service = TowerToHyperService::new(service.clone());
        let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), service);
        tokio::spawn(connections.watch(connection));
    }
    connections
}
