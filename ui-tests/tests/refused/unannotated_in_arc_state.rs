use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_core::gate::Gate;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct State {
    #[teardown]
    writes: Gate,
}

#[derive(BoundedTeardown)]
struct Service {
    state: Arc<State>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
