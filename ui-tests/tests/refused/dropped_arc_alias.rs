use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_ui_tests::Pool;

type Store = Option<Arc<Pool>>;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(shutdown = drop(store))]
    store: Store,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
