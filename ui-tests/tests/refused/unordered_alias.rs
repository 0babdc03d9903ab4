use std::sync::Arc;
use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;
use tokio::task::JoinHandle;

type Writer = JoinHandle<u64>;
type Store = Arc<Client>;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(await_termination = writer.await.map(drop))]
    writer: Writer,
    #[teardown(shutdown = store.stop())]
    store: Store,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
