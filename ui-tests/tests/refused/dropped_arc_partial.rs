use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
#[teardown(partial = Parts)]
struct Service {
    #[teardown(shutdown = drop(store))]
    store: Arc<Client>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
