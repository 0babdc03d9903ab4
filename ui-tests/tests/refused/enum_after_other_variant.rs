use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
enum Service {
    Open {
        #[teardown(after = spare, shutdown = db.stop())]
        db: Client,
    },
    Standby {
        #[teardown(shutdown = spare.stop())]
        spare: Client,
    },
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
