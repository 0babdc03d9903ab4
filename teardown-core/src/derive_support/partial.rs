//! What the twin of `partial = Name` calls.

use std::fmt;
use std::sync::Arc;

use crate::derive_support::missing_field::MissingField;

pub fn present<T>(field: &Option<T>, name: &'static str) -> Result<(), MissingField> {
    take(field.as_ref(), name).map(drop)
}

pub fn take<T>(field: Option<T>, name: &'static str) -> Result<T, MissingField> {
    field.ok_or(MissingField::new(name))
}

/// A `with` field, for a step that reads it.
pub fn required<'a, T>(
    field: &'a Option<Arc<T>>,
    name: &'static str,
) -> Result<&'a T, MissingField> {
    take(field.as_deref(), name)
}

/// Shows which fields are set, which needs no `Debug` of theirs.
pub fn debug_parts(f: &mut fmt::Formatter<'_>, name: &str, fields: &[(&str, bool)]) -> fmt::Result {
    let mut parts = f.debug_struct(name);
    for (field, is_set) in fields {
        let state = if *is_set { "Some(..)" } else { "None" };
        parts.field(field, &format_args!("{state}"));
    }
    parts.finish()
}
