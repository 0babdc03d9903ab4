use std::sync::Mutex;
use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Service {
    #[teardown(each = task in tasks.lock().unwrap().split_off(0), shutdown = drop(task))]
    tasks: Mutex<Vec<Task>>,
}

fn main() {
    let _ = |service: std::sync::Arc<Service>| service.start_teardown().close();
}
