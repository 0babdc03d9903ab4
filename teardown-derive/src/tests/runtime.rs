//! A proc-macro crate can export nothing but macros, so a few facts stand here and in the runtime.
//! These tests keep the two the same.

use std::time::Duration;

use teardown_core::__private::describe;
use teardown_core::{BoundedShutdown, BoundedTeardown};

use crate::document::escape::visible;
use crate::document::html::DEFAULT_TIMEOUT;
use crate::parse::duration::CEILING;

#[test]
fn both_escape_the_same_characters() {
    let every_character = String::from_iter('\0'..=char::MAX).leak();
    let in_runtime = describe::<()>(every_character, &[], &[]).to_string();
    let in_macro = visible(every_character);
    let mut pairs = in_runtime.chars().zip(in_macro.chars());
    assert_eq!(pairs.find(|(a, b)| a != b), None);
    assert_eq!(in_runtime.len(), in_macro.len());
}

#[test]
fn the_documented_default_timeout_is_the_runtimes() {
    let report = BoundedShutdown::new("client").start_teardown().close();
    assert_eq!(
        humantime::parse_duration(DEFAULT_TIMEOUT),
        Ok(report.timeout())
    );
}

#[test]
fn the_longest_literal_is_where_the_runtime_saturates() {
    let plan = BoundedShutdown::new("client")
        .timeout(Duration::MAX)
        .into_plan();
    assert_eq!(plan.timeout(), Some(CEILING));
}
