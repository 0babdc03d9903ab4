//! Writes to stderr, and ignores errors.

/// It bypasses std's lock, which a stuck thread may hold.
#[cfg(unix)]
pub(super) fn write(text: &str) {
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        match rustix::io::retry_on_intr(|| rustix::io::write(std::io::stderr(), rest)) {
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
