//! Fields named like keywords, or like the variables of the generated code.

use std::time::Duration;

use teardown_core::BoundedTeardown;

use super::probe::{Probe, clean_paths};

#[derive(BoundedTeardown)]
struct Keywords {
    #[teardown(shutdown = r#type.hit())]
    r#type: Probe,
    #[teardown(after = r#type, with = r#in, each = r#fn, shutdown = { r#fn.hit(); r#in.hit() })]
    r#match: Option<Probe>,
    r#in: Probe,
}

#[test]
fn raw_identifiers_are_reported_without_their_prefix() {
    let probe = Probe::default();
    let keywords = Keywords {
        r#type: probe.clone(),
        r#match: Some(probe.clone()),
        r#in: probe.clone(),
    };
    assert_eq!(clean_paths(keywords), ["type", "match[0]"]);
    assert_eq!(probe.hits(), 3);
}

#[derive(BoundedTeardown, Default)]
#[teardown(timeout = self.timeout + Duration::from_secs(30))]
struct Locals {
    #[teardown(with = [with, fields], shutdown = { line.hit(); with.hit(); fields.hit() })]
    line: Probe,
    #[teardown(shutdown = item.hit_later().await, release = item.hit())]
    item: Probe,
    #[teardown(each = (item, key) in [(1, listing)], await_termination = { key.hit(); item == 1 })]
    listing: Probe,
    #[teardown(await_termination = handle.wait(remaining))]
    handle: Probe,
    #[teardown(name = "rest", await_termination = rest.wait(remaining))]
    remaining: Probe,
    #[teardown(after = remaining, shutdown = field_0.hit())]
    field_0: Probe,
    with: Probe,
    fields: Probe,
    timeout: Duration,
}

#[test]
fn the_macros_own_variables_hide_nothing() {
    let locals = Locals::default();
    let Locals {
        line,
        item,
        listing,
        handle,
        remaining,
        field_0,
        with,
        fields,
        ..
    } = &locals;
    let probes = [
        line, item, listing, handle, remaining, field_0, with, fields,
    ]
    .map(Probe::clone);
    assert_eq!(
        clean_paths(locals),
        ["line", "item", "listing[1]", "handle", "rest", "field_0"]
    );
    assert_eq!(probes.map(|probe| probe.hits()), [1, 2, 1, 1, 1, 1, 1, 1]);
}

fn other(probe: &Probe) {
    probe.hit();
}

#[derive(BoundedTeardown)]
struct Lookalikes {
    #[teardown(
        shutdown = other(&client),
        await_termination = [&client].iter().all(|other| other.wait(remaining)),
    )]
    client: Probe,
    #[teardown(await_termination = { let (other, remaining) = (1, 2); other < remaining })]
    other: Probe,
}

#[test]
fn functions_and_a_steps_own_variables_may_share_a_fields_name() {
    let probe = Probe::default();
    let (client, other) = (probe.clone(), probe.clone());
    assert_eq!(
        clean_paths(Lookalikes { client, other }),
        ["client", "other"]
    );
    assert_eq!(probe.hits(), 2);
}

mod without_the_import {
    #[derive(teardown_core::BoundedTeardown)]
    pub struct Outer {
        #[teardown(await_termination = inner.start_teardown().close().is_clean())]
        pub inner: teardown_core::Group,
    }
}

#[test]
fn a_step_has_the_trait_in_scope() {
    let inner = teardown_core::Group::new();
    assert_eq!(clean_paths(without_the_import::Outer { inner }), ["inner"]);
}
