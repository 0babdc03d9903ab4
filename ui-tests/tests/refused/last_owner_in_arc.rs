use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Service {
    #[teardown(last_owner)]
    db: Arc<Pool>,
}

fn main() {
    let _ = |service: std::sync::Arc<Service>| service.start_teardown().close();
}
