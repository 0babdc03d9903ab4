use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

use signal_hook::low_level::signal_name;

use crate::signal::Signal;

/// The number of the last signal, or zero. The signal handler itself stores it.
#[derive(Default)]
pub(crate) struct Caught(Arc<AtomicUsize>);

impl Caught {
    pub(crate) fn name(&self) -> Option<&'static str> {
        signal_name(self.0.load(Ordering::SeqCst) as c_int)
    }
}

pub(crate) fn listen(
    further: &[Signal],
    caught: &Caught,
    receive: impl Fn(&'static str) + Send + 'static,
) -> io::Result<()> {
    // A handler cannot be taken back, so they go in last, once all else has worked.
    let mut signals = signal_hook::iterator::Signals::new::<_, c_int>([])?;
    let handle = signals.handle();
    thread::Builder::new()
        .name("teardown-signals".into())
        .spawn(move || signals.forever().filter_map(signal_name).for_each(receive))?;

    for signal in [Signal::Terminate, Signal::Interrupt].iter().chain(further) {
        let number = signal.to_os().as_raw();
        handle.add_signal(number)?;
        signal_hook::flag::register_usize(number, Arc::clone(&caught.0), number as usize)?;
    }
    Ok(())
}
