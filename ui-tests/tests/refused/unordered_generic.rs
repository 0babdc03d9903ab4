use teardown_core::BoundedTeardown;
use teardown_ui_tests::Pool;
use tokio::task::JoinHandle;

#[derive(BoundedTeardown)]
struct Service<T> {
    #[teardown(await_termination = writer.await.map(drop))]
    writer: JoinHandle<T>,
    #[teardown]
    db: Pool,
}

fn main() {
    let _ = |service: Service<u8>| service.start_teardown().close();
}
