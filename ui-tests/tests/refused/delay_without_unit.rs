use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(delay = 5, shutdown = http.stop())]
    http: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
