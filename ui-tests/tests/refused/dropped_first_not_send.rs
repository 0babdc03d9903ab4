use std::rc::Rc;
use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
struct Inner {
    #[teardown(drop_first)]
    local: Rc<u8>,
    #[teardown]
    task: Task,
}

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(drop_first)]
    inner: Inner,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
