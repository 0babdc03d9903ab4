use std::fmt;

/// A request to shut down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Signal {
    /// SIGTERM, as sent by Kubernetes, systemd and `kill`.
    Terminate,
    /// SIGINT, as sent by Ctrl-C.
    Interrupt,
    /// SIGHUP, as sent when a terminal closes. Many services reload on it instead, so it is caught
    /// only by a `Lifecycle` that was built to.
    Hangup,
    /// SIGQUIT, as sent by Ctrl-\\. It is nginx's signal for a graceful stop. A `Lifecycle` catches it
    /// only if it was built to.
    Quit,
    /// SIGUSR1. A `Lifecycle` catches it only if it was built to.
    User1,
    /// SIGUSR2. A `Lifecycle` catches it only if it was built to.
    User2,
}

#[cfg(unix)]
impl Signal {
    /// The platform's own value. `as_raw` gives its number.
    pub(crate) fn to_os(self) -> rustix::process::Signal {
        use rustix::process::Signal as Os;
        match self {
            Self::Terminate => Os::TERM,
            Self::Interrupt => Os::INT,
            Self::Hangup => Os::HUP,
            Self::Quit => Os::QUIT,
            Self::User1 => Os::USR1,
            Self::User2 => Os::USR2,
        }
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Terminate => "SIGTERM",
            Self::Interrupt => "SIGINT",
            Self::Hangup => "SIGHUP",
            Self::Quit => "SIGQUIT",
            Self::User1 => "SIGUSR1",
            Self::User2 => "SIGUSR2",
        })
    }
}
