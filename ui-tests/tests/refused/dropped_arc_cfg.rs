use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[cfg_attr(all(), teardown(shutdown = drop(store)))]
    store: Arc<Client>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
