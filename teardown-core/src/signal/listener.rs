//! The one thread that hears signals, for every `Signals` and the `Lifecycle`.

use std::ffi::c_int;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::{io, process, thread};

use nix::libc::siginfo_t;
use nix::sys::signal::SigSet;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::iterator::{Handle, SignalsInfo};

use super::heard::Heard;
use super::kind::Signal;

/// What every subscriber hears.
pub(crate) const STOP_SIGNALS: [Signal; 2] = [Signal::Terminate, Signal::Interrupt];

/// Handlers belong to the process, so this is a static with a std lock, outside any model.
static LISTENER: Mutex<Listener> = Mutex::new(Listener {
    thread: None,
    subscribers: Vec::new(),
});

struct Listener {
    /// With the id of its process, because the child of a fork has no such thread.
    thread: Option<(u32, Handle)>,
    subscribers: Vec<Arc<Subscriber>>,
}

struct Subscriber {
    signals: Vec<Signal>,
    receive: Box<dyn Fn(Heard) + Send + Sync>,
}

/// Catches the signals for as long as the process lives, and passes each on.
pub(crate) fn subscribe(
    signals: &[Signal],
    receive: impl Fn(Heard) + Send + Sync + 'static,
) -> io::Result<()> {
    let mut listener = lock();
    // A handler cannot be taken back, so they go in last, once all else has worked.
    let handle = listener.start()?;
    catch(&handle, signals)?;
    listener.subscribers.push(Arc::new(Subscriber {
        signals: signals.to_vec(),
        receive: Box::new(receive),
    }));
    // For the threads and children that inherit this thread's mask.
    unblock(signals);
    Ok(())
}

/// Starts the thread again if this process is the child of a fork.
pub(super) fn restart_after_fork() -> io::Result<()> {
    lock().start().map(drop)
}

impl Listener {
    fn start(&mut self) -> io::Result<Handle> {
        if let Some((_, handle)) = self.thread.as_ref().filter(|it| it.0 == process::id()) {
            return Ok(handle.clone());
        }
        let mut signals = SignalsInfo::<WithRawSiginfo>::new::<_, c_int>([])?;
        let handle = signals.handle();
        let (_until_caught, caught) = mpsc::channel::<()>();
        thread::Builder::new()
            .name("teardown-signals".to_owned())
            .spawn(move || {
                // A signal that is already pending would end the process if it had no handler.
                _ = caught.recv();
                unblock(&STOP_SIGNALS);
                signals.forever().for_each(|info| deliver(&info));
            })?;
        catch(&handle, &STOP_SIGNALS)?;
        for subscriber in &self.subscribers {
            catch(&handle, &subscriber.signals)?;
        }
        self.thread = Some((process::id(), handle.clone()));
        Ok(handle)
    }
}

fn lock() -> MutexGuard<'static, Listener> {
    LISTENER.lock().unwrap_or_else(PoisonError::into_inner)
}

fn catch(handle: &Handle, signals: &[Signal]) -> io::Result<()> {
    (signals.iter()).try_for_each(|signal| handle.add_signal(signal.to_os().as_raw()))
}

/// A launcher may have left them blocked, and `exec` keeps the mask.
fn unblock(signals: &[Signal]) {
    let numbers = signals.iter().map(|signal| signal.to_os().as_raw());
    let set: SigSet = numbers.filter_map(|it| it.try_into().ok()).collect();
    _ = set.thread_unblock();
}

fn deliver(info: &siginfo_t) {
    let subscribers = lock().subscribers.clone();
    for subscriber in subscribers {
        let mut signals = subscriber.signals.iter();
        if let Some(&signal) = signals.find(|it| it.to_os().as_raw() == info.si_signo) {
            (subscriber.receive)(Heard {
                signal,
                is_from_terminal: is_from_terminal(info),
            });
        }
    }
}

#[cfg(target_os = "linux")]
fn is_from_terminal(info: &siginfo_t) -> bool {
    info.si_code == nix::libc::SI_KERNEL
}

#[cfg(not(target_os = "linux"))]
fn is_from_terminal(_: &siginfo_t) -> bool {
    false
}
