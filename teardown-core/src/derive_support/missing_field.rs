//! The error of a half-built value.

use std::error::Error;
use std::fmt;

/// A field of a `partial` twin was needed, and was not set.
///
/// The twin's `finish` returns it for the first such field. It is also the error of a step that
/// reads an unset field through `with`.
///
/// ```
/// use teardown_core::{BoundedTeardown, Guard};
///
/// #[derive(BoundedTeardown, Debug)]
/// #[teardown(partial = ServiceParts)]
/// struct Service {
///     name: String,
/// }
///
/// let parts = Guard::new(ServiceParts::default());
/// assert_eq!(ServiceParts::finish(parts).unwrap_err().field(), "name");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissingField {
    field: &'static str,
}

impl MissingField {
    pub(crate) fn new(field: &'static str) -> Self {
        Self { field }
    }

    /// The field's name as declared, without any `r#`; in a tuple struct, its index.
    pub fn field(&self) -> &'static str {
        self.field
    }
}

impl fmt::Display for MissingField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the field `{}` was never set", self.field)
    }
}

impl Error for MissingField {}
