//! Repeated attributes, keys in any order, and commas in unusual places.

use std::collections::HashMap;

use teardown_core::BoundedTeardown;

use super::probe::{Probe, clean_paths};

#[rustfmt::skip]
#[derive(BoundedTeardown, Default)]
#[teardown(name = "forms",)]
#[teardown]
#[teardown(release_grace = "5s", timeout = "1m 30s")]
struct Service {
    #[teardown(await_termination = later.hits() == 2 && later.wait(remaining),)]
    #[teardown()]
    #[teardown(shutdown = later.hit(), after = [earlier,],)]
    later: Probe,
    #[teardown(
        await_termination = HashMap::<u8, u8>::new().into_iter().fold(true, |all, (a, b)| all && a < b),
        shutdown = if true { earlier.wait(remaining) } else { false } && earlier.hits() == 1,
    )]
    earlier: Probe,
    #[teardown(await_termination = HashMap::<u8, u8>::new().is_empty() || 1 < 2, after = later, name = "commas")]
    last: (),
}

#[test]
fn keys_add_up_in_any_order() {
    let probe = Probe::default();
    let (later, earlier) = (probe.clone(), probe.clone());
    assert_eq!(
        clean_paths(Service {
            later,
            earlier,
            last: ()
        }),
        ["later", "earlier", "commas"]
    );
    assert_eq!(probe.hits(), 3);
}
