use std::sync::Mutex;
use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

type Writers = Option<Vec<Mutex<Task>>>;

#[derive(BoundedTeardown)]
struct Service {
    writers: Writers,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
