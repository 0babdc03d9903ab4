//! A reference to a field of an `in_arc` type, which keeps the `Arc` alive.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::api::ArcTeardown;

/// Derefs to a field of a value in an `Arc`, whatever that value's type, and keeps the `Arc`
/// alive. [`CloseByReference`](crate::CloseByReference) is given one.
pub struct ArcField<F>(Arc<dyn Select<F>>);

trait Select<F>: Send + Sync {
    fn select(&self) -> &F;
}

struct Selector<O, F> {
    owner: Arc<O>,
    select: fn(&O) -> &F,
}

impl<O: Send + Sync, F> Select<F> for Selector<O, F> {
    fn select(&self) -> &F {
        (self.select)(&self.owner)
    }
}

impl<F: 'static> ArcField<F> {
    /// The field of `owner` that `select` gives.
    #[doc(hidden)]
    pub fn new<O: ArcTeardown>(owner: &Arc<O>, select: fn(&O) -> &F) -> Self {
        let owner = Arc::clone(owner);
        Self(Arc::new(Selector { owner, select }))
    }
}

impl<F> ArcField<F> {
    /// The field. It is no method, so that it hides none of the field's.
    #[doc(hidden)]
    pub fn get(this: &Self) -> &F {
        this.0.select()
    }
}

impl<F: 'static> ArcField<Option<F>> {
    /// The option's content, if it has one.
    pub(super) fn transpose(this: Self) -> Option<ArcField<F>> {
        this.is_some().then(|| ArcField(Arc::new(Content(this))))
    }
}

/// An option that was `Some`. Behind a shared reference it stays so.
struct Content<F>(ArcField<Option<F>>);

impl<F> Select<F> for Content<F> {
    fn select(&self) -> &F {
        self.0.as_ref().expect("a shared option cannot change")
    }
}

impl<F> Deref for ArcField<F> {
    type Target = F;

    fn deref(&self) -> &F {
        Self::get(self)
    }
}

impl<F> Clone for ArcField<F> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<F> fmt::Debug for ArcField<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ArcField").finish_non_exhaustive()
    }
}
