//! An entry knows the user's line: that of the step that went wrong, or else of the attribute.

use std::sync::{Arc, Mutex};

use teardown_core::{BoundedShutdown, BoundedTeardown, Report};
use teardown_tests::latch::OnDrop;

/// The text of the line that the entry names.
#[track_caller]
fn line_of(report: &Report, path: &str) -> &'static str {
    let entry = report.entry(path).unwrap_or_else(|| panic!("{report}"));
    let location = entry.location().expect("no location");
    assert_eq!(location.file(), file!());
    let mut lines = include_str!("locations.rs").lines();
    lines.nth(location.line() as usize - 1).unwrap().trim()
}

fn fail(_: &str) -> Result<(), &'static str> {
    Err("refused")
}

#[test]
fn a_failure_is_at_its_step_and_a_success_at_its_attribute() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(name = "clean", shutdown = ())]
        a: (),
        #[teardown(
            shutdown = (),
            await_termination = fail("wait"),
            release = (),
        )]
        wait: (),
        #[teardown(
            each = _,
            shutdown = async {}.await,
            release = fail("release"),
        )]
        items: Vec<()>,
        #[teardown(
            handle = fail("handle")?,
            release = (),
        )]
        taken: (),
        #[teardown(
            timeout = "1m",
            via = fail("via").map(|()| BoundedShutdown::new("never"))?,
        )]
        via: (),
        unannotated: OnDrop,
    }
    let service = Service {
        a: (),
        wait: (),
        items: vec![()],
        taken: (),
        via: (),
        unannotated: OnDrop::new(|| panic!("boom")),
    };
    let report = service.start_teardown().close();
    for (path, start) in [
        ("clean", "#[teardown(name = \"clean\""),
        ("wait", "await_termination = fail"),
        ("items[0]", "release = fail"),
        ("taken", "handle = fail"),
        ("via", "via = fail"),
        ("unannotated", "unannotated: OnDrop,"),
    ] {
        let line = line_of(&report, path);
        assert!(line.starts_with(start), "{path}: {line}");
    }
}

#[test]
fn a_type_of_the_librarys_is_at_the_users_attribute() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct State {
        #[teardown(name = "gate")]
        a: teardown_core::gate::Gate,
        #[teardown(name = "threads")]
        b: Mutex<Option<Vec<std::thread::JoinHandle<()>>>>,
    }
    let state = State {
        a: Default::default(),
        b: Some(vec![std::thread::spawn(|| ())]).into(),
    };
    let report = Arc::new(state).start_teardown().close();
    assert_eq!(line_of(&report, "gate"), "#[teardown(name = \"gate\")]");
    assert_eq!(
        line_of(&report, "threads[0]"),
        "#[teardown(name = \"threads\")]"
    );
}

#[test]
fn under_a_macro_it_is_the_callers_line() {
    macro_rules! service {
        ($stop:expr, $sum:expr, $(#[$attribute:meta])*) => {
            #[derive(BoundedTeardown)]
            struct Service {
                #[teardown(shutdown = $stop)]
                passed: (),
                #[teardown(await_termination = $sum * 2 == 0)]
                grouped: (),
                #[teardown(shutdown = fail("written"))]
                written: (),
                $(#[$attribute])*
                forwarded: (),
            }
        };
    }
    service! {
        fail("passed"),
        1 + 2,
        #[teardown(shutdown = ())]
    }
    let service = Service {
        passed: (),
        grouped: (),
        written: (),
        forwarded: (),
    };
    let report = service.start_teardown().close();
    assert_eq!(line_of(&report, "passed"), "fail(\"passed\"),");
    assert_eq!(line_of(&report, "grouped"), "1 + 2,");
    assert_eq!(line_of(&report, "written"), "service! {");
    assert_eq!(line_of(&report, "forwarded"), "#[teardown(shutdown = ())]");
}
