use teardown_core::BoundedTeardown;
use teardown_ui_tests::Client;

macro_rules! service {
    ($name:ident: $type:ty) => {
        #[derive(BoundedTeardown)]
        struct Service {
            #[teardown(shutdown = $name.wait(remaining))]
            $name: $type,
        }
    };
}

service!(db: Client);

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
