use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    http: Task,
    #[teardown]
    cleaner: Task,
    #[teardown(after = http)]
    db: Pool,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
