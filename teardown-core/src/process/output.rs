//! Reads the pipes that nobody else can, so that a child does not block on a full one.

use std::io::{self, Read};
use std::sync::Arc;

use crate::foundation::sync::{Mutex, spawn_with_stack};

const STACK_BYTES: usize = 128 * 1024;

/// The reading end of a child's stdout or stderr.
pub type Pipe = Box<dyn Read + Send>;

/// Keeps the pipe open even if the OS refused the thread, since closing it would kill the child.
pub(super) struct Discarding {
    _pipe: Arc<Mutex<Pipe>>,
}

/// Reads the pipe to its end on a thread, which ends once no process can write to it.
pub(super) fn discard(pipe: Pipe) -> Discarding {
    let pipe = Arc::new(Mutex::new(pipe));
    let read = Arc::clone(&pipe);
    let copy = move || _ = io::copy(&mut *read.lock(), &mut io::sink());
    // Without the thread the child may block, and is then reported for not having ended.
    _ = spawn_with_stack("teardown-pipe".to_owned(), STACK_BYTES, copy);
    Discarding { _pipe: pipe }
}
