use teardown_core::BoundedTeardown;
use teardown_core::worker::Worker;

#[derive(BoundedTeardown)]
enum Service {
    Running(#[teardown(shutdown = drop(_0))] Option<Worker>),
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
