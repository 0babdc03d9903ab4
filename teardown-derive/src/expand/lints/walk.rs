//! Writes the questions about a field's type.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

use crate::expand::target::Target;
use crate::model::Field;

/// How many types a walk looks at beyond those that are written out, since an alias may hide some.
const HIDDEN_TYPES: usize = 6;

/// What the type `ty` holds.
pub(super) fn found(ty: &TokenStream) -> TokenStream {
    let walk = walk(ty, &quote!(__lints::Deepest));
    quote!(#walk.found())
}

/// What an annotated field is to the order, with derived structs read to `depth`.
pub(super) fn annotated(target: &Target, field: &Field, depth: &TokenStream) -> TokenStream {
    let walk = walk(&target.adopt(&field.source.ty), depth);
    if field.is_last_owner() {
        quote!(#walk.annotated_last_owner())
    } else if field.in_arc {
        quote!(#walk.annotated_in_arc())
    } else {
        quote!(#walk.annotated())
    }
}

fn walk(ty: &TokenStream, depth: &TokenStream) -> TokenStream {
    let steps = std::iter::repeat_n(quote!(.step()), inner_types(ty) + HIDDEN_TYPES);
    quote!(__lints::walk::<#ty, #depth>() #(#steps)*)
}

/// At least the number of types that are written inside `ty`.
fn inner_types(ty: &TokenStream) -> usize {
    let count = |tree| match tree {
        TokenTree::Group(group) => 1 + inner_types(&group.stream()),
        TokenTree::Punct(punct) => usize::from(matches!(punct.as_char(), '<' | ',')),
        _ => 0,
    };
    ty.clone().into_iter().map(count).sum()
}
