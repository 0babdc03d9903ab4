use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
struct Service {
    writer: Task,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
