//! Turns backtraces into the few lines that say what a future awaits.
//!
//! A frame has a full path for a name if it comes from the symbol table or from full debug info, and
//! a bare one such as `{async_fn#0}` if it comes from line tables. Then it has a source file, so one
//! of the two always says whose code it is.

/// The function that captured the backtrace. The frames before it are the unwinder's.
const INNERMOST: &str = "capture_leaf";
/// The function that made the capturing poll. The frames beyond it are the executor's.
const OUTERMOST: &str = "poll_and_capture";
/// That function's file, below this crate's `src`.
const OUTERMOST_FILE: &str = "foundation/await_chain/waker.rs";

/// How the name of a function that the derive generates goes on from its type.
const GENERATED: &str = "::__teardown";

const HIDDEN_CRATES: [&str; 5] = ["core", "std", "alloc", "cooked_waker", "teardown_core"];

/// Parts of tokio that only pass a poll on.
const TOKIO_WRAPPERS: [&str; 5] = [
    "tokio::future::",
    "tokio::macros::",
    "tokio::task::coop",
    "tokio::task::task_local",
    "tokio::time::timeout",
];

/// Modules of tokio whose names say little to its users, and what a wait in each is for.
const TOKIO_INTERNALS: [(&str, &str); 4] = [
    ("tokio::runtime::task::join", "the end of a task"),
    ("tokio::io::poll_evented", "a socket or a pipe"),
    ("tokio::runtime::io", "a socket or a pipe"),
    (
        "tokio::sync::batch_semaphore",
        "a lock, a semaphore or a full channel",
    ),
];

/// A longer chain loses its middle.
const MOST_FRAMES: usize = 12;

pub(super) struct Frame {
    pub(super) symbol: String,
    /// `file:line`, with forward slashes.
    pub(super) location: Option<String>,
}

#[derive(PartialEq)]
enum Owner {
    Hidden,
    Tokio,
    /// The program, or a client's crate.
    Other,
}

/// The lines of each backtrace. Those that repeat an earlier one, as in a `join_all`, are left out.
pub(super) fn lines(backtraces: impl Iterator<Item = Vec<Frame>>) -> Vec<String> {
    let mut chains: Vec<Vec<String>> = Vec::new();
    for chain in backtraces.filter_map(chain) {
        if !chains.contains(&chain) {
            chains.push(chain);
        }
    }
    for chain in chains.iter_mut().skip(1) {
        chain[0].insert_str(0, "and ");
    }
    chains.concat()
}

/// `None` if there are no symbols, or none that are worth showing.
fn chain(mut frames: Vec<Frame>) -> Option<Vec<String>> {
    let position = |name| frames.iter().position(|frame| frame.symbol.contains(name));
    let (start, end) = (position(INNERMOST)? + 1, position(OUTERMOST)?);
    let own_folder = (frames[end].location.take())
        .and_then(|location| Some(location.split_once(OUTERMOST_FILE)?.0.to_owned()));
    let owner = |frame: &Frame| frame.owner(own_folder.as_deref());
    let frames = frames.get(start..end)?;

    let leaf = leaf_name(
        frames
            .iter()
            .take_while(|frame| owner(frame) != Owner::Other),
    );
    let callers = frames.iter().filter(|frame| owner(frame) == Owner::Other);
    let mut callers: Vec<_> = callers.filter_map(Frame::line).collect();
    callers.dedup();
    if callers.len() > MOST_FRAMES {
        let middle = MOST_FRAMES / 2..callers.len() - MOST_FRAMES / 2;
        let gap = format!("({} more)", middle.len());
        callers.splice(middle, [gap]);
    }

    let mut callers = callers.into_iter();
    let first = match leaf {
        Some(leaf) => format!("awaiting {leaf}"),
        None => format!("pending {}", callers.next()?),
    };
    let rest = callers.map(|line| format!("  {line}"));
    Some(std::iter::once(first).chain(rest).collect())
}

/// Of tokio's frames at the leaf, innermost first, the one that says the most. That is the
/// outermost, since it is the call that the program made.
fn leaf_name<'a>(frames: impl Iterator<Item = &'a Frame>) -> Option<String> {
    let names = frames.filter_map(|frame| frame.name().or_else(|| frame.tokio_module()));
    let starts_with_any = |name: &str, all: &[&str]| all.iter().any(|part| name.starts_with(part));
    let name = names
        .filter(|name| name.starts_with("tokio::") && !starts_with_any(name, &TOKIO_WRAPPERS))
        // `read_exact` and the like say less than the socket or the file beneath them.
        .max_by_key(|name| !starts_with_any(name, &["tokio::io::util::", "tokio::io::async_"]))?;
    Some(
        match TOKIO_INTERNALS
            .iter()
            .find(|(module, _)| name.starts_with(module))
        {
            Some((_, meaning)) => format!("{name} ({meaning})"),
            None => name,
        },
    )
}

