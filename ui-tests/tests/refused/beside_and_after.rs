use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(before = db, shutdown = http.stop())]
    http: Client,
    #[teardown(beside = http, shutdown = db.stop())]
    db: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
