use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Pool;

macro_rules! service {
    ($name:ident: $type:ty) => {
        #[derive(BoundedTeardown)]
        struct Service {
            #[teardown]
            http: Task,
            #[teardown]
            $name: $type,
        }
    };
}

service!(db: Pool);

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
