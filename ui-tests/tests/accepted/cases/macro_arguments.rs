//! A `macro_rules!` argument means in a step what it means in any other code.

use std::time::Duration;

use teardown_core::{BoundedTeardown, Guard};

use super::probe::{Probe, clean_paths};

macro_rules! arithmetic {
    ($sum:expr, $negative:expr, $pattern:pat, $statement:stmt) => {
        #[derive(BoundedTeardown)]
        #[teardown(timeout = Duration::from_secs($sum * 20), partial = ArithmeticParts)]
        struct Arithmetic {
            #[teardown(await_termination = $sum * 2 == 6 && 6 - $sum == 3)]
            operators: (),
            #[teardown(await_termination = $negative.pow(2) == 9)]
            methods: (),
            #[teardown(await_termination = format!("{}", $sum * 2) == "6")]
            macros: (),
            #[teardown(await_termination = matches!(2, found @ $pattern if found == 2))]
            patterns: (),
            #[teardown(await_termination = { $statement; stringify!($sum) == "1 + 2" })]
            untouched: (),
            #[teardown(each = item in 0..$sum * 2, await_termination = item < 6)]
            items: [u8; $sum * 2],
        }
    };
}

arithmetic!(1 + 2, -3_i32, 1 | 2, let _unused = 1 + 2);

#[test]
fn an_expression_stays_in_one_piece() {
    let parts = ArithmeticParts {
        operators: Some(()),
        methods: Some(()),
        macros: Some(()),
        patterns: Some(()),
        untouched: Some(()),
        items: Some([0; 6]),
    };
    let plan = ArithmeticParts::finish(Guard::new(parts))
        .unwrap()
        .into_plan();
    assert_eq!(plan.timeout(), Some(Duration::from_secs(60)));
    assert_eq!(clean_paths(plan).len(), 5 + 6);
    let order = Arithmetic::teardown_order().to_string();
    assert!(order.contains("from_secs((1 + 2) * 20)"), "{order}");
}

/// Each step declares a private variable with a name that the caller's expression uses too.
macro_rules! private_variables {
    ($owned:ident => $a:expr, $shared:ident => $b:expr, $closure:ident => $c:expr, $rest:expr, $release:expr) => {
        #[derive(BoundedTeardown)]
        struct Private {
            #[teardown(shutdown = { let db = Probe::default(); db.hit(); $a })]
            $owned: Probe,
            // Here the macro means the caller's field first, and its own variable afterwards.
            #[teardown(
                shutdown = { cache.hit(); let cache = Probe::default(); $b; cache.hit() },
                release = (),
            )]
            $shared: Probe,
            #[teardown(shutdown = { queue.hit(); Some(Probe::default()).map(|queue| { queue.hit(); $c }) })]
            $closure: Probe,
            #[teardown(
                with = log,
                handle = rest.clone(),
                await_termination = {
                    let (remaining, log) = (Duration::ZERO, Probe::default());
                    !log.wait(remaining) && $rest
                },
                release = match Probe::default() { handle => { handle.hit(); $release } },
            )]
            rest: Probe,
            log: Probe,
        }
    };
}

private_variables!(
    db => db.hit(), cache => cache.hit(), queue => queue.hit(), log.wait(remaining), handle.hit()
);

#[test]
fn a_variable_of_the_macros_own_hides_nothing_from_its_caller() {
    let probes: [Probe; 5] = Default::default();
    let [db, cache, queue, rest, log] = probes.clone();
    let private = Private {
        db,
        cache,
        queue,
        rest,
        log,
    };
    assert_eq!(clean_paths(private).len(), 4);
    assert_eq!(probes.map(|probe| probe.hits()), [1, 2, 2, 1, 1]);
}

macro_rules! formatted {
    ($field:ident, $check:expr) => {
        #[derive(BoundedTeardown)]
        struct Formatted {
            #[teardown(await_termination = {
                        let unit = "s";
                        $check && format!("{count}{unit} {remaining:.0?}").starts_with("7s ")
                    })]
            $field: u8,
        }
    };
}

formatted!(count, count == 7 && !remaining.is_zero());

#[test]
fn a_format_string_reads_the_field_and_the_macros_own_variable() {
    assert_eq!(clean_paths(Formatted { count: 7 }), ["count"]);
}
