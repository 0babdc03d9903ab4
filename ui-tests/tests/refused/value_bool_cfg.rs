use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[cfg_attr(any(), teardown(await_termination = ()))]
    #[teardown(shutdown = db.wait(remaining))]
    db: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
