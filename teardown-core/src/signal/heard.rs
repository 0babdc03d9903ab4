use super::kind::Signal;

/// One signal that has arrived, with the rules that `Signals` and `Lifecycle` share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Heard {
    pub(crate) signal: Signal,
    /// False wherever the OS does not say who sent it.
    pub(crate) is_from_terminal: bool,
}

impl Heard {
    /// Whether it cuts short a teardown that is under way. Supervisors and parents repeat SIGTERM,
    /// and send SIGKILL when they mean it.
    pub(crate) fn may_interrupt(self) -> bool {
        self.signal == Signal::Interrupt
    }

    /// A `delay` is for a load balancer to notice, and a person at the keyboard has none. Fly and
    /// Nomad send SIGINT too, and do have one.
    pub(crate) fn skips_delays(self) -> bool {
        self.signal == Signal::Interrupt && self.is_from_terminal
    }
}
