//! The live line, on a pseudo-terminal that the test opens.

use std::fs::File;
use std::io::Read;
use std::sync::mpsc;
use std::thread;

use rustix::fs::{Mode, OFlags, open};
use rustix::process::Signal;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Action, Winsize, tcflow, tcsetwinsize};
use teardown_tests::PATIENCE;

use crate::child::{Child, setup, start};

struct Terminal {
    chunks: mpsc::Receiver<Vec<u8>>,
    shown: Vec<u8>,
}

impl Terminal {
    /// With a child whose stderr it is. `prepare` gets the child's end.
    fn start(columns: u16, words: &str, prepare: impl FnOnce(&File)) -> (Self, Child) {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let ours = openpt(flags).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        let size = Winsize {
            ws_row: 24,
            ws_col: columns,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        tcsetwinsize(&ours, size).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let name = ptsname(&ours, Vec::new()).unwrap();
        let theirs = File::from(open(name, flags, Mode::empty()).unwrap());
        prepare(&theirs);

        let (sender, chunks) = mpsc::channel();
        thread::spawn(move || {
            let (mut ours, mut buffer) = (File::from(ours), [0; 4096]);
            while let Ok(length @ 1..) = ours.read(&mut buffer) {
                _ = sender.send(buffer[..length].to_vec());
            }
        });
        let mut setup = setup(words);
        setup.command.stderr(theirs).env("TERM", "xterm");
        let shown = Vec::new();
        (Self { chunks, shown }, setup.start())
    }

    fn wait_for(&mut self, text: &str) -> String {
        loop {
            let shown = String::from_utf8_lossy(&self.shown).into_owned();
            if shown.contains(text) {
                return shown;
            }
            let chunk = self.chunks.recv_timeout(PATIENCE);
            self.shown
                .extend(chunk.unwrap_or_else(|_| panic!("no `{text}` in {shown:?}")));
        }
    }
}

#[test]
fn a_slow_teardown_shows_one_line_that_fits_and_is_cleared_before_the_report() {
    for (columns, text) in [(30, "left] q"), (120, "left] queue (shutdown, ")] {
        let (mut terminal, mut child) = Terminal::start(columns, "waits-for-a-line", |_| ());
        child.signal(Signal::TERM);
        terminal.wait_for(text);
        child.send_line();
        child.exit().assert_closed(0);

        let shown = terminal.wait_for("3 of 3 completed");
        let (live, _) = shown.split_once("\rshutdown on SIGTERM").unwrap();
        let draws: Vec<_> = live.split('\r').skip(1).collect();
        assert!(draws[0].starts_with("[2/3 ended, "), "{shown:?}");
        assert!(
            draws.iter().all(|draw| draw.len() == usize::from(columns)),
            "{shown:?}"
        );
        assert_eq!(draws.last().unwrap().trim(), "");
        assert!(!live.contains('\n'), "{shown:?}");
    }
}

#[test]
fn a_terminal_that_is_stopped_does_not_hold_up_run() {
    let stop = |terminal: &File| tcflow(terminal, Action::OOff).unwrap();
    let (_terminal, child) = Terminal::start(80, "stuck timeout=1500 returns", stop);
    assert!(child.terminate().assert_closed(1).printed("returning 1"));
}

#[test]
fn elsewhere_there_is_no_live_line() {
    let exit = start("stuck timeout=1500").terminate();
    assert!(
        exit.stderr.starts_with("shutdown on SIGTERM\n"),
        "{exit:#?}"
    );
}
