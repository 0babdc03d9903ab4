use teardown_core::BoundedTeardown;
use teardown_ui_tests::{Client, Pool};

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(with = db, shutdown = client.stop())]
    client: Client,
    db: Pool,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