impl Frame {
    fn owner(&self, own_folder: Option<&str>) -> Owner {
        let name = self.name().unwrap_or_default();
        let first_segment = name.split("::").next().unwrap_or_default();
        let is_in = |folder| self.location.as_ref().is_some_and(|at| at.contains(folder));
        if first_segment == "tokio" || is_in("/tokio-1.") {
            Owner::Tokio
        } else if HIDDEN_CRATES.contains(&first_segment)
            || (name.is_empty() && self.location.is_none())
            || [
                "/library/core/",
                "/library/std/",
                "/library/alloc/",
                "/cooked-waker",
            ]
            .into_iter()
            .chain(own_folder)
            .any(is_in)
        {
            Owner::Hidden
        } else {
            Owner::Other
        }
    }

    /// The function's path as the source has it, or a future's type. `None` for a bare name.
    fn name(&self) -> Option<String> {
        let path = match self.symbol.strip_prefix('<') {
            Some(qualified) => {
                let qualified = without_generics(qualified);
                let (receiver, method) = qualified.split_once('>')?;
                let (owner, implemented) = receiver.split_once(" as ").unwrap_or((receiver, ""));
                let owner = owner.trim_start_matches('&').trim_start_matches("mut ");
                // An impl for a bare `T`, or for a closure in another impl, names no crate but the
                // trait's.
                let names_crate = owner.find("::").is_some_and(|at| at > 0);
                if !names_crate && !implemented.is_empty() {
                    format!("{implemented}{method}")
                } else if implemented.ends_with("::Future") {
                    owner.to_owned()
                } else if implemented.starts_with("teardown_core::") {
                    format!("{owner}{GENERATED}")
                } else {
                    format!("{owner}{method}")
                }
            }
            None => without_generics(&self.symbol),
        };
        let is_named = |segment: &&str| !segment.is_empty() && !segment.starts_with('{');
        let segments: Vec<_> = path.split("::").filter(is_named).collect();
        (segments.len() > 1).then(|| segments.join("::"))
    }

    /// The module of tokio that the frame's file is.
    fn tokio_module(&self) -> Option<String> {
        let (_, in_package) = self.location.as_ref()?.split_once("/tokio-1.")?;
        let (file, _) = in_package.split_once("/src/")?.1.split_once(".rs")?;
        Some(format!(
            "tokio::{}",
            file.trim_end_matches("/mod").replace('/', "::")
        ))
    }

    fn line(&self) -> Option<String> {
        let location = self.location.as_deref().map(|location| {
            let in_registry = location.split_once("/registry/src/");
            let in_package = in_registry.and_then(|(_, rest)| rest.split_once('/'));
            in_package.map_or(location.trim_start_matches("./"), |(_, rest)| rest)
        });
        let name = self.name().map(|name| match name.split_once(GENERATED) {
            Some((owner, _)) => format!("a step of {owner}"),
            None => name,
        });
        match (name, location) {
            (Some(name), Some(location)) => Some(format!("in {name} at {location}")),
            (Some(name), None) => Some(format!("in {name}")),
            (None, location) => Some(format!("at {}", location?)),
        }
    }
}

/// Removes each `<..>`. A `>` that closes nothing stays.
fn without_generics(symbol: &str) -> String {
    let mut depth = 0_usize;
    let symbol = symbol.replace("->", "");
    let outside = symbol.chars().filter(|&c| {
        let is_outside = depth == 0 && c != '<';
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_outside
    });
    outside.collect()
}

#[cfg(all(test, not(teardown_model)))]
mod tests {
    use super::Frame;

    /// A line of a backtrace is `number: symbol`, or `at location` for the frame above it.
    fn lines(backtraces: &[&str]) -> Vec<String> {
        let parse = |text: &&str| {
            let mut frames: Vec<Frame> = Vec::new();
            for line in text.lines().map(str::trim) {
                if let Some(location) = line.strip_prefix("at ") {
                    frames.last_mut().unwrap().location = Some(location.to_owned());
                } else if let Some((_, symbol)) = line.split_once(": ") {
                    let (symbol, location) = (symbol.to_owned(), None);
                    frames.push(Frame { symbol, location });
                }
            }
            frames
        };
        super::lines(backtraces.iter().map(parse))
    }

