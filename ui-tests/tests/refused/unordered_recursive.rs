use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
struct Node {
    #[teardown]
    children: Vec<Branch>,
}

#[derive(BoundedTeardown)]
struct Branch {
    #[teardown]
    task: Task,
    #[teardown]
    node: Box<Node>,
}

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    root: Node,
    #[teardown]
    db: Pool,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
