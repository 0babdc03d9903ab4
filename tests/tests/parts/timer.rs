use std::io;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use teardown_core::timer::{ManualClock, Tick, Timer, TimerError, TimerService};
use teardown_core::{BoundedTeardown, ErrorKind, Status};

use crate::waiting::{LONG, SHORT, assert_ran_out, close_within, hold, only_entry, until};

const SECOND: Duration = Duration::from_secs(1);

fn at(seconds: u32) -> SystemTime {
    UNIX_EPOCH + SECOND * seconds
}

/// A service on a manual clock, and the label and time of each tick.
#[derive(Clone)]
struct Rig {
    clock: ManualClock,
    timers: TimerService,
    ticks: Arc<Mutex<Vec<(&'static str, u64)>>>,
}

impl Rig {
    fn new() -> Self {
        let clock = ManualClock::new(UNIX_EPOCH);
        Self {
            timers: TimerService::with_clock(clock.clone()),
            clock,
            ticks: Arc::default(),
        }
    }

    fn note(&self, label: &'static str) -> impl Fn(Tick) + Send + use<> {
        let ticks = Arc::clone(&self.ticks);
        move |tick| {
            let seconds = tick.time().duration_since(UNIX_EPOCH).unwrap().as_secs();
            ticks.lock().unwrap().push((label, seconds));
        }
    }

    fn once(&self, label: &'static str, seconds: u32) -> Timer {
        self.timers
            .register_timer(at(seconds), self.note(label))
            .unwrap()
    }

    fn every(&self, label: &'static str, period: Duration) -> Timer {
        self.timers
            .schedule_at_fixed_rate(period, period, self.note(label))
            .unwrap()
    }

    fn advance(&self, seconds: u32) -> Vec<(&'static str, u64)> {
        self.clock.advance(SECOND * seconds);
        std::mem::take(&mut self.ticks.lock().unwrap())
    }
}

/// Runs `work` as a callback on the system clock, and returns once it has begun.
fn with_running_callback(work: impl FnOnce(Tick) + Send + 'static) -> TimerService {
    let (timers, (began, begun)) = (TimerService::new(), mpsc::channel());
    let callback = move |tick| {
        began.send(()).unwrap();
        work(tick);
    };
    timers.register_timer(timers.now(), callback).unwrap();
    begun.recv_timeout(LONG).unwrap();
    timers
}

#[test]
fn timers_fire_by_time_then_by_registration_and_never_early() {
    let rig = Rig::new();
    rig.once("late", 4);
    rig.every("beat", SECOND * 2);
    let first = rig.once("first", 2);
    rig.once("second", 2);
    assert_eq!(rig.advance(1), []);
    assert!(!first.is_done());
    assert_eq!(
        rig.advance(3),
        [
            ("beat", 2),
            ("first", 2),
            ("second", 2),
            ("late", 4),
            ("beat", 4)
        ]
    );
    assert!(first.is_done() && !first.cancel() && !first.is_cancelled());
}

#[test]
fn missed_ticks_catch_up_at_their_nominal_times() {
    let rig = Rig::new();
    let timer = rig.every("beat", SECOND * 3);
    assert_eq!(rig.advance(10), [("beat", 3), ("beat", 6), ("beat", 9)]);
    assert_eq!(rig.advance(2), [("beat", 12)]);
    assert!(!timer.is_done());
}

#[test]
fn a_time_in_the_past_fires_at_the_next_chance_and_not_inline() {
    let rig = Rig::new();
    rig.advance(10);
    assert!(!rig.once("past", 1).is_done());
    let before_the_epoch = rig
        .timers
        .register_timer(UNIX_EPOCH - SECOND, |_| ())
        .unwrap();
    assert_eq!(rig.advance(0), [("past", 1)]);
    assert!(before_the_epoch.is_done());
}

#[test]
fn a_zero_period_is_an_error() {
    let refused = Rig::new()
        .timers
        .schedule_at_fixed_rate(SECOND, Duration::ZERO, |_| ());
    assert_eq!(refused.unwrap_err(), TimerError::ZeroPeriod);
}

#[test]
fn the_longest_durations_do_not_overflow() {
    let rig = Rig::new();
    let never = rig.every("never", Duration::MAX);
    let once = rig
        .timers
        .schedule_at_fixed_rate(SECOND, Duration::MAX, rig.note("once"))
        .unwrap();
    rig.clock.advance(Duration::MAX);
    assert_eq!(rig.advance(1), [("once", 1)]);
    assert!(rig.timers.now() > at(u32::MAX));
    assert!(never.cancel() && !once.is_done());
    assert!(rig.timers.shutdown_and_await_pending(Duration::MAX));
    assert!(once.is_cancelled());
}

#[test]
fn cancelling_drops_the_callback_at_once() {
    let (rig, captured) = (Rig::new(), Arc::new(()));
    let held = Arc::clone(&captured);
    let timer = rig
        .timers
        .register_timer(at(1), move |_| drop(held))
        .unwrap();
    assert!(timer.cancel() && !timer.cancel());
    assert!(timer.is_cancelled() && timer.is_done());
    assert_eq!(Arc::strong_count(&captured), 1);
}

#[test]
fn timers_that_survive_many_cancellations_keep_their_order() {
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(7));
    let (mut live, mut now) = (Vec::new(), 0);
    for _ in 0..20 {
        for _ in 0..500 {
            let seconds = now + random.u32(1..100);
            live.push((u64::from(seconds), rig.once("t", seconds)));
        }
        live.retain(|(_, timer)| random.u8(..4) == 0 || !timer.cancel());
        now += 10;
        live.sort_by_key(|&(seconds, _)| seconds);
        let due = live.partition_point(|&(seconds, _)| seconds <= now.into());
        let expected: Vec<_> = live
            .drain(..due)
            .map(|(seconds, _)| ("t", seconds))
            .collect();
        assert_eq!(rig.advance(10), expected);
    }
}

