use std::sync::mpsc::Sender;
use teardown_core::BoundedTeardown;
use teardown_core::gate::Gate;
use teardown_core::worker::Task;
use teardown_core::worker::Worker;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    http: Task,
    #[teardown]
    db: Pool,
    #[teardown]
    jobs: Sender<u8>,
    #[teardown]
    r#loop: Worker,
    #[teardown]
    writes: Gate,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
