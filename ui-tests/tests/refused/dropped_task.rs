use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(shutdown = drop(writer))]
    writer: Task,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
