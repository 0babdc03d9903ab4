use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
struct Service {
    #[cfg(any())]
    absent: Task,
    #[cfg_attr(any(), teardown)]
    writer: Task,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
