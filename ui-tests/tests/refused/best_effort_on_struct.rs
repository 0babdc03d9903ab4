use teardown_core::BoundedTeardown;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
#[teardown(best_effort)]
struct Service {
    #[teardown]
    db: Pool,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
