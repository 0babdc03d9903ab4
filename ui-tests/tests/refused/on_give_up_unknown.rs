use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(on_give_up = abort, shutdown = db.drain().await)]
    db: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
