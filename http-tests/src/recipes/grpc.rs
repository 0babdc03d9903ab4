use teardown_core::{BoundedTeardown, http::Server};
use tokio::net::TcpListener;
use tonic::service::Routes;
use tonic_health::{ServingStatus, server::HealthReporter};

#[derive(BoundedTeardown, Debug)]
pub struct Grpc {
    #[teardown(shutdown = withdraw(&mut health, "").await)]
    health: HealthReporter,
    #[teardown(after = health)]
    server: Server,
}

pub fn serve(listener: TcpListener, routes: Routes) -> Grpc {
    let (health, health_service) = tonic_health::server::health_reporter();
    let router = routes.add_service(health_service).into_axum_router();
    let server = Server::spawn(listener, router.into_make_service());
    Grpc { health, server }
}

/// Tells the service's watchers, and ends their streams. The whole server's name is empty.
async fn withdraw(health: &mut HealthReporter, service: &str) {
    let status = ServingStatus::NotServing;
    health.set_service_status(service, status).await;
    health.clear_service_status(service).await;
}
