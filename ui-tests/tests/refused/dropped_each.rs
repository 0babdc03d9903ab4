use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(each = writer, shutdown = drop(writer))]
    writers: Vec<Task>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
