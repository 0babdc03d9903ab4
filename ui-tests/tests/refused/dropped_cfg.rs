use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
struct Service {
    #[cfg_attr(any(), teardown)]
    #[cfg_attr(all(), teardown(shutdown = drop(writer)))]
    writer: Task,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
