//! tonic's services and its client.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use teardown_core::http::Server;
use teardown_core::worker::StopToken;
use teardown_core::{BoundedTeardown, Options, Status};
use teardown_http_tests::recipes::grpc::serve;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tonic::service::Routes;
use tonic::transport::Channel;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_health::server::health_reporter;

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

async fn client(address: &str, prefix: &str) -> HealthClient<Channel> {
    let endpoint = Channel::from_shared(format!("http://{address}")).unwrap();
    let origin = format!("http://{address}{prefix}").parse().unwrap();
    HealthClient::with_origin(endpoint.connect().await.unwrap(), origin)
}

/// A second health service, which answers only after the stop. It stands in for one that would need
/// generated code.
fn late_service(began: Arc<Notify>) -> Routes {
    let hold = move |request: Request, next: Next| {
        let stop = request.extensions().get::<StopToken>().unwrap().clone();
        began.notify_one();
        async move {
            stop.stopped().await;
            sleep(Duration::from_millis(200)).await;
            next.run(request).await
        }
    };
    let router = Router::new().nest_service("/late", health_reporter().1);
    router.layer(from_fn(hold)).into()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_in_flight_is_answered_and_a_health_watch_ended() {
    let ((listener, address), began) = (listen().await, Arc::new(Notify::new()));
    let grpc = serve(listener, late_service(began.clone()));
    let _silent = TcpStream::connect(&address).await.unwrap();
    let mut health = client(&address, "").await;
    let watching = health.watch(HealthCheckRequest::default()).await;
    let mut watch = watching.unwrap().into_inner();
    let mut next_status = async || Some(watch.message().await.unwrap()?.status());
    assert_eq!(next_status().await, Some(ServingStatus::Serving));
    let mut late = client(&address, "/late").await;
    let call = tokio::spawn(async move { late.check(HealthCheckRequest::default()).await });
    began.notified().await;

    let teardown = grpc.start_teardown();

    assert_eq!(next_status().await, Some(ServingStatus::NotServing));
    assert_eq!(next_status().await, None);
    call.await.unwrap().unwrap();
    let report = teardown.await;
    assert!(report.is_clean(), "{report}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watch_that_nothing_ends_is_named_and_cut() {
    let ((listener, address), (_reporter, service)) = (listen().await, health_reporter());
    let routes = Routes::new(service).into_axum_router();
    let server = Server::spawn(listener, routes.into_make_service());
    let mut health = client(&address, "").await;
    let watching = health.watch(HealthCheckRequest::default()).await;
    let mut watch = watching.unwrap().into_inner();
    watch.message().await.unwrap();

    let options = Options::new().timeout(Duration::from_secs(1));
    let report = server.start_teardown_with(options).await;

    assert_eq!(report.entry("Server").unwrap().status(), Status::Abandoned);
    let name = "waiting for POST /grpc.health.v1.Health/Watch from";
    assert!(report.to_string().contains(name), "{report}");
    watch.message().await.unwrap_err();
}

/// With a GOAWAY for each new connection, the client would fail again and again.
#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_comes_back_during_the_delay_is_served() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "60s")]
    struct Service {
        #[teardown(delay = "30s")]
        grpc: Server,
    }
    let ((listener, address), (_reporter, service)) = (listen().await, health_reporter());
    let routes = Routes::new(service).into_axum_router();
    let grpc = Server::spawn(listener, routes.into_make_service());
    let mut health = client(&address, "").await;
    health.check(HealthCheckRequest::default()).await.unwrap();

    let teardown = Service { grpc }.start_teardown();

    let (began, mut calls, mut failures) = (Instant::now(), 0, Vec::new());
    while calls < 500 && began.elapsed() < Duration::from_secs(20) {
        failures.extend(health.check(HealthCheckRequest::default()).await.err());
        calls += 1;
    }
    // tonic fails the call that it had queued when the one GOAWAY came, and does not retry it.
    assert!(failures.len() <= 1, "{failures:?}");
    teardown.interrupter().interrupt();
    drop(teardown.await);
}
