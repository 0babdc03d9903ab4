use teardown_core::BoundedTeardown;
use teardown_core::worker::Worker;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
enum Service {
    Remote(#[teardown] Pool),
    Local(Worker),
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
