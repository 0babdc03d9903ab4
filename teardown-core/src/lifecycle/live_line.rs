//! One line of progress on a terminal, redrawn in place.
//!
//! The line is padded to the terminal's width, and the cursor stays at its end. Whatever else is
//! printed meanwhile then wraps to a row of its own, so a log line is never mixed into it. That
//! takes no escape sequence, and leaves nothing to restore if the process is killed.

use std::env;
use std::io::{IsTerminal, stderr};
use std::time::Duration;

use terminal_size::terminal_size_of;

use super::text::fit_to_columns;
use crate::report::Progress;

/// For a terminal that does not say, such as a serial line.
const USUAL_WIDTH: usize = 80;
/// More than fit on any terminal.
const MOST_NAMES: usize = 32;
/// The time left is not shown for a timeout such as `Duration::MAX`.
const AS_GOOD_AS_NEVER: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Whether stderr is a terminal that this process has to itself. A background job does not.
pub(super) fn is_wanted() -> bool {
    #[cfg(unix)]
    if rustix::termios::tcgetpgrp(stderr()).is_ok_and(|group| group != rustix::process::getpgrp()) {
        return false;
    }
    stderr().is_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// The counts come first, so that a narrow terminal cuts the names.
pub(super) fn describe(progress: &Progress) -> String {
    let mut text = format!("[{}/{} ended", progress.ended(), progress.total());
    if progress.remaining() < AS_GOOD_AS_NEVER {
        text += &format!(", {:.0}s left", progress.remaining().as_secs_f64().ceil());
    }
    let running = progress.running().take(MOST_NAMES);
    let running: Vec<_> = running.map(ToString::to_string).collect();
    format!("{text}] {}", running.join(", "))
}

/// It may block, as any write to a terminal may.
pub(super) fn draw(text: &str) {
    super::stderr::write(&format!("\r{}", fit_to_columns(text, width())));
}

pub(super) fn clear() {
    super::stderr::write(&format!("\r{}\r", " ".repeat(width())));
}

/// Asked each time, because the window may have been resized.
fn width() -> usize {
    let width = terminal_size_of(stderr()).map_or(USUAL_WIDTH, |(width, _)| width.0.into());
    // Windows' console wraps as soon as the last column is written.
    width - usize::from(cfg!(windows))
}
