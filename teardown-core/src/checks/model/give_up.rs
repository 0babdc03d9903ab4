//! Give-ups of whole collections, cancellations, listeners and retirement, racing with the steps.
//! Under the model, two items make a large collection.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use shuttle::thread;

use super::sync::{advance, until_quiet, wind_down};
use super::{Latch, Tally, check};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::{Clients, Outcome, StepKind};
use crate::engine::plan::{OnGiveUp, Options};
use crate::report::Event;

const TIMEOUT: Duration = Duration::from_secs(10);

#[test]
fn items_that_end_as_their_collection_is_given_up_are_each_reported_counted_and_released_once() {
    for has_release in [false, true] {
        check(move || {
            let (step, releases) = (Latch::default(), Tally::default());
            let counter = Arc::new(AtomicU64::new(0));
            let client = |()| match BoundedShutdown::new("").shutdown(step.waiter()) {
                client if has_release => client.release(releases.raiser()),
                client => client,
            };
            let options = Options::new()
                .timeout(TIMEOUT)
                .counter(Arc::clone(&counter));
            let teardown = [(); 2].map(client).start_teardown_with(options);
            let clock = thread::spawn(|| advance(TIMEOUT));
            step.open();

            let report = teardown.close();
            assert_eq!(releases.get(), if has_release { 2 } else { 0 });
            // The retirement reads the entries too.
            let later = thread::spawn(|| advance(TIMEOUT));
            let given_up = report
                .entries()
                .filter(|entry| entry.was_incomplete())
                .count();
            assert_eq!(
                (report.entries().count(), counter.load(Relaxed)),
                (2, given_up as u64)
            );
            assert_eq!(report.is_clean(), given_up == 0);
            clock.join().and(later.join()).unwrap();
        });
    }
}

#[test]
fn a_listener_hears_of_each_item_once_and_then_of_the_end() {
    check(|| {
        let (step, heard) = (
            Latch::default(),
            Arc::new(std::sync::Mutex::new(String::new())),
        );
        let letters = Arc::clone(&heard);
        let options = Options::new()
            .timeout(TIMEOUT)
            .release_grace(TIMEOUT)
            .progress_every(Duration::MAX);
        let options = options.on_event(move |event| {
            letters.lock().unwrap().push(match event {
                Event::Started { .. } => 's',
                Event::EntryEnded(_) => 'e',
                Event::StillWaiting(_) => 'w',
                Event::Finished(_) => 'f',
            });
        });
        let clients = [(); 2].map(|()| BoundedShutdown::new("").shutdown(step.waiter()));
        let teardown = clients.start_teardown_with(options);
        // A listener that had not taken the start by the deadline would count as stuck.
        until_quiet();
        advance(TIMEOUT - Duration::from_millis(1));
        let clock = thread::spawn(|| advance(Duration::from_millis(1)));
        step.open();
        _ = teardown.close();
        assert_eq!(*heard.lock().unwrap(), "seef");
        clock.join().unwrap();
    });
}

#[test]
fn a_step_that_is_being_polled_at_its_give_up_is_cancelled_before_close_returns() {
    struct Held(Option<Box<dyn FnOnce() + Send>>);

    impl Drop for Held {
        fn drop(&mut self) {
            self.0.take().unwrap()();
        }
    }

    check(|| {
        let (drops, releases) = (Tally::default(), Tally::default());
        let held = Held(Some(Box::new(drops.raiser())));
        let client = BoundedShutdown::new("client").shutdown_async(async move {
            let _held = held;
            shuttle::future::yield_now().await;
            std::future::pending::<()>().await;
        });
        let teardown = client
            .release(releases.raiser())
            .on_give_up(OnGiveUp::Cancel)
            .timeout(TIMEOUT)
            .start_teardown();
        advance(TIMEOUT);
        assert!(teardown.close().was_incomplete());
        assert_eq!((drops.get(), releases.get()), (1, 1));
    });
}

#[test]
fn a_handle_that_comes_as_the_teardown_is_retired_is_released_once() {
    check(|| {
        let (taking, releases) = (Latch::default(), Tally::default());
        let steps = [StepKind::Handle, StepKind::Shutdown, StepKind::Release];
        let plan = Clients::one(taking.clone(), releases.clone()).owned(
            &steps,
            |taking, releases, context| {
                let handle = context.handle(|| Ok(taking.wait()));
                context.arm(handle, releases, |(), releases, context| {
                    context.run(|| Ok((releases.raiser()(), Outcome::done()).1));
                });
                context.begin(StepKind::Shutdown);
                context.finish();
            },
        );
        let nothing = Options::new()
            .timeout(Duration::ZERO)
            .release_grace(Duration::ZERO);
        assert!(plan.start_teardown_with(nothing).close().was_incomplete());
        let clock = thread::spawn(|| advance(TIMEOUT));
        taking.open();
        clock.join().unwrap();
        wind_down();
        assert_eq!(releases.get(), 1);
    });
}
