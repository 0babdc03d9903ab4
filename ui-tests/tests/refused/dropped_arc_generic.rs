use std::sync::Arc;
use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
struct Service<T: Send + Sync> {
    #[teardown(shutdown = drop(store))]
    store: Arc<T>,
}

fn main() {
    let _ = |service: Service<u8>| service.start_teardown().close();
}
