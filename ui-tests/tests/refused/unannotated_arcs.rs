use std::sync::Arc;
use std::sync::Mutex;
use teardown_core::BoundedTeardown;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
struct Service {
    pools: Vec<Arc<Mutex<Pool>>>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
