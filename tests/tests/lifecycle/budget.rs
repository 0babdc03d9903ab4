//! The timeout from the environment.

use std::time::Duration;

use crate::child::{BOUND, Setup, setup, within};

fn with(name: &str, value: &str, words: &str) -> Setup {
    let mut setup = setup(words);
    setup.command.env(name, value);
    setup
}

#[test]
fn the_variable_overrides_the_options_and_the_value_and_the_report_says_so() {
    for (text, words) in [("500ms", "options-timeout=600000"), ("0.5", "main")] {
        let setup = || with("TEARDOWN_TIMEOUT", text, &format!("stuck {words}"));
        let exit = within(BOUND, || setup().start().terminate());
        (exit.assert_closed(1)).assert_said("timeout 500ms, from TEARDOWN_TIMEOUT");
    }
}

#[test]
fn the_variable_bounds_start_up() {
    let setup = || with("TEARDOWN_TIMEOUT", "0.5", "start-up=hangs");
    within(BOUND, || setup().start().terminate()).assert_code(1);
}

#[test]
fn a_variable_that_is_no_duration_is_an_error_before_anything_is_opened() {
    for words in ["", "main"] {
        let exit = with("TEARDOWN_TIMEOUT", "soon", words).spawn().exit();
        (exit.assert_code(1).assert_said("TEARDOWN_TIMEOUT=")).assert_said("is not a duration");
        assert!(exit.stdout.is_empty(), "{exit:#?}");
    }
}

#[test]
fn with_no_timeout_a_stuck_client_is_given_up_before_the_supervisor_would_kill() {
    let setup = || with("FLY_APP_NAME", "shop", "no-timeout flushes-after-stuck");
    let exit = within(Duration::from_secs(5), || setup().start().terminate());
    (exit.assert_closed(1).assert_said("flushed\n"))
        .assert_said("timeout 3.50s, from the default under Fly");
}
