use std::sync::mpsc::Sender;
use teardown_core::BoundedTeardown;
use teardown_core::worker::Task;
use teardown_ui_tests::Mailbox;

#[derive(BoundedTeardown)]
struct Mailer<T> {
    #[teardown]
    queue: Option<(Mailbox, Sender<T>)>,
}

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    http: Task,
    #[teardown]
    mailer: Mailer<u8>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
