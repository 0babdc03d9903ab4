use axum::Router;
use teardown_core::http::Server;
use tokio::net::TcpListener;

fn serve(listener: TcpListener, router: Router) -> Server {
    Server::spawn(listener, router)
}

fn main() {
    _ = serve;
}
