use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct State {
    #[teardown(shutdown = db.stop())]
    db: Client,
}

#[derive(BoundedTeardown)]
struct Owner {
    #[teardown]
    state: State,
}

fn main() {
    let _ = |service: Owner| service.start_teardown().close();
}
