//! The type that an impl is written for: the user's own, or its partial twin.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{GenericParam, Member};

use super::spans::{allowed_lints, generated, local};
use crate::model::{Field, Model, Setting, SettingValue, Variant};
use crate::tokens::mentions::{self, Mention, Place};
use crate::tokens::precedence;
use crate::tokens::trees::{contains_word, replace, unraw};

pub(super) struct Target<'a> {
    pub model: &'a Model<'a>,
    pub ident: &'a Ident,
    pub is_twin: bool,
}

/// What the derive adds to the `where` clause.
#[derive(Default)]
pub(super) struct Bounds {
    pub predicates: Vec<TokenStream>,
    /// The `allow` attributes of the fields whose types they name.
    pub allowed: TokenStream,
}

impl<'a> Target<'a> {
    pub(super) fn whole(model: &'a Model<'a>) -> Self {
        Self {
            model,
            ident: &model.input.ident,
            is_twin: false,
        }
    }

    pub(super) fn twin(model: &'a Model<'a>) -> Option<Self> {
        let ident = model.partial.as_ref().filter(|_| !model.is_enum());
        Some(Self {
            model,
            ident: ident.filter(|ident| **ident != model.input.ident)?,
            is_twin: true,
        })
    }

    pub(super) fn is_in_arc(&self) -> bool {
        self.model.in_arc && !self.is_twin
    }

    /// Everything of an impl that comes before its braces.
    pub(super) fn header(&self, implemented: Option<TokenStream>, bounds: &Bounds) -> TokenStream {
        self.header_with(None, implemented, bounds)
    }

    /// The same, for an impl with one more parameter than the type has.
    pub(super) fn header_with(
        &self,
        parameter: Option<GenericParam>,
        implemented: Option<TokenStream>,
        bounds: &Bounds,
    ) -> TokenStream {
        let input = self.model.input;
        let (_, arguments, declared) = input.generics.split_for_impl();
        let mut generics = input.generics.clone();
        generics.params.extend(parameter);
        let (parameters, ..) = generics.split_for_impl();
        let declared = declared.iter().flat_map(|clause| &clause.predicates);
        let mut predicates: Vec<_> = declared.map(|bound| self.adopt(bound)).collect();
        predicates.extend_from_slice(&bounds.predicates);
        let where_clause = (!predicates.is_empty()).then(|| quote!(where #(#predicates),*));
        let parameters = self.adopt(parameters);
        let derived = implemented
            .is_some()
            .then(|| quote!(#[automatically_derived]));
        let implemented = implemented.map(|path| quote!(#path for));
        let (allowed, allowed_in_bounds) = (allowed_lints(&input.attrs), &bounds.allowed);
        let ident = generated(self.ident);
        quote! {
            #derived
            #allowed
            #allowed_in_bounds
            impl #parameters #implemented #ident #arguments #where_clause
        }
    }

    /// The statement that gives generated code its short name for the runtime.
    pub(super) fn import(&self) -> TokenStream {
        let krate = &self.model.krate;
        quote!(use #krate::__private as __teardown;)
    }

    pub(super) fn report_name(&self) -> String {
        match &self.model.name {
            Some(name) => name.value(),
            None => unraw(self.ident),
        }
    }

    /// A twin has no whole struct to read a setting from.
    pub(super) fn applies(&self, setting: &Setting) -> bool {
        !self.is_twin || self_in(setting).is_none()
    }

    /// The user's tokens, fit to be repeated in this impl: `Self` still means their struct, naming
    /// that struct is no use of a deprecated item, and `[u8; $n * 2]` keeps its length.
    pub(super) fn adopt(&self, tokens: impl ToTokens) -> TokenStream {
        let input = self.model.input;
        let tokens = precedence::preserve(tokens.into_token_stream());
        replace(tokens, &mut |tree| match tree {
            TokenTree::Ident(word) if word == "Self" && self.is_twin => {
                let (_, arguments, _) = input.generics.split_for_impl();
                let (ident, arguments) = (generated(&input.ident), arguments.as_turbofish());
                Some(quote!(#ident #arguments))
            }
            TokenTree::Ident(word) if *word == input.ident => {
                Some(generated(word).into_token_stream())
            }
            _ => None,
        })
    }

    /// The impl that tears down a field with no steps. The plan and the order both get it by these
    /// same tokens, so that rustc reports a missing impl once.
    pub(super) fn nested(&self, field: &Field) -> TokenStream {
        let ty = self.adopt(&field.source.ty);
        // The last two accept the same types, and differ only in their advice.
        if field.in_arc {
            quote!(<#ty as __teardown::ArcFieldTeardown>::NESTED)
        } else if contains_word(&ty, "Arc") {
            quote!(<#ty as __teardown::OwnArcTeardown>::NESTED)
        } else {
            quote!(<#ty as __teardown::OwnTeardown>::NESTED)
        }
    }
}

/// The first place where a setting reads `self`.
pub(super) fn self_in(setting: &Setting) -> Option<Mention> {
    let SettingValue::Expr(tokens) = &setting.value else {
        return None;
    };
    let mut all = mentions::all(tokens, "self").into_iter();
    all.find(|mention| mention.place != Place::Import && !mention.is_local)
}

/// `Self`, or `Self::Variant`.
pub(super) fn variant_path(variant: &Variant) -> TokenStream {
    let name = variant.source.map(|source| generated(&source.ident));
    let name = name.iter();
    quote!(Self #(::#name)*)
}

/// `Self { a: __field_0, b: __field_1 }`
pub(super) fn pattern(variant: &Variant) -> TokenStream {
    let (path, members) = (variant_path(variant), variant.fields.iter().map(member));
    let values = (0..variant.fields.len()).map(value);
    quote!(#path { #(#members: #values),* })
}

pub(super) fn member(field: &Field) -> TokenStream {
    match &field.member {
        Member::Named(ident) => generated(ident).into_token_stream(),
        Member::Unnamed(index) => syn::Index::from(index.index as usize).into_token_stream(),
    }
}

/// The variable that holds a field once the value is taken apart.
pub(super) fn value(index: usize) -> Ident {
    local(&format!("field_{index}"))
}

/// What the user has allowed on a variant, if it is an enum's.
pub(super) fn allowed_on(variant: &Variant) -> TokenStream {
    allowed_lints(variant.source.map_or(&[], |source| &source.attrs))
}
