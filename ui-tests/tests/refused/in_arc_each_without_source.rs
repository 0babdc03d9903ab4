use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Service {
    #[teardown(each = db, shutdown = db.stop())]
    pool: Vec<Client>,
}

fn main() {
    let _ = |service: std::sync::Arc<Service>| service.start_teardown().close();
}
