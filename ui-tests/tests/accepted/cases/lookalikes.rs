//! Steps that only look like the mistakes which the derive refuses.

use teardown_core::{BoundedTeardown, Guard};

use super::probe::{Probe, clean_paths};

struct Leases(Probe);

impl Leases {
    fn drop(&self, other: &Self) {
        self.0.hit();
        other.0.hit();
    }

    fn revoke(&self, path: &str) -> bool {
        self.0.hit();
        path.contains('{')
    }
}

/// Reads its input as a name, and not as code.
macro_rules! label {
    ($($word:tt)*) => {
        stringify!($($word)*).len()
    };
}

#[derive(BoundedTeardown)]
struct Service {
    #[teardown(shutdown = {
        use std::io::{self, Write};
        imports.hit();
        io::sink().flush()
    })]
    imports: Probe,
    #[teardown(await_termination = strings.revoke("/leases/{self}"))]
    strings: Leases,
    #[teardown(shutdown = methods.drop(methods), release = Leases::drop(methods, methods))]
    methods: Leases,
    #[teardown(await_termination = label!(imports.total) + label!(&strings) > label!(self.a))]
    macros: (),
    #[teardown(await_termination = label!(return) == 6)]
    keywords: (),
}

#[test]
fn what_tokens_do_not_prove_is_not_refused() {
    let probe = Probe::default();
    let service = Service {
        imports: probe.clone(),
        strings: Leases(probe.clone()),
        methods: Leases(probe.clone()),
        macros: (),
        keywords: (),
    };
    assert_eq!(clean_paths(service).len(), 5);
    assert_eq!(probe.hits(), 6);
}

#[derive(BoundedTeardown)]
struct Patterns {
    #[teardown(shutdown = if let 5.. | 0 = open.hits() { open.hit() }, release = open.hit())]
    open: Probe,
    #[teardown(shutdown = if let | 0 | 9 = leading.hits() { leading.hit() }, release = leading.hit())]
    leading: Probe,
}

#[test]
fn a_bar_in_a_pattern_opens_no_closure() {
    let (open, leading) = (Probe::default(), Probe::default());
    let patterns = Patterns {
        open: open.clone(),
        leading: leading.clone(),
    };
    assert_eq!(clean_paths(patterns), ["open", "leading"]);
    assert_eq!((open.hits(), leading.hits()), (2, 2));
}

#[derive(BoundedTeardown)]
#[teardown(partial = BudgetParts, timeout = {
    use std::time::{self};
    time::Duration::from_secs("{self}".len() as u64)
})]
struct Budget {}

#[test]
fn a_setting_that_only_spells_self_applies_to_the_twin() {
    let timeout = BudgetParts::default().into_plan().timeout();
    assert_eq!(timeout.map(|timeout| timeout.as_secs()), Some(6));
    assert!(BudgetParts::finish(Guard::new(BudgetParts::default())).is_ok());
}