#[test]
fn a_callback_may_register_and_cancel_timers() {
    let (rig, own) = (Rig::new(), Arc::new(OnceLock::<Timer>::new()));
    let (inner, doomed, me) = (rig.clone(), rig.once("doomed", 2), Arc::clone(&own));
    let callback = move |_| {
        assert!(doomed.cancel() && me.get().unwrap().cancel());
        inner.once("added", 3);
    };
    own.set(
        rig.timers
            .schedule_at_fixed_rate(SECOND, SECOND, callback)
            .unwrap(),
    )
    .unwrap();
    assert_eq!(rig.advance(5), [("added", 3)]);
    assert_eq!(Arc::strong_count(&own), 1);
}

#[test]
fn a_callback_may_advance_the_clock() {
    let rig = Rig::new();
    let (clock, note) = (rig.clock.clone(), rig.note("outer"));
    let callback = move |tick| {
        clock.advance(SECOND);
        note(tick);
    };
    rig.timers.register_timer(at(1), callback).unwrap();
    rig.once("next", 2);
    assert_eq!(rig.advance(1), [("outer", 1), ("next", 2)]);
}

#[test]
fn services_on_one_clock_fire_in_time_order() {
    let rig = Rig::new();
    let other = TimerService::with_clock(rig.clock.clone());
    rig.every("a", SECOND * 2);
    other.register_timer(at(3), rig.note("b")).unwrap();
    assert_eq!(rig.advance(4), [("a", 2), ("b", 3), ("a", 4)]);
}

#[test]
fn racing_advances_run_callbacks_one_at_a_time() {
    let rig = Rig::new();
    rig.every("beat", SECOND);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..250).for_each(|_| rig.clock.advance(SECOND)));
        }
    });
    assert!(
        rig.advance(0)
            .into_iter()
            .map(|(_, seconds)| seconds)
            .eq(1..=1000)
    );
}

