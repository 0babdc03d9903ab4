use teardown_core::BoundedTeardown;
use teardown_core::Guard;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Inner {
    #[teardown(shutdown = db.stop())]
    db: Client,
}

#[derive(BoundedTeardown)]
struct Service {
    inner: Guard<Inner>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
