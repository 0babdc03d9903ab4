//! Evaluates the settings while the value is still whole, and hands them to the runtime.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use super::spans::{call_at, expression, local};
use super::target::{Target, self_in};
use crate::model::{Model, Setting, SettingValue};
use crate::tokens::mentions::rescope;
use crate::tokens::trees::{ends, field_path};

/// The code for the settings of one type, variant or field.
pub(super) struct Settings {
    /// A `let` for each.
    pub statements: TokenStream,
    /// `.timeout(..).counter(..)`
    pub setters: TokenStream,
}

/// The `self` parameter, with the hygiene of the first setting that reads it.
pub(super) fn receiver(model: &Model) -> Ident {
    let mut lists = vec![&model.settings];
    for variant in &model.variants {
        lists.push(&variant.settings);
        lists.extend(variant.fields.iter().map(|field| &field.attrs.settings));
    }
    let first = lists.into_iter().flatten().find_map(self_in);
    let span = first.map_or_else(Span::call_site, |first| first.token.span());
    Ident::new("self", span)
}

impl Settings {
    /// `owner` keeps their variables apart from those of other owners.
    pub(super) fn new<'a>(
        target: &Target,
        this: &Ident,
        settings: impl IntoIterator<Item = &'a Setting>,
        owner: &str,
        allowed: &TokenStream,
    ) -> Self {
        let (mut statements, mut setters) = (TokenStream::new(), TokenStream::new());
        for setting in settings
            .into_iter()
            .filter(|setting| target.applies(setting))
        {
            let key = &setting.key;
            let variable = local(&format!("{owner}_{key}"));
            let (ty, value) = (type_of(target, key), value(target, this, setting));
            statements.extend(quote!(#allowed let #variable #ty = #value;));
            setters.extend(quote!(.#key(#variable)));
        }
        Self {
            statements,
            setters,
        }
    }
}

fn value(target: &Target, this: &Ident, setting: &Setting) -> TokenStream {
    let krate = &target.model.krate;
    let expr = match &setting.value {
        SettingValue::Duration(_, duration) => {
            let (seconds, nanos) = (duration.as_secs(), duration.subsec_nanos());
            return quote!(::core::time::Duration::new(#seconds, #nanos));
        }
        SettingValue::OnGiveUp { cancels: true } => return quote!(#krate::OnGiveUp::Cancel),
        SettingValue::OnGiveUp { cancels: false } => return quote!(#krate::OnGiveUp::Leave),
        SettingValue::Expr(expr) => expr,
    };
    let tokens = expression(&rescope(&target.adopt(expr), "self", this.span()));
    // `counter = self.timeouts` must leave the field in place.
    let owned = match field_path(expr) {
        Some(_) => call_at(&tokens, "cloned", quote!(&#tokens)),
        None => tokens.clone(),
    };
    match setting.key.to_string().as_str() {
        "counter" => {
            let (start, end) = ends(&owned);
            let into = quote_spanned!(start=> ::core::convert::Into::into);
            quote_spanned!(end=> #into(#owned))
        }
        "runtime" => call_at(&tokens, "runtime", owned),
        "name" => call_at(&tokens, "name", owned),
        _ => tokens,
    }
}

/// `: Type`, placed so that a mismatch is blamed on the key.
fn type_of(target: &Target, key: &Ident) -> TokenStream {
    let krate = &target.model.krate;
    let at_key = Span::call_site().located_at(key.span());
    match key.to_string().as_str() {
        "counter" => quote!(: #krate::Counter),
        "runtime" | "name" | "on_give_up" => TokenStream::new(),
        _ => quote_spanned!(at_key=> : ::core::time::Duration),
    }
}
