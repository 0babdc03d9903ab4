//! `Server` with tonic, rustls, curl and HAProxy.

mod grpc;
mod tls;

use std::time::Duration;

use teardown_http_tests::balancer::roll;

const SERVE: &str = env!("CARGO_BIN_EXE_serve");

#[test]
fn rolling_restarts_behind_a_balancer_fail_no_request() {
    for counts in roll(SERVE, Duration::from_secs(1), 6) {
        assert!(counts.answered > 100, "{counts:?}");
        assert_eq!((counts.refused, counts.lost), (0, 0));
    }
}

/// Shows that the test above can fail.
#[test]
fn rolling_restarts_with_no_delay_fail_some() {
    let counts = roll(SERVE, Duration::ZERO, 6);
    assert!(counts.iter().any(|it| it.lost > 0), "{counts:?}");
}

#[test]
fn a_bare_router_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/peers/refused/*.rs");
}
