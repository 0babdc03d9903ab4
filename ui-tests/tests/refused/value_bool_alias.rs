use teardown_core::BoundedTeardown;

type Finished = bool;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(shutdown = async { *done }.await, release = ())]
    done: Finished,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
