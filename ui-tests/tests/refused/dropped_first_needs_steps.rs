use teardown_core::BoundedTeardown;
use tokio::task::JoinHandle;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(drop_first)]
    writer: JoinHandle<u64>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
