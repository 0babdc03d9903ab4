use teardown_core::BoundedTeardown;
use teardown_core::SharedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Pool;
use tokio::runtime::Runtime;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    http: Task,
    #[teardown]
    db: Pool,
    #[teardown]
    runtime: Runtime,
    #[teardown]
    shared: SharedTeardown<Pool>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
