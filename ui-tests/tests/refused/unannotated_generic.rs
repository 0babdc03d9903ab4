use teardown_core::BoundedTeardown;
use tokio::task::JoinHandle;

#[derive(BoundedTeardown)]
struct Service<T> {
    writer: JoinHandle<T>,
}

fn main() {
    let _ = |service: Service<u8>| service.start_teardown().close();
}
