//! How each kind of value that a step can give is read.

use std::error::Error;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, future, io, thread};

use teardown_core::Status::{Completed, Failed, Incomplete, Panicked};
use teardown_core::{BoundedTeardown, Entry};

/// The entry of a struct that has just this step.
macro_rules! entry {
    ($key:ident = $step:expr) => {{
        #[derive(BoundedTeardown)]
        struct One {
            #[teardown($key = $step)]
            client: (),
        }
        let report = One { client: () }.start_teardown().close();
        report.entry("client").unwrap().clone()
    }};
}

macro_rules! assert_status {
    ($status:expr, $($key:ident = $step:expr),+ $(,)?) => {
        $(assert_eq!(entry!($key = $step).status(), $status, "{}", stringify!($key = $step));)+
    };
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("refused")]
struct Refused;

fn fail<E>(error: E) -> Result<(), E> {
    Err(error)
}

fn succeed<T>(value: T) -> io::Result<T> {
    Ok(value)
}

#[track_caller]
fn failure_text(entry: &Entry) -> String {
    assert_eq!(entry.status(), Failed);
    entry.error().unwrap().to_string()
}

#[test]
fn unit_and_what_holds_no_failure_are_done() {
    assert_status! {
        Completed,
        shutdown = (),
        shutdown = Ok(()),
        shutdown = None,
        shutdown = Some(7),
        shutdown = succeed(vec![1, 2]),
        shutdown = succeed(None::<io::Result<()>>),
        shutdown = _ = fail(Refused),
        await_termination = succeed("exit status"),
        release = Some(succeed(())),
    }
}

#[test]
fn false_is_incomplete_only_from_a_wait() {
    assert_status! {
        Completed,
        shutdown = succeed(false),
        release = false,
        await_termination = true,
        await_termination = succeed(true),
    }
    assert_status! {
        Incomplete,
        await_termination = false,
        await_termination = succeed(succeed(false)),
        await_termination = future::ready(false).await,
    }
}

#[test]
fn a_step_that_never_returns_a_value_compiles() {
    assert_status!(
        Panicked,
        shutdown = panic!("no"),
        await_termination = unimplemented!()
    );
}

#[test]
fn an_error_keeps_its_type() {
    type Dynamic = dyn Error + Send + Sync;
    for (index, entry) in [
        entry!(shutdown = Err(Refused)),
        entry!(shutdown = fail(Refused)?),
        entry!(shutdown = future::ready(fail(Refused)).await?),
        entry!(shutdown = fail(Box::new(Refused))),
        entry!(shutdown = fail(Arc::new(Refused))),
        entry!(shutdown = fail::<Box<Dynamic>>(Box::new(Refused))),
        entry!(shutdown = fail::<Arc<Dynamic>>(Arc::new(Refused))),
        entry!(shutdown = fail(anyhow::Error::new(Refused).context("closing"))),
        entry!(shutdown = fail(eyre::Report::new(Refused))),
        entry!(await_termination = succeed(fail(Refused))),
        entry!(release = Some(succeed(Some(succeed(fail(Refused)))))),
    ]
    .iter()
    .enumerate()
    {
        assert!(failure_text(entry).contains("refused"), "case {index}");
        assert_eq!(
            entry.error().unwrap().downcast_ref(),
            Some(&Refused),
            "case {index}"
        );
    }
}

#[test]
fn any_other_error_keeps_the_best_text_it_has() {
    #[derive(Debug)]
    struct Both;
    impl fmt::Display for Both {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("for people")
        }
    }
    #[derive(Debug)]
    struct OnlyDebug;
    struct Mute;

    for (entry, text) in [
        (entry!(shutdown = fail("a str")), "a str"),
        (
            entry!(shutdown = fail(String::from("a string"))),
            "a string",
        ),
        (entry!(shutdown = fail(-104)), "-104"),
        (entry!(shutdown = fail(Both)), "for people"),
        (
            entry!(shutdown = fail::<Box<dyn Error>>("not Send".into())),
            "not Send",
        ),
        (entry!(shutdown = fail(OnlyDebug)), "OnlyDebug"),
        (entry!(shutdown = fail(Mute)), "::Mute"),
    ] {
        assert!(failure_text(&entry).contains(text), "{text}: {entry:?}");
    }
}

#[test]
fn a_value_may_borrow_from_the_field() {
    #[derive(BoundedTeardown)]
    struct Locked {
        #[teardown(shutdown = state.lock())]
        state: Arc<Mutex<()>>,
    }
    let state = Arc::new(Mutex::new(()));
    let status = |state: &Arc<_>| {
        let report = Locked {
            state: Arc::clone(state),
        }
        .start_teardown()
        .close();
        report.entry("state").unwrap().status()
    };
    assert_eq!(status(&state), Completed);
    let poisoning = std::panic::catch_unwind(|| {
        let _held = state.lock();
        panic!("poison");
    });
    assert!(poisoning.is_err());
    assert_eq!(status(&state), Failed);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_timeout_is_incomplete_only_from_a_wait() {
    async fn elapse() -> Result<(), tokio::time::error::Elapsed> {
        tokio::time::timeout(Duration::ZERO, future::pending()).await
    }
    assert_status! {
        Incomplete,
        await_termination = elapse().await,
        await_termination = elapse().await?,
        await_termination = fail(io::Error::from(io::ErrorKind::TimedOut)),
        await_termination = fail(RecvTimeoutError::Timeout),
    }
    assert_status! {
        Failed,
        shutdown = elapse().await,
        release = fail(RecvTimeoutError::Timeout),
        await_termination = fail(RecvTimeoutError::Disconnected),
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_joined_panic_is_a_panic() {
    assert_status! {
        Panicked,
        await_termination = thread::spawn(|| assert_eq!(1, 2)).join(),
        await_termination = tokio::spawn(async { assert_eq!(1, 2) }).await,
    }
    assert_status! {
        Failed,
        await_termination = thread::spawn(|| fail(Refused)).join(),
        await_termination = tokio::time::timeout(remaining, tokio::spawn(async { fail(Refused) })).await,
    }
}

#[test]
fn macros_that_await_make_a_step_async_and_async_blocks_do_not() {
    assert_status! {
        Failed,
        shutdown = tokio::try_join!(async { fail(Refused) }, async { Ok(()) }),
        shutdown = tokio::join!(async { fail(Refused) }).0,
        shutdown = tokio::select! { result = async { fail(Refused) } => result },
        // An `Rc` across the inner `.await` is fine only because the step itself is not async.
        shutdown = futures_lite::future::block_on(async {
            let local = std::rc::Rc::new(());
            future::ready(()).await;
            drop(local);
            fail(Refused)
        }),
    }
}

#[test]
fn a_generic_step_value_is_read() {
    #[derive(BoundedTeardown)]
    struct Service<V: teardown_core::StepValue> {
        #[teardown(await_termination = close())]
        close: fn() -> V,
        #[teardown(await_termination = thread.join())]
        thread: thread::JoinHandle<V>,
    }
    fn statuses<V: teardown_core::StepValue + Send + 'static>(
        close: fn() -> V,
    ) -> Vec<teardown_core::Status> {
        let thread = thread::spawn(close);
        let report = Service { close, thread }.start_teardown().close();
        report.entries().map(Entry::status).collect()
    }
    assert_eq!(statuses(|| ()), [Completed; 2]);
    assert_eq!(statuses(|| false), [Incomplete; 2]);
    assert_eq!(statuses(|| Err::<(), _>("refused")), [Failed; 2]);
}
