use std::collections::HashMap;
use teardown_core::BoundedTeardown;
use teardown_core::Guard;
use teardown_core::worker::Task;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(each = task, via = task)]
    tasks: Vec<Task>,
    #[teardown]
    pools: Guard<HashMap<String, Pool>>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
