use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
#[teardown(partial = Parts)]
struct Service {
    writer: Task,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
