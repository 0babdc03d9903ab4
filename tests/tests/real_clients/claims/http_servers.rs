use std::sync::mpsc;

use actix_web::{App, HttpServer, web};
use axum::Router;
use axum::extract::ws::WebSocketUpgrade;
use axum::routing::any;
use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_tests::PATIENCE;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use super::assert_clean;
use crate::http::Request;
use crate::recipes;
use crate::serving::{assert_echoes, open_websocket};

#[test]
fn looks_clean_axum_with_a_websocket_that_nothing_tracks() {
    let echo = async |request: WebSocketUpgrade| {
        request.on_upgrade(async |mut socket| {
            while let Some(Ok(message)) = socket.recv().await {
                _ = socket.send(message).await;
            }
        })
    };
    let runtime = Runtime::new().unwrap();
    let _context = runtime.enter();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let http = recipes::http::serve(listener, Router::new().route("/chat", any(echo)));
    let mut socket = open_websocket(&address);

    assert_clean(&http.start_teardown().close());

    assert_echoes(&mut socket);
}

#[test]
fn looks_clean_actix_when_its_own_timeout_drops_a_request() {
    let (began, holding) = mpsc::channel();
    let stuck = move || {
        began.send(()).unwrap();
        std::future::pending::<&str>()
    };
    let runtime = Runtime::new().unwrap();
    let _context = runtime.enter();
    let app = move || App::new().route("/stuck", web::post().to(stuck.clone()));
    let server = HttpServer::new(app)
        .shutdown_timeout(0)
        .bind("127.0.0.1:0")
        .unwrap();
    let address = server.addrs()[0].to_string();
    let http = Task::spawn("http", |stop| server.shutdown_signal(stop.stopped()).run());
    let request = Request::send(&address, "/stuck").unwrap();
    holding.recv_timeout(PATIENCE).unwrap();

    assert_clean(&http.start_teardown().close());

    assert_eq!(request.response(), "");
}
