use std::sync::Arc;
use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(shutdown = drop(store))]
    store: Arc<dyn Send + Sync>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
