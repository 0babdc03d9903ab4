use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
enum Service {
    Open(#[teardown(shutdown = drop(_0))] Arc<Client>),
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
