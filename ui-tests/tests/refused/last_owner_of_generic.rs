use std::sync::Arc;
use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
struct Service<T> {
    #[teardown(last_owner)]
    db: Arc<T>,
}

fn main() {
    let _ = |service: Service<u8>| service.start_teardown().close();
}
