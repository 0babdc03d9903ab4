use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(before = b, after = b, shutdown = a.stop())]
    a: Client,
    #[teardown(shutdown = b.stop())]
    b: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
