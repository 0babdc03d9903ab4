use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    http: Task,
    #[teardown(last_owner, shutdown = db.close())]
    db: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
