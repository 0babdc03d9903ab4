use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
#[teardown(partial = Parts)]
enum Service {
    Open(#[teardown(shutdown = _0.stop())] Client),
    Closed,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
