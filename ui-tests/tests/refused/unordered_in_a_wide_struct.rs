use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Pool;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    task_0: Task,
    #[teardown]
    task_1: Task,
    #[teardown]
    task_2: Task,
    #[teardown]
    task_3: Task,
    #[teardown]
    task_4: Task,
    #[teardown]
    task_5: Task,
    #[teardown]
    task_6: Task,
    #[teardown]
    task_7: Task,
    #[teardown]
    task_8: Task,
    #[teardown]
    task_9: Task,
    #[teardown]
    task_10: Task,
    #[teardown]
    task_11: Task,
    #[teardown]
    task_12: Task,
    #[teardown]
    task_13: Task,
    #[teardown]
    task_14: Task,
    #[teardown]
    task_15: Task,
    #[teardown]
    task_16: Task,
    #[teardown]
    db: Pool,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
