mod service;

use teardown_core::lifecycle::Lifecycle;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let lifecycle = Lifecycle::install()?;
    tracing_subscriber::fmt().without_time().init();

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    let service = service::Service::start(listener);

    lifecycle.run_async(service).await.exit()
}

#[cfg(test)]
mod tests;
