//! Structs that a `macro_rules!` writes, where names and steps have different hygiene.

use std::time::Duration;

use teardown_core::{BoundedTeardown, Guard};

use super::probe::{Probe, clean_paths};

macro_rules! from_outside {
    ($name:ident, $timeout:literal, $($field:ident: $ty:ty => $stop:expr, $wait:expr;)*) => {
        #[derive(BoundedTeardown)]
        #[teardown(timeout = $timeout)]
        struct $name {
            $(#[teardown(shutdown = $stop, await_termination = $wait)] $field: $ty,)*
        }
    };
}

from_outside! {
    Outside, "30s",
    first: Probe => first.hit(), first.wait(remaining);
    second: Probe => second.hit_later().await, !format!("{remaining:?}").is_empty();
}

#[test]
fn names_types_and_steps_are_passed_in() {
    let probe = Probe::default();
    let (first, second) = (probe.clone(), probe.clone());
    assert_eq!(clean_paths(Outside { first, second }), ["first", "second"]);
    assert_eq!(probe.hits(), 3);
}

macro_rules! mixed {
    ($name:ident, $twin:ident, $earlier:ident, $method:ident, $stop:expr, $release:expr, $cap:expr) => {
        #[derive(BoundedTeardown)]
        #[teardown(timeout = self.budget, partial = $twin)]
        struct $name {
            #[teardown(shutdown = $earlier.$method(), timeout = $cap)]
            $earlier: Probe,
            #[teardown(
                                after = $earlier,
                                with = log,
                                handle = client.clone(),
                                shutdown = $stop,
                                await_termination = client.wait(remaining) && log.wait(remaining),
                                release = $release,
                            )]
            client: Probe,
            log: Probe,
            budget: Duration,
        }
    };
}

mixed! {
    Mixed, MixedParts, early, hit,
    { client.hit(); log.hit() }, handle.wait(remaining), self.budget / 2
}

#[test]
fn the_macro_and_its_caller_mention_the_same_names() {
    let probe = Probe::default();
    let parts = Guard::new(MixedParts {
        early: Some(probe.clone()),
        client: Some(probe.clone()),
        log: Some(probe.clone()),
        budget: Some(Duration::from_secs(30)),
    });
    assert_eq!(
        clean_paths(MixedParts::finish(parts).unwrap()),
        ["early", "client"]
    );
    assert_eq!(probe.hits(), 6);
}

macro_rules! forwarded {
    ($(#[$outer:meta])* struct $name:ident { $(#[$inner:meta] $field:ident: $ty:ty,)* }) => {
        #[derive(BoundedTeardown)]
        $(#[$outer])*
        struct $name { $(#[$inner] $field: $ty,)* }
    };
}

forwarded! {
    #[teardown(timeout = "30s")]
    struct Forwarded {
        #[teardown(each = probe, await_termination = probe.wait(remaining))]
        pool: Vec<Probe>,
    }
}

#[test]
fn whole_attributes_are_passed_in() {
    let probe = Probe::default();
    let pool = vec![probe.clone()];
    assert_eq!(clean_paths(Forwarded { pool }), ["pool[0]"]);
    assert_eq!(probe.hits(), 1);
}
