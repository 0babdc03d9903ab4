use teardown_core::{BoundedTeardown, worker::Task};
use tokio::net::TcpListener;
use tonic::service::Routes;
use tonic::transport::{Server, server::TcpIncoming};
use tonic_health::{ServingStatus, server::HealthReporter};

#[derive(BoundedTeardown)]
pub struct Grpc {
    #[teardown(shutdown = withdraw(&mut health, "").await)]
    health: HealthReporter,
    #[teardown(after = health)]
    server: Task,
}

pub fn serve(listener: TcpListener, routes: Routes) -> Grpc {
    let (health, health_service) = tonic_health::server::health_reporter();
    let server = Task::spawn("grpc", |stop| {
        Server::builder()
            .add_routes(routes.add_service(health_service))
            .serve_with_incoming_shutdown(TcpIncoming::from(listener), stop.stopped())
    });
    Grpc { health, server }
}

/// Tells the service's watchers, and ends their streams. The whole server's name is empty.
async fn withdraw(health: &mut HealthReporter, service: &str) {
    let status = ServingStatus::NotServing;
    health.set_service_status(service, status).await;
    health.clear_service_status(service).await;
}
