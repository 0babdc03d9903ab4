use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_core::gate::Gate;
use teardown_core::worker::Task;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct State {
    #[teardown]
    writes: Gate,
}

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    http: Task,
    #[teardown]
    state: Arc<State>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
