use std::sync::Arc;
use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(last_owner)]
    db: Arc<std::cell::Cell<u8>>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
