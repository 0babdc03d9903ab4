use std::sync::Arc;
use teardown_core::BoundedTeardown;
use tokio::task::JoinHandle;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(last_owner)]
    writer: Arc<JoinHandle<u64>>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
