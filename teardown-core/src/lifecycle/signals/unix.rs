use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::lifecycle::reason::Reason;
pub(crate) use crate::signal::hangup::survive as survive_hangup;
use crate::signal::heard::Heard;
use crate::signal::{Signal, hangup, listener};

/// The number of the last signal, or zero. The signal handler itself stores it.
#[derive(Default)]
pub(crate) struct Caught(Arc<AtomicUsize>);

impl Caught {
    pub(crate) fn reason(&self) -> Option<Reason> {
        use Signal::{Hangup, Interrupt, Quit, Terminate, User1, User2};
        let caught = self.0.load(Ordering::SeqCst);
        let mut all = [Terminate, Interrupt, Hangup, Quit, User1, User2].into_iter();
        let signal = all.find(|&signal| usize::from(number(signal)) == caught)?;
        Some(Reason::of_signal(signal, signal))
    }
}

pub(crate) fn number(signal: Signal) -> u8 {
    signal.to_os().as_raw() as u8
}

pub(crate) fn listen(
    further: &[Signal],
    caught: &Caught,
    receive: impl Fn(Heard, Reason) + Send + Sync + 'static,
) -> io::Result<()> {
    let mut signals = [&listener::STOP_SIGNALS, further].concat();
    if hangup::is_ignored() {
        signals.retain(|&signal| signal != Signal::Hangup);
    }
    listener::subscribe(&signals, move |heard| {
        receive(heard, Reason::of_signal(heard.signal, heard.signal));
    })?;
    for number in signals.into_iter().map(number) {
        signal_hook::flag::register_usize(number.into(), Arc::clone(&caught.0), number.into())?;
    }
    Ok(())
}
