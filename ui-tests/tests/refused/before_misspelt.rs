use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(before = databse, shutdown = http.stop())]
    http: Client,
    #[teardown(shutdown = database.stop())]
    database: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
