//! Enums, `in_arc`, `via` and the keys of order and time, written by a `macro_rules!` and under lints
//! that no `allow` may lift.

#![forbid(unsafe_code, unused, non_snake_case)]
#![forbid(
    unused_qualifications,
    unused_results,
    trivial_casts,
    elided_lifetimes_in_paths
)]
#![forbid(missing_debug_implementations, let_underscore_drop)]
#![deny(clippy::pedantic)]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use teardown_core::BoundedTeardown;

use super::probe::{Probe, clean_paths};

#[derive(BoundedTeardown, Debug)]
#[allow(clippy::used_underscore_binding)]
enum Recipe {
    Hit(#[teardown(shutdown = _0.hit())] Probe),
}

macro_rules! state {
    ($name:ident, $flag:ident, $first:ident, $choice:ident, $via:expr, $stop:expr, $label:expr, $pause:expr) => {
        #[derive(BoundedTeardown, Debug, Default)]
        #[teardown($flag, name = $label, on_give_up = $choice)]
        struct $name {
            #[teardown(last, with = log, reserve = self.pause * 2, shutdown = $stop, release = log.hit())]
            client: Probe,
            #[teardown(before = $first, via = $via)]
            early: Probe,
            #[teardown(delay = $pause * 2, each = item in [$first.clone()], via = Recipe::Hit(item))]
            $first: Probe,
            #[teardown(handle = armed.clone(), shutdown = armed.hit_later().await, release = handle.hit())]
            armed: Probe,
            #[teardown]
            locked: Mutex<Option<Recipe>>,
            log: Probe,
            pause: Duration,
        }
    };
}

state! {
    State, in_arc, second, cancel,
    Recipe::Hit(early.clone()), { client.hit(); log.hit() }, format!("{:?}", self.pause),
    self.pause + Duration::from_millis(1)
}

#[test]
fn an_in_arc_struct_takes_its_keys_from_both_sides() {
    let state = Arc::new(State::default());
    assert_eq!(
        clean_paths(Arc::clone(&state)),
        ["client", "early", "second[0]", "armed"]
    );
    let probes = [
        &state.client,
        &state.early,
        &state.second,
        &state.armed,
        &state.log,
    ];
    assert_eq!(probes.map(Probe::hits), [1, 1, 1, 2, 2]);
}

macro_rules! backends {
    ($($variant:ident { $field:ident => $via:expr }),*) => {
        #[derive(BoundedTeardown, Debug)]
        enum Backend<T: Into<Probe>> {
            $($variant { #[teardown(via = $via)] $field: T },)*
            Off,
        }
    };
}

backends! {
    Blocking { db => Recipe::Hit(db.into()) },
    Async { queue => { let queue = queue.into(); queue.hit_later().await; Recipe::Hit(queue) } }
}

#[test]
fn an_enum_takes_its_variants_from_the_caller() {
    let probe = Probe::default();
    let (db, queue) = (probe.clone(), probe.clone());
    let backends = [
        Backend::Blocking { db },
        Backend::Async { queue },
        Backend::Off,
    ];
    assert_eq!(clean_paths(backends), ["[0].db", "[1].queue"]);
    assert_eq!(probe.hits(), 3);
}
