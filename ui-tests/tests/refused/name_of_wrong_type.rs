use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
#[teardown(name = self.shard)]
struct Service {
    #[teardown(shutdown = db.stop())]
    db: Client,
    shard: u32,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