#[test]
fn errors_and_panics_reach_the_handler_and_repetition_goes_on() {
    let (rig, (failed, failures)) = (Rig::new(), mpsc::channel());
    let timers = rig.timers.clone().on_error(move |error| {
        failed
            .send((error.kind(), error.downcast_ref::<io::Error>().is_some()))
            .unwrap();
        panic!("the handler's own panic");
    });
    let callback = |tick: Tick| {
        assert_ne!(tick.time(), at(2));
        Err::<(), _>(io::Error::from(io::ErrorKind::TimedOut))
    };
    timers
        .schedule_at_fixed_rate(SECOND, SECOND, callback)
        .unwrap();
    rig.advance(3);
    let (error, panic) = ((ErrorKind::Failed, true), (ErrorKind::Panicked, false));
    assert_eq!(
        failures.try_iter().collect::<Vec<_>>(),
        [error, panic, error]
    );
}

#[test]
fn a_callbacks_drop_may_use_the_service_or_panic() {
    struct Rearms(TimerService);
    impl Drop for Rearms {
        fn drop(&mut self) {
            assert!(self.0.register_timer(at(9), |_| ()).unwrap().is_cancelled());
            panic!("in a drop");
        }
    }

    let (failed, failures) = mpsc::channel();
    let timers = Rig::new()
        .timers
        .on_error(move |error| failed.send(error.to_string()).unwrap());
    for _ in 0..2 {
        let captured = Rearms(timers.clone());
        timers
            .register_timer(at(1), move |_| drop(captured))
            .unwrap();
    }
    timers.quiesce();
    assert_eq!(
        failures
            .try_iter()
            .filter(|text| text.contains("in a drop"))
            .count(),
        2
    );
}

#[test]
fn states_only_move_forward() {
    let rig = Rig::new();
    let pending = rig.every("pending", SECOND);
    rig.timers.quiesce();
    assert!(pending.is_cancelled() && rig.once("quiesced", 1).is_cancelled());
    assert_eq!(
        (rig.advance(5), rig.timers.is_terminated()),
        (vec![], false)
    );

    rig.timers.shutdown();
    rig.timers.quiesce();
    assert!(rig.timers.is_terminated());
    assert_eq!(
        rig.timers.register_timer(at(9), |_| ()).unwrap_err(),
        TimerError::ShutDown
    );
    assert_eq!(rig.timers.now(), at(5));
}

#[test]
fn from_inside_a_callback_the_waits_say_no_and_the_tick_is_the_last() {
    let (rig, (answered, answers)) = (Rig::new(), mpsc::channel());
    let timers = rig.timers.clone();
    let callback = move |_| {
        timers.quiesce();
        answered.send(timers.await_pending_after_quiesce(Duration::MAX))?;
        answered.send(timers.shutdown_and_await_pending(Duration::MAX))
    };
    let timer = rig
        .timers
        .schedule_at_fixed_rate(SECOND, SECOND, callback)
        .unwrap();
    rig.advance(5);
    assert_eq!(answers.iter().collect::<Vec<_>>(), [false, false]);
    assert!(timer.is_cancelled());
}

#[test]
fn only_shutdown_signals_a_running_callback() {
    let (woke, result) = mpsc::channel();
    let timers = with_running_callback(move |tick| {
        woke.send(tick.stop_token().sleep(Duration::MAX)).unwrap();
    });
    timers.quiesce();
    assert!(!timers.await_pending_after_quiesce(Duration::from_millis(20)));
    assert!(timers.shutdown_and_await_pending(LONG));
    assert!(result.try_recv().unwrap().is_err());
}

#[test]
fn a_callback_that_was_stopped_is_not_an_error() {
    let (rig, (failed, failures)) = (Rig::new(), mpsc::channel());
    let timers = rig
        .timers
        .clone()
        .on_error(move |error| failed.send(error.kind()).unwrap());
    let callback = move |tick: Tick| {
        timers.shutdown();
        tick.stop_token().check()
    };
    rig.timers.register_timer(at(1), callback).unwrap();
    rig.advance(1);
    assert!(rig.timers.is_terminated() && failures.try_recv().is_err());
}

