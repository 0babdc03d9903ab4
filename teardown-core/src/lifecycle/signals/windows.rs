use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread};

use crate::lifecycle::reason::Reason;
use crate::signal::Signal;
use crate::signal::heard::Heard;

/// Whether Ctrl-C or Ctrl-Break has come, where the handler itself can store that.
#[derive(Default)]
pub(crate) struct Caught([Arc<AtomicBool>; 2]);

/// An event of the console, as the signal that is most like it and by its own name.
type Event = (Signal, &'static str);

/// Ctrl-Break is the only one that a parent can send to one group of processes, so it stands for
/// SIGTERM.
const KEYS: [Event; 2] = [
    (Signal::Interrupt, "Ctrl-C"),
    (Signal::Terminate, "Ctrl-Break"),
];

impl Caught {
    pub(crate) fn reason(&self) -> Option<Reason> {
        let is_caught = |flag: &Arc<AtomicBool>| flag.load(Ordering::SeqCst);
        let (signal, name) = KEYS[self.0.iter().position(is_caught)?];
        Some(Reason::of_signal(signal, name))
    }
}

/// As on Linux, for the exit code of a job.
pub(crate) fn number(signal: Signal) -> u8 {
    match signal {
        Signal::Hangup => 1,
        Signal::Interrupt => 2,
        _ => 15,
    }
}

/// Nothing can keep a process alive once its console has closed.
pub(crate) fn survive_hangup() {}

fn by_event(receive: impl Fn(Heard, Reason)) -> impl Fn(Event) {
    move |(signal, name)| {
        let heard = Heard {
            signal,
            is_from_terminal: false,
        };
        receive(heard, Reason::of_signal(signal, name));
    }
}

/// Windows ends the process as soon as a handler returns from a closing console or a shutdown.
/// tokio's handler does not return from those, which leaves the teardown the time that Windows
/// allows. A logoff is left out, because a service hears that of every user.
#[cfg(feature = "tokio")]
pub(crate) fn listen(
    _: &[Signal],
    _: &Caught,
    receive: impl Fn(Heard, Reason) + Send + 'static,
) -> io::Result<()> {
    use std::future::poll_fn;
    use std::task::Poll;

    use tokio::signal::windows;

    let receive = by_event(receive);
    let (send_result, result) = std::sync::mpsc::channel();
    let listen = move || -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        runtime.block_on(async {
            let (mut ctrl_c, mut ctrl_break) = (windows::ctrl_c()?, windows::ctrl_break()?);
            let (mut close, mut shutdown) = (windows::ctrl_close()?, windows::ctrl_shutdown()?);
            _ = send_result.send(Ok(()));
            poll_fn(|cx| {
                while let Poll::Ready(Some(())) = ctrl_c.poll_recv(cx) {
                    receive(KEYS[0]);
                }
                while let Poll::Ready(Some(())) = ctrl_break.poll_recv(cx) {
                    receive(KEYS[1]);
                }
                while let Poll::Ready(Some(())) = close.poll_recv(cx) {
                    receive((Signal::Hangup, "the console's closing"));
                }
                while let Poll::Ready(Some(())) = shutdown.poll_recv(cx) {
                    receive((Signal::Terminate, "the system's shutdown"));
                }
                Poll::Pending
            })
            .await
        })
    };
    let listener = thread::Builder::new()
        .name("teardown-signals".into())
        .spawn(listen)?;
    // The thread ends only if it could not begin to listen.
    result.recv().unwrap_or_else(|_| {
        let panicked = |_| Err(io::Error::other("the console's handler could not be set"));
        listener.join().unwrap_or_else(panicked)
    })
}

/// Without tokio there are only the C runtime's two signals, and no way to wait for them.
#[cfg(not(feature = "tokio"))]
pub(crate) fn listen(
    _: &[Signal],
    caught: &Caught,
    receive: impl Fn(Heard, Reason) + Send + 'static,
) -> io::Result<()> {
    use signal_hook::consts::{SIGBREAK, SIGINT};

    const PAUSE: std::time::Duration = std::time::Duration::from_millis(25);

    let receive = by_event(receive);
    let flags = caught.0.clone();
    thread::Builder::new()
        .name("teardown-signals".into())
        .spawn(move || {
            loop {
                thread::sleep(PAUSE);
                for (flag, key) in flags.iter().zip(KEYS) {
                    if flag.swap(false, Ordering::SeqCst) {
                        receive(key);
                    }
                }
            }
        })?;
    for (flag, number) in caught.0.iter().zip([SIGINT, SIGBREAK]) {
        signal_hook::flag::register(number, Arc::clone(flag))?;
    }
    Ok(())
}
