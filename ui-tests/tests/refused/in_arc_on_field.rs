use std::sync::Arc;

use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

#[derive(BoundedTeardown)]
struct Owner {
    #[teardown(in_arc)]
    db: Arc<Client>,
}

fn main() {
    let _ = |service: Owner| service.start_teardown().close();
}
