//! Writes to stderr, and ignores errors.

/// It bypasses std's lock, which a stuck thread may hold.
#[cfg(unix)]
pub(super) fn write(text: &str) {
    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::io::{Errno, retry_on_intr};

    let (stderr, mut rest) = (std::io::stderr(), text.as_bytes());
    while !rest.is_empty() {
        match retry_on_intr(|| rustix::io::write(&stderr, rest)) {
            // Whoever shares the pipe may have made it non-blocking, as Node.js does.
            Err(Errno::AGAIN) => {
                let mut writable = [PollFd::new(&stderr, PollFlags::OUT)];
                if retry_on_intr(|| poll(&mut writable, None)).is_err() {
                    return;
                }
            }
            Ok(0) | Err(_) => return,
            Ok(written) => rest = &rest[written..],
        }
    }
}

/// It goes through std, which converts the text for a console.
#[cfg(not(unix))]
pub(super) fn write(text: &str) {
    _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
}
