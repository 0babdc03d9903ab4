use teardown_core::BoundedTeardown;
use teardown_core::gate::Gate;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Service {
    #[teardown]
    writes: Gate,
    #[teardown(shutdown = journal.stop())]
    journal: Client,
}

fn main() {
    let _ = |service: std::sync::Arc<Service>| service.start_teardown().close();
}
