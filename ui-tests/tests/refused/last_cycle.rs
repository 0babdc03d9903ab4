use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(last, before = traces, shutdown = logs.stop())]
    logs: Client,
    #[teardown(last, before = logs, shutdown = traces.stop())]
    traces: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
