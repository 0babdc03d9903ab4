use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
struct Service {
    db: Option<Arc<Pool>>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
