//! Enums: each variant is laid out like a struct.

use std::time::Duration;

use teardown_core::{BoundedTeardown, Status};
use teardown_tests::latch::OnDrop;
use teardown_tests::paths;

use crate::log::{Client, Log, clean_report, close_cleanly};

#[derive(BoundedTeardown)]
struct Disk {
    #[teardown(shutdown = file.close())]
    file: Client,
}

#[derive(BoundedTeardown)]
#[teardown(timeout = "30s")]
enum Store {
    /// Over the network.
    #[teardown(timeout = "20s")]
    Remote {
        #[teardown(after = writer, with = farewell, shutdown = pool.note(farewell))]
        pool: Client,
        #[teardown(shutdown = async { writer.close() }.await)]
        writer: Client,
        farewell: &'static str,
    },
    Local(#[teardown] Disk),
    Memory(#[teardown(shutdown = _0.close())] Client),
    Named(#[teardown(name = "cache", shutdown = cache.close())] Client),
    Mirrored(
        #[teardown(last)] Disk,
        #[teardown(each = copy, shutdown = copy.close())] Vec<Client>,
    ),
    Borrowed(OnDrop),
    Off,
}

#[derive(BoundedTeardown)]
struct Service {
    #[teardown]
    store: Store,
}

fn remote(log: &Log) -> Store {
    Store::Remote {
        pool: log.client("pool"),
        writer: log.client("writer"),
        farewell: "bye",
    }
}

#[test]
fn entries_are_named_by_field_and_one_unnamed_field_keeps_the_path() {
    let log = Log::default();
    let disk = || Disk {
        file: log.client("file"),
    };
    for (store, expected) in [
        (remote(&log), &["store.pool", "store.writer"][..]),
        (Store::Local(disk()), &["store.file"]),
        (Store::Memory(log.client("a")), &["store"]),
        (Store::Named(log.client("b")), &["store.cache"]),
        (
            Store::Mirrored(disk(), vec![log.client("c")]),
            &["store.0.file", "store.1[0]"],
        ),
        (Store::Off, &[]),
    ] {
        assert_eq!(paths(&clean_report(Service { store })), expected);
    }
    assert_eq!(
        paths(&clean_report(Store::Memory(log.client("a")))),
        ["Store"]
    );
}

#[test]
fn an_unannotated_field_that_is_alone_keeps_the_path_too() {
    let store = Store::Borrowed(OnDrop::new(|| panic!("boom")));
    let report = Service { store }.start_teardown().close();
    assert_eq!(report.entry("store").unwrap().status(), Status::Panicked);
}

#[test]
fn a_variant_has_its_own_order() {
    let log = Log::default();
    close_cleanly(remote(&log));
    assert_eq!(
        log.events(),
        ["writer.close", "writer.drop", "pool.bye", "pool.drop"]
    );

    let log = Log::default();
    let disk = Disk {
        file: log.client("file"),
    };
    close_cleanly(Store::Mirrored(disk, vec![log.client("copy")]));
    assert_eq!(
        log.events(),
        ["copy.close", "copy.drop", "file.close", "file.drop"]
    );
}

#[test]
fn a_variants_settings_override_the_enums() {
    let timeout = |store: Store| store.into_plan().timeout().unwrap().as_secs();
    assert_eq!(
        (timeout(remote(&Log::default())), timeout(Store::Off)),
        (20, 30)
    );
}

#[test]
fn only_the_settings_of_the_variant_at_hand_are_evaluated() {
    #[derive(BoundedTeardown)]
    #[teardown(name = self.label())]
    enum Link {
        #[teardown(timeout = self.patience())]
        Up(#[teardown(timeout = self.patience(), shutdown = ())] Duration),
        Down,
    }
    impl Link {
        fn label(&self) -> &'static str {
            if matches!(self, Self::Down) {
                "down"
            } else {
                "up"
            }
        }

        fn patience(&self) -> Duration {
            let Self::Up(patience) = self else {
                panic!("down")
            };
            *patience
        }
    }
    assert_eq!(clean_report(Link::Down).name(), "down");
    let report = clean_report(Link::Up(Duration::from_secs(40)));
    assert_eq!((report.name(), report.timeout().as_secs()), ("up", 40));
}

#[test]
fn an_enum_may_be_generic_and_contain_itself() {
    #[derive(BoundedTeardown)]
    enum Tree<T> {
        Leaf(#[teardown] T),
        Branch(#[teardown] Vec<Tree<T>>),
    }
    let log = Log::default();
    let leaf = || {
        Tree::Leaf(Disk {
            file: log.client("file"),
        })
    };
    let tree = Tree::Branch(vec![leaf(), Tree::Branch(vec![leaf()])]);
    assert_eq!(paths(&clean_report(tree)), ["[0].file", "[1][0].file"]);
    assert!(
        Tree::<Disk>::teardown_order()
            .to_string()
            .contains("Tree (recursive)")
    );
}

#[test]
fn the_order_shows_every_variant() {
    let expected = "\
Store (timeout = 30s)
  variant Remote (timeout = 20s)
    // Over the network.
    stage 1: writer
      shutdown = async { writer.close() }.await
    stage 2: pool, after writer
      with = farewell
      shutdown = pool.note(farewell)
    last: farewell, dropped
  variant Local
    stage 1: 0
      Disk
        stage 1: file
          shutdown = file.close()
  variant Memory
    stage 1: 0
      shutdown = _0.close()
  variant Named
    stage 1: cache
      shutdown = cache.close()
  variant Mirrored
    stage 1: 1
      each = copy
      shutdown = copy.close()
    stage 2: 0, after 1
      last
      Disk
        stage 1: file
          shutdown = file.close()
  variant Borrowed
    last: 0, dropped
  variant Off, nothing to tear down";
    assert_eq!(Store::teardown_order().to_string(), expected);

    let order = Service::teardown_order();
    for (text, parts) in [
        (
            order.to_markdown(),
            [
                "| 1.variant | `Remote (timeout = 20s)` |  |  | Over the network. |\n| 1.1 | `store.writer` |",
                "| 1.1.1 | `store.file` |",
                "| 1.variant | `Off` | nothing to tear down |",
            ],
        ),
        (
            order.to_mermaid(),
            [
                "subgraph n_0_0[\"variant Remote (timeout = 20s)\"]",
                "n_0_0_0 --> n_0_0_1\n",
                "n_0_6[\"variant Off\"]",
            ],
        ),
        (
            order.to_dot(),
            [
                "label=\"variant Remote (timeout = 20s)\\l\";",
                "n_0_0_0 -> n_0_0_1;",
                "n_0_6 [label=\"variant Off\\l\"];",
            ],
        ),
    ] {
        for part in parts {
            assert!(text.contains(part), "{part} is not in:\n{text}");
        }
    }
}
