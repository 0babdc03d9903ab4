//! A `Lifecycle` that is installed in a test's own child process.

use teardown_core::BoundedShutdown;
use teardown_core::lifecycle::Lifecycle;
use teardown_tests::child::in_child_with;
use teardown_tests::process::resident_bytes;

pub const NO_SUPERVISOR: &[(&str, &str)] = &[("NOTIFY_SOCKET", ""), ("TEARDOWN_TIMEOUT", "600")];

pub fn install() -> Lifecycle {
    let missing = concat!(env!("CARGO_TARGET_TMPDIR"), "/no-termination-log");
    let builder = Lifecycle::builder().termination_log(missing);
    builder.install().unwrap()
}

#[test]
fn nothing_is_kept_of_a_run_that_has_ended() {
    in_child_with(NO_SUPERVISOR, || {
        let lifecycle = install();
        lifecycle.request("now");
        let run = |times| {
            for _ in 0..times {
                let ended = lifecycle.run(BoundedShutdown::new("client").shutdown(|| ()));
                assert_eq!(ended.exit_code(), 0);
            }
            resident_bytes()
        };
        let (before, after) = (run(1000), run(5000));
        // One that stayed allocated would cost more than a kilobyte.
        assert!(after < before + 5000 * 400, "from {before} to {after}");
    });
}
