use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
enum Service {
    Remote(#[teardown] Task, #[teardown] Pool),
    Off,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
