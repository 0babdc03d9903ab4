//! Tests that reach inside the crate.

#[cfg(teardown_model)]
pub(crate) mod model;
mod simulation;

/// `TEARDOWN_SEED` picks other random teardowns and schedules than the usual ones.
fn seed() -> u64 {
    let chosen = std::env::var("TEARDOWN_SEED").ok();
    chosen.map_or(0, |seed| {
        seed.parse().expect("TEARDOWN_SEED must be a whole number")
    })
}