    #[test]
    fn the_frames_of_the_capture_and_of_the_waker_are_cut() {
        let backtrace = "
           0: backtrace::capture::Backtrace::new_unresolved
           1: teardown_core::foundation::await_chain::backtraces::capture_leaf
           2: <T as core::clone::uninit::CopySpec>::clone_one
           3: <T as cooked_waker::IntoWaker>::VTABLE::{{closure}}
           3: <<W as cooked_waker::IntoWaker>::VTABLE::{closure#0} as core::ops::FnOnce<()>>::call_once
           4: tokio::sync::mpsc::bounded::Sender<T>::send::{{closure}}
           5: <&mut F as core::future::future::Future>::poll
           6: <T as app::Flush>::flush::{{closure}}
           7: teardown_core::foundation::await_chain::waker::poll_and_capture";
        let expected = [
            "awaiting tokio::sync::mpsc::bounded::Sender::send",
            "  in app::Flush::flush",
        ];
        assert_eq!(lines(&[backtrace]), expected);
    }

    #[test]
    fn line_tables_give_the_leaf_and_the_places_above_it() {
        let backtrace = "
           0: capture_leaf
           0: clone
                     at /lib/src/foundation/await_chain/waker.rs:24
           1: {closure#0}<alloc::boxed::Box<W>>
                     at /home/a/.cargo/registry/src/index/cooked-waker-5.0.0/src/lib.rs:258
           2: __rust_try
           3: <tokio::sync::batch_semaphore::Acquire as core::future::future::Future>::poll
           4: tokio::sync::semaphore::Semaphore::acquire::{{closure}}
           5: {async_fn#0}
                     at /home/a/.cargo/registry/src/index/pool-1.2.0/src/lib.rs:6
           6: poll<app::{impl#0}::flush::{async_fn_env#0}>
                     at /home/a/.cargo/registry/src/index/tokio-1.55.0/src/future/maybe_done.rs:65
           7: {async_block#0}
                     at ./src/main.rs:8
           8: {closure#0}
                     at /lib/src/engine/run/task.rs:15
           9: poll_and_capture<()>
                     at /lib/src/foundation/await_chain/waker.rs:58
          10: app::main";
        let expected = [
            "awaiting tokio::sync::semaphore::Semaphore::acquire",
            "  at pool-1.2.0/src/lib.rs:6",
            "  at src/main.rs:8",
        ];
        assert_eq!(lines(&[backtrace]), expected);
    }

    #[test]
    fn symbols_alone_give_names_and_each_leaf_is_shown_once() {
        let sleep = "
           0: capture_leaf
           0: <tokio::time::sleep::Sleep as core::future::future::Future>::poll
           1: <tokio::future::maybe_done::MaybeDone<Fut> as core::future::future::Future>::poll
           2: <app::Pool<fn() -> u8>>::close::<u8>::{closure#0}
           3: app::Service::__teardown_field_0_0::{{closure}}
           3: <teardown_core::OwnedAsync<T> as teardown_core::Client>::start::{{closure}}
           3: <app::Service as teardown_core::api::BoundedTeardown>::into_plan::{{closure}}
           4: teardown_core::foundation::await_chain::waker::poll_and_capture";
        let own = "
           0: capture_leaf
           0: core::ops::function::FnOnce::call_once
           1: <app::Latch<T> as core::future::future::Future>::poll
           2: teardown_core::foundation::await_chain::waker::poll_and_capture";
        let expected = [
            "awaiting tokio::time::sleep::Sleep",
            "  in app::Pool::close",
            "  in a step of app::Service",
            "and pending in app::Latch",
        ];
        assert_eq!(lines(&[sleep, sleep, own]), expected);
    }

    #[test]
    fn a_leaf_with_a_bare_name_is_told_by_its_file() {
        let backtrace = "
           0: capture_leaf
           0: poll_read
                     at /registry/src/index/tokio-1.55.0/src/net/tcp/stream.rs:1
           1: poll<&mut TcpStream>
                     at /registry/src/index/tokio-1.55.0/src/io/util/read_int.rs:1
           2: poll_and_capture<()>";
        assert_eq!(lines(&[backtrace]), ["awaiting tokio::net::tcp::stream"]);
    }

    #[test]
    fn a_backtrace_without_symbols_gives_nothing() {
        let stripped = "   0: <unknown>\n   1: <unknown>\n   2: start_thread\n   at ./nptl/a.c:442";
        assert!(lines(&[stripped, ""]).is_empty());
    }
}
