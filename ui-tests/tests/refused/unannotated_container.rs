use std::collections::HashMap;
use teardown_core::BoundedTeardown;
use tokio::task::JoinHandle;

#[derive(BoundedTeardown)]
struct Service {
    writers: HashMap<u32, (String, JoinHandle<u64>)>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
