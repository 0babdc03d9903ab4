use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Service {
    #[teardown(shutdown = db.wait(remaining))]
    db: Client,
}

fn main() {
    let _ = |service: std::sync::Arc<Service>| service.start_teardown().close();
}
