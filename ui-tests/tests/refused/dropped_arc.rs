use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    http: Task,
    #[teardown(shutdown = drop(store))]
    store: Arc<Client>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