#[test]
fn on_the_system_clock_an_earlier_timer_goes_first_and_not_early() {
    let (timers, (fired, heard)) = (TimerService::new(), mpsc::channel());
    let far = timers
        .register_timer(timers.now() + LONG * 60, |_| ())
        .unwrap();
    let due = timers.now() + Duration::from_millis(30);
    timers
        .register_timer(due, move |tick| {
            fired.send((tick.time(), SystemTime::now()))
        })
        .unwrap();
    let (nominal, actual) = heard.recv_timeout(LONG).unwrap();
    assert!(nominal == due && actual >= due && !far.is_done());
}

#[test]
fn the_thread_ends_when_idle_and_comes_back() {
    thread_local!(static UNTIL_EXIT: OnceLock<mpsc::Sender<()>> = const { OnceLock::new() });
    let timers = TimerService::new();
    for _ in 0..2 {
        let (alive, exited) = mpsc::channel();
        let callback = |_| UNTIL_EXIT.with(|cell| cell.set(alive).unwrap());
        let timer = timers.register_timer(timers.now(), callback).unwrap();
        assert_eq!(
            exited.recv_timeout(LONG),
            Err(mpsc::RecvTimeoutError::Disconnected)
        );
        assert!(timer.is_done() && !timer.is_cancelled());
    }
}

#[test]
fn dropping_the_last_handle_shuts_it_down() {
    let timers = TimerService::new();
    let timer = timers.schedule_at_fixed_rate(LONG, LONG, |_| ()).unwrap();
    drop(timers.clone());
    assert!(!timer.is_done());
    drop(timers);
    assert!(timer.is_cancelled() && !timer.cancel());
}

#[test]
fn its_teardown_lets_a_running_callback_finish() {
    let ((let_go, held), (ended, stopped)) = (hold(), mpsc::channel());
    let timers = with_running_callback(move |tick| {
        held();
        ended.send(tick.stop_token().is_stopped()).unwrap();
    });
    let pending = timers.register_timer(timers.now(), |_| ()).unwrap();
    let teardown = timers.clone().start_teardown();
    until(|| pending.is_cancelled());
    drop(let_go);
    assert!(teardown.close().is_clean() && timers.is_terminated());
    assert_eq!(stopped.try_recv(), Ok(false));
}

#[test]
fn a_callback_that_fails_fails_the_entry_only_during_the_teardown() {
    let (let_go, held) = hold();
    let timers = with_running_callback(move |_| {
        held();
        panic!("the last flush");
    });
    let pending = timers.register_timer(timers.now(), |_| ()).unwrap();
    let teardown = timers.start_teardown();
    until(|| pending.is_cancelled());
    drop(let_go);
    let report = teardown.close();
    assert_eq!(only_entry(&report).status(), Status::Panicked);
    assert!(report.to_string().contains("the last flush"), "{report}");

    let clock = ManualClock::new(UNIX_EPOCH);
    let timers = TimerService::with_clock(clock.clone());
    let failing = timers.register_timer(at(1), |_| Err::<(), _>("an earlier flush"));
    clock.advance(SECOND);
    assert!(!failing.unwrap().cancel());
    assert!(timers.start_teardown().close().is_clean());
}

#[test]
fn its_teardown_stops_a_callback_that_outlasts_the_budget() {
    let timers = with_running_callback(|tick| _ = tick.stop_token().sleep(Duration::MAX));
    assert_ran_out(only_entry(&close_within(SHORT, timers.clone())));
    assert!(timers.await_pending_after_quiesce(LONG) && timers.is_terminated());
}

#[cfg(target_os = "linux")]
#[test]
fn cancelled_timers_free_their_memory() {
    use teardown_tests::process::resident_bytes;

    teardown_tests::child::in_child(|| {
        // A live timer in front, so that the cancelled ones never come up by themselves.
        let rig = Rig::new();
        rig.once("first", 1);
        let before = resident_bytes();
        for _ in 0..500_000 {
            assert!(rig.once("timeout", 2).cancel());
        }
        // Kept, they would take about 50 MB.
        assert!(resident_bytes() < before + (5 << 20));
        assert_eq!(rig.advance(2), [("first", 1)]);
    });
}
