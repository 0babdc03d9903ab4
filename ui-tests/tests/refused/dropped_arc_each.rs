use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(each = store, shutdown = drop(store))]
    stores: Vec<Arc<Client>>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
