use teardown_core::BoundedTeardown;
use tokio::task::JoinHandle;

type Writer = JoinHandle<u64>;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(release = { std::mem::drop(writer); })]
    writer: Writer,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
