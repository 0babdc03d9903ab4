mod service;
mod store;
#[cfg(test)]
mod tests;

use service::Service;
use teardown_core::lifecycle::Lifecycle;

fn main() {
    tracing_subscriber::fmt().without_time().init();
    let address = std::env::var("ADDRESS").unwrap_or("127.0.0.1:8080".into());
    Lifecycle::main(async |_| Service::start(&address, "orders".as_ref()).await)
}
