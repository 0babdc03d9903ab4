//! Passes a value through one of the runtime's compile-time checks.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use super::spans::call_at;
use crate::tokens::trees::ends;

/// The method that tests the type, and the trait whose message explains a refusal.
#[derive(Clone, Copy)]
pub(super) struct Requirement(&'static str, &'static str);

pub(super) const SEND_FIELD: Requirement = Requirement("is_send", "SendField");
pub(super) const SEND_HANDLE: Requirement = Requirement("is_send", "SendHandle");
pub(super) const SEND_ITEM: Requirement = Requirement("are_send", "SendItem");
pub(super) const SHARED_FIELD: Requirement = Requirement("are_sync", "SharedField");
pub(super) const COLLECTION: Requirement = Requirement("has_items", "Collection");
pub(super) const KEY_AND_ITEM: Requirement = Requirement("has_keys", "KeyAndItem");
pub(super) const WITHOUT_DROP: Requirement = Requirement("has_no_drop", "WithoutDrop");
const LAST_OWNER: Requirement = Requirement("is_arc", "LastOwnerField");
const SEND_LOAN: Requirement = Requirement("holds_send", "SendField");
const SHARED_LOAN: Requirement = Requirement("holds_sync", "LentField");

/// `loan` again, if the `with` field of type `ty` that it holds can be read from any thread.
pub(super) fn lendable(loan: TokenStream, ty: &syn::Type) -> TokenStream {
    SHARED_LOAN.of(SEND_LOAN.of(loan, ty), ty)
}

/// The plan of a `last_owner` field of type `ty`. `plan` finds the content in the field's variable.
pub(super) fn as_last_owner(field: &Ident, ty: &syn::Type, plan: TokenStream) -> TokenStream {
    let arc = LAST_OWNER.of(SEND_FIELD.of(field, ty), ty);
    quote!(__teardown::last_owner(#arc, move |#field| #plan))
}

impl Requirement {
    /// `value` again if its type passes, and otherwise an error at `site`.
    pub(super) fn of(self, value: impl ToTokens, site: impl ToTokens) -> TokenStream {
        let site = site.into_token_stream();
        let (start, end) = ends(&site);
        let (test, message) = (Ident::new(self.0, end), Ident::new(self.1, start));
        let subject = call_at(&site, "check", value);
        let path = quote_spanned!(start=> __teardown::#message);
        quote_spanned!(end=> #path::pass(#subject.#test()))
    }
}
