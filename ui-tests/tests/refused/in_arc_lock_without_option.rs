use std::sync::Mutex;
use std::thread::JoinHandle;

use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Service {
    #[teardown]
    thread: Mutex<JoinHandle<()>>,
}

fn main() {
    let _ = |service: std::sync::Arc<Service>| service.start_teardown().close();
}
