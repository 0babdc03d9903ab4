use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;

macro_rules! service {
    ($name:ident: $type:ty) => {
        #[derive(BoundedTeardown)]
        struct Service {
            #[teardown(shutdown = drop($name))]
            $name: $type,
        }
    };
}

service!(writer: Task);

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
