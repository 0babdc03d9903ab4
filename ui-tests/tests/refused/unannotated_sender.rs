use std::sync::mpsc::Sender;
use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
struct Service {
    jobs: Sender<String>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
