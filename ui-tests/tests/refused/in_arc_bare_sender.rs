use std::sync::mpsc::Sender;

use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Service {
    #[teardown]
    jobs: Sender<()>,
}

fn main() {
    let _ = |service: std::sync::Arc<Service>| service.start_teardown().close();
}
