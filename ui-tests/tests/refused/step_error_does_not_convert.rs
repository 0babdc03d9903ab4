use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(await_termination = db.exit_code().ok_or(())? == 0)]
    db: Client,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
