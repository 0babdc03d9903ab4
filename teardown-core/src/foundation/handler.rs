//! A user's callback for failures that have no report to go to.

use std::sync::Arc;

use crate::foundation::sync::Mutex;
use crate::foundation::unwind::contain;

type Callback<E> = Arc<dyn Fn(&E) + Send + Sync>;

/// Neither calls nor drops the callback under its lock.
pub(crate) struct Handler<E>(Mutex<Option<Callback<E>>>);

impl<E> Handler<E> {
    pub(crate) fn unset() -> Self {
        Self(Mutex::new(None))
    }

    pub(crate) fn set(&self, callback: impl Fn(&E) + Send + Sync + 'static) {
        let replaced = self.0.lock().replace(Arc::new(callback));
        drop(replaced);
    }

    /// Whether there was a callback to call. Its panic stops here.
    pub(crate) fn call(&self, error: &E) -> bool {
        let callback = self.0.lock().clone();
        callback.map(|call| contain(move || call(error))).is_some()
    }
}
