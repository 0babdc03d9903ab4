//! The derive macro of `teardown-core`. Depend on that crate, which re-exports it.

#![warn(missing_docs)]

mod check;
mod document;
mod editor;
mod errors;
mod expand;
mod model;
mod parse;
#[cfg(test)]
mod tests;
mod tokens;

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::errors::Errors;

/// Implements `BoundedTeardown` for a struct, from `#[teardown(..)]` attributes on its fields.
///
/// # On a field
///
/// Steps are Rust expressions. In them the field goes by its own name, and `remaining` is the
/// `Duration` left. A step that contains `.await` is async.
///
/// | key | meaning |
/// |---|---|
/// | `shutdown = expr` | asks the client to stop |
/// | `await_termination = expr` | waits for it; skipped if `shutdown` failed |
/// | `release = expr` | the forcible part; runs once, even while another step is stuck |
/// | `handle = expr` | taken before `shutdown`; `release` sees it as `handle`, in place of the field |
/// | `after = a`, `after = [a, b]` | starts when those fields have ended or been given up |
/// | `with = a`, `with = [a, b]` | lends unannotated fields to the steps, as `&T` |
/// | `each = x`, `each = (key, x)` | runs the steps for every item; add `in expr` to list the items yourself |
/// | `timeout = "2s"` | caps this field's time |
/// | `counter = expr` | counts this field's entries that run out of time |
/// | `name = "x"` | the name in reports; in a tuple struct also the name in steps |
/// | `drop_first` | the caller drops the field before any step; it need not be `Send` |
///
/// With no step, as in a bare `#[teardown]`, the field's own `BoundedTeardown` impl runs. Fields
/// with no attribute are dropped last, on a worker.
///
/// # On the struct
///
/// | key | default | meaning |
/// |---|---|---|
/// | `timeout = "10s"` | 25 s | the budget for everything |
/// | `release_grace = "1s"` | 100 ms | extra time for releases and drops |
/// | `reserve = "1s"` | a tenth of the budget | time kept for each later stage |
/// | `counter = expr` | none | counts the entries that run out of time |
/// | `runtime = expr` | the caller's | the tokio `Handle` that steps run under |
/// | `name = "x"` | the type's name | the name in reports and logs |
/// | `partial = Name` | none | generates a twin whose fields are all optional |
/// | `crate = path` | `::teardown_core` | where the runtime crate is |
///
/// A duration is a string, checked at compile time, or a `Duration` expression. Settings may read
/// `self`; steps may not.
#[proc_macro_derive(BoundedTeardown, attributes(teardown))]
pub fn derive_bounded_teardown(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    derive(input.into()).into()
}

fn derive(input: TokenStream) -> TokenStream {
    let input: DeriveInput = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    let mut errors = Errors::default();
    let model = parse::model(&input, &mut errors);
    let waits = check::model(&model, &mut errors);
    match errors.into_tokens() {
        None => expand::implementation(&model, &waits),
        Some(errors) => expand::stub(&model, errors),
    }
}
