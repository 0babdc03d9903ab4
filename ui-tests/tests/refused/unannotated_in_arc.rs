use std::sync::Mutex;
use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Service {
    writer: Mutex<Option<Task>>,
}

fn main() {
    let _ = |service: std::sync::Arc<Service>| service.start_teardown().close();
}
