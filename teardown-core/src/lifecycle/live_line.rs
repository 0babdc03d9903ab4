//! One line of progress on a terminal, redrawn in place.
//!
//! It has the terminal's last row, and the rows above are made a scrolling region. Whatever else is
//! printed meanwhile scrolls there, so it neither mixes with the line nor leaves an old copy of it.
//!
//! A terminal that does not give its height, or may not know escape sequences, gets a line that is
//! padded to its width instead. Other output then wraps to a row of its own.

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

const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
/// Makes the whole screen scroll again, and erases all that is after the cursor.
const GIVE_ROW_BACK: &str = "\x1b7\x1b[r\x1b8\x1b[J";
/// Down and up again, which scrolls if the cursor is in the last row.
const FREE_LAST_ROW: &str = "\x1bD\x1b[A";
/// Terminals disagree on the width of some emoji, so the line must not wrap if it is too long.
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

/// Whether stderr is a terminal that this process has to itself. A background job does not.
pub(super) fn is_wanted() -> bool {
    #[cfg(unix)]
    if rustix::termios::tcgetpgrp(stderr()).is_ok_and(|group| group != rustix::process::getpgrp()) {
        return false;
    }
    stderr().is_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// The time is that until the next give-up. The counts come first, so that a narrow terminal cuts the names.
pub(super) fn describe(progress: &Progress) -> String {
    let mut text = format!("[{}/{} ended", progress.ended(), progress.total());
    let left = progress.until_next_give_up();
    if left < AS_GOOD_AS_NEVER {
        text += &format!(", {:.0}s left", left.as_secs_f64().ceil());
    }
    let running = progress.running().take(MOST_NAMES);
    let running: Vec<_> = running.map(ToString::to_string).collect();
    format!("{text}] {}", running.join(", "))
}

/// It may block, as any write to a terminal may.
pub(super) fn draw(text: &str) {
    let (width, last_row) = size();
    let line = fit_to_columns(text, width);
    // One write that assumes nothing of the last, since the window may have been resized.
    super::stderr::write(&match last_row {
        Some(row) => format!(
            "{GIVE_ROW_BACK}{FREE_LAST_ROW}{SAVE_CURSOR}\x1b[1;{}r\x1b[{row};1H\
             {WRAP_OFF}{line}{WRAP_ON}{RESTORE_CURSOR}",
            row - 1,
        ),
        None => format!("\r{line}"),
    });
}

pub(super) fn clear() {
    super::stderr::write(&match size() {
        (_, Some(_)) => format!("\r{GIVE_ROW_BACK}"),
        (width, None) => format!("\r{}\r", " ".repeat(width)),
    });
}

/// The width, and the last row if the line can have that to itself.
fn size() -> (usize, Option<u16>) {
    let size = terminal_size_of(stderr());
    let width = size.map_or(USUAL_WIDTH, |(width, _)| width.0.into());
    // A scrolling region has at least two rows.
    let last_row = size.map(|(_, height)| height.0).filter(|&row| row > 2);
    // Windows' console wraps as soon as the last column is written, and may not know the sequences.
    match cfg!(windows) {
        true => (width - 1, None),
        false => (width, last_row),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::{BoundedShutdown, BoundedTeardown, Group};

    #[test]
    fn the_time_is_that_until_the_next_give_up() {
        let hour = Duration::from_secs(3600);
        let mut service = Group::new().timeout(10 * hour);
        let stuck = BoundedShutdown::new("").shutdown_async(std::future::pending::<()>());
        service.add("jobs", stuck.timeout(hour));
        let teardown = service.start_teardown();
        let line = describe(&teardown.progress());
        teardown.interrupter().interrupt();
        let (_, rest) = line.split_once("ended, ").unwrap();
        let seconds: u64 = rest.split_once("s left").unwrap().0.parse().unwrap();
        assert!((3000..=3600).contains(&seconds), "{line}");
    }
}
