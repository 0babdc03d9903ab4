use teardown_core::BoundedTeardown;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(skip, best_effort)]
    db: Pool,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
