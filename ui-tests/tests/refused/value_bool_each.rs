use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(each = db, shutdown = db.wait(remaining))]
    shards: Vec<Client>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
