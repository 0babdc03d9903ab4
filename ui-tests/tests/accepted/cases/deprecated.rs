//! Deprecated structs and fields, and lints that the user has allowed.

use teardown_core::BoundedTeardown;

use super::probe::{Probe, clean_paths};

#[derive(BoundedTeardown)]
#[teardown(partial = OldParts)]
#[deprecated]
pub struct Old {
    #[teardown(shutdown = client.hit())]
    client: Probe,
    #[teardown]
    children: Vec<Old>,
}

#[derive(BoundedTeardown)]
#[teardown(partial = AgingParts)]
pub struct Aging {
    #[deprecated]
    #[teardown(with = plain, shutdown = { client.hit(); plain.hit() })]
    client: Probe,
    #[deprecated]
    plain: Probe,
    #[allow(deprecated)]
    #[teardown]
    old: Old,
}

#[derive(BoundedTeardown)]
#[allow(non_snake_case)]
struct Foreign {
    #[teardown(shutdown = lpClient.hit())]
    lpClient: Probe,
}

#[derive(BoundedTeardown)]
#[expect(dead_code, reason = "the derive must not count as a use")]
struct Unused {
    #[teardown(shutdown = client.hit())]
    client: Probe,
}

#[test]
#[allow(deprecated)]
fn only_the_users_own_uses_are_linted() {
    let probe = Probe::default();
    let aging = Aging {
        client: probe.clone(),
        plain: probe.clone(),
        old: Old {
            client: probe.clone(),
            children: Vec::new(),
        },
    };
    assert_eq!(clean_paths(aging), ["client", "old.client"]);
    assert_eq!(
        clean_paths(Foreign {
            lpClient: probe.clone()
        }),
        ["lpClient"]
    );
    assert_eq!(probe.hits(), 4);
    assert!(clean_paths((OldParts::default(), AgingParts::default())).is_empty());
}

#[deprecated]
const OLD_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

#[deprecated]
struct OldClient<T>(T);

#[derive(BoundedTeardown)]
#[teardown(partial = AllowedParts)]
struct Allowed<T> {
    #[allow(deprecated)]
    #[teardown(timeout = OLD_TIMEOUT, shutdown = capped.hit())]
    capped: Probe,
    #[teardown(with = lent, shutdown = reader.hit())]
    reader: Probe,
    #[allow(deprecated)]
    lent: OldClient<T>,
}

#[test]
#[allow(deprecated)]
fn what_a_field_allows_covers_its_settings_and_its_type() {
    let probe = Probe::default();
    let (capped, reader, lent) = (probe.clone(), probe.clone(), OldClient(0));
    assert_eq!(
        clean_paths(Allowed {
            capped,
            reader,
            lent
        }),
        ["capped", "reader"]
    );
    assert!(clean_paths(AllowedParts::<u8>::default()).is_empty());
}
