use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(via = log.len())]
    db: Client,
    log: String,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
