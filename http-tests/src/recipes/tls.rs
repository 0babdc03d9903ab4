use std::sync::Arc;

use teardown_core::http::Server;
use tokio::net::TcpListener;
use tokio_rustls::{TlsAcceptor, rustls::ServerConfig};

pub fn serve(listener: TcpListener, router: axum::Router, mut tls: ServerConfig) -> Server {
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    Server::builder()
        .wrap_socket(move |socket| acceptor.accept(socket))
        .spawn(listener, router.into_make_service())
}
