use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(skip)]
    log: Client,
    #[teardown(after = log, shutdown = db.stop())]
    db: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
