//! Makes a doctest of every Rust block in the manual. `http-tests` has the README's.

#[doc = include_str!("../../docs/attributes.md")]
mod attributes {}

#[doc = include_str!("../../docs/background-work.md")]
mod background_work {}

#[doc = include_str!("../../docs/built-in-impls.md")]
mod built_in_impls {}

#[doc = include_str!("../../docs/errors.md")]
mod errors {}

#[doc = include_str!("../../docs/operations.md")]
mod operations {}

#[doc = include_str!("../../docs/order-and-time.md")]
mod order_and_time {}

#[doc = include_str!("../../docs/testing.md")]
mod testing {}

#[doc = include_str!("../../docs/beyond-the-derive.md")]
mod beyond_the_derive {}

#[doc = include_str!("../../docs/reports.md")]
mod reports {}

#[cfg(unix)]
#[doc = include_str!("../../docs/troubleshooting.md")]
mod troubleshooting {}

#[doc = include_str!("../../docs/moving-over.md")]
mod moving_over {}
