//! What each signal does. This is told the time, and reads no clock.

use crate::foundation::time::{MILLISECOND, Nanos};
use crate::signal::Signal;
use crate::signal::heard::Heard;

/// A signal this soon after the first is the same one, forwarded by a wrapper such as `sudo`.
const SAME_SIGNAL: Nanos = 250 * MILLISECOND;

/// What a signal does besides requesting the shutdown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Response {
    Nothing,
    /// It is the first, and one of `Builder::immediate`.
    InterruptFromTheStart,
    /// Somebody has lost patience with the shutdown that an earlier signal began.
    Interrupt,
}

#[derive(Debug)]
pub(crate) struct Rules {
    immediate: Vec<Signal>,
    first: Option<Nanos>,
    skips_delays: bool,
}

impl Rules {
    pub(crate) fn new(immediate: Vec<Signal>) -> Self {
        Self {
            immediate,
            first: None,
            skips_delays: false,
        }
    }

    pub(crate) fn hear(&mut self, heard: Heard, now: Nanos) -> Response {
        self.skips_delays |= heard.skips_delays();
        let is_further = now.saturating_sub(*self.first.get_or_insert(now)) >= SAME_SIGNAL;
        match (is_further, self.immediate.contains(&heard.signal)) {
            (true, true) => Response::Interrupt,
            (true, false) if heard.may_interrupt() => Response::Interrupt,
            (false, true) => Response::InterruptFromTheStart,
            (_, false) => Response::Nothing,
        }
    }

    pub(crate) fn skips_delays(&self) -> bool {
        self.skips_delays
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::foundation::time::SECOND;
    use crate::signal::Signal::{Hangup, Interrupt, Quit, Terminate, User1, User2};

    const ALL: [Signal; 6] = [Terminate, Interrupt, Hangup, Quit, User1, User2];

    fn sent(signal: Signal) -> Heard {
        Heard {
            signal,
            is_from_terminal: false,
        }
    }

    #[test]
    fn a_further_signal_interrupts_only_if_it_is_sigint_and_no_echo_of_the_first() {
        for first in ALL {
            for further in ALL {
                // A request from code came a minute earlier, and is not a first signal.
                let (mut rules, start) = (Rules::new(Vec::new()), 60 * SECOND);
                assert_eq!(rules.hear(sent(first), start), Response::Nothing);
                let echo = rules.hear(sent(further), start + SAME_SIGNAL - 1);
                assert_eq!(echo, Response::Nothing);
                let later = rules.hear(sent(further), start + SAME_SIGNAL);
                assert_eq!(later == Response::Interrupt, further == Interrupt);
            }
        }
    }

    #[test]
    fn an_immediate_signal_interrupts_whenever_it_comes() {
        let mut rules = Rules::new(vec![Quit]);
        assert_eq!(rules.hear(sent(Quit), 0), Response::InterruptFromTheStart);

        let mut rules = Rules::new(vec![Quit]);
        assert_eq!(rules.hear(sent(Terminate), 0), Response::Nothing);
        assert_eq!(rules.hear(sent(Quit), 1), Response::InterruptFromTheStart);
        assert_eq!(rules.hear(sent(Quit), SECOND), Response::Interrupt);
    }

    #[test]
    fn only_ctrl_c_at_the_terminal_skips_delays() {
        for signal in ALL {
            for is_from_terminal in [false, true] {
                let mut rules = Rules::new(Vec::new());
                let heard = Heard {
                    signal,
                    is_from_terminal,
                };
                rules.hear(heard, 0);
                // A wrapper's copy of it changes nothing.
                rules.hear(sent(signal), 1);
                let expected = signal == Interrupt && is_from_terminal;
                assert_eq!(rules.skips_delays(), expected);
            }
        }
    }
}
