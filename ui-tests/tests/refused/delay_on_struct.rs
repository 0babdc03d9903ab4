use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
#[teardown(delay = "5s")]
struct Service {
    #[teardown(shutdown = http.stop())]
    http: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
