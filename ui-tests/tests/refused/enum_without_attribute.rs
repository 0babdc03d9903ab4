use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
enum Service {
    Open(Client),
    Closed,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
