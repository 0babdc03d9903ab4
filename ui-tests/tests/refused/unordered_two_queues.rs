use teardown_core::BoundedTeardown;
use teardown_ui_tests::Mailbox;

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    emails: Mailbox,
    #[teardown]
    audit: Mailbox,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
