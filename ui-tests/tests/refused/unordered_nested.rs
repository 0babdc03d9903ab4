use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
struct Http {
    #[teardown]
    task: Task,
    #[teardown(after = task)]
    cache: Pool,
}

#[derive(BoundedTeardown)]
struct Stores {
    #[teardown]
    db: Pool,
}

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    http: Http,
    #[teardown]
    stores: Stores,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
