//! The type that the derive is on.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Data, DeriveInput, LitStr, Member};

use super::field::{Field, Setting, spelling};
use crate::tokens::trees::{contains_word, find, is_macro_call, is_word, unraw};

pub(crate) struct Model<'a> {
    pub input: &'a DeriveInput,
    /// The path of the runtime crate.
    pub krate: TokenStream,
    /// A literal `name`. Any other is among the settings.
    pub name: Option<LitStr>,
    pub partial: Option<Ident>,
    pub in_arc: bool,
    pub settings: Vec<Setting>,
    /// A struct is one variant.
    pub variants: Vec<Variant<'a>>,
}

/// Fields that are torn down together: those of a struct, or of one variant of an enum.
pub(crate) struct Variant<'a> {
    /// The name of the struct or of the variant.
    pub ident: &'a Ident,
    /// `None` for a struct.
    pub source: Option<&'a syn::Variant>,
    /// They override those of the enum.
    pub settings: Vec<Setting>,
    pub fields: Vec<Field<'a>>,
}

impl Model<'_> {
    pub(crate) fn is_enum(&self) -> bool {
        matches!(self.input.data, Data::Enum(_))
    }

    /// Whether the field's type may depend on a generic parameter. A macro could expand to one.
    pub(crate) fn is_generic(&self, field: &Field) -> bool {
        let generics = &self.input.generics;
        let lifetimes = generics.lifetimes().map(|it| &it.lifetime.ident);
        let constants = generics.const_params().map(|it| &it.ident);
        let is_opaque = |trees: &[TokenTree], at: usize| {
            (is_macro_call(trees, at) || is_word(trees.get(at), "Self")).then_some(())
        };
        let ty = field.source.ty.to_token_stream();
        self.has_type_parameter(field)
            || lifetimes
                .chain(constants)
                .any(|name| contains_word(&ty, &unraw(name)))
            || (!generics.params.is_empty() && find(&ty, &is_opaque).is_some())
    }

    /// Whether the field's type names one of the type parameters.
    pub(crate) fn has_type_parameter(&self, field: &Field) -> bool {
        let mut parameters = self.input.generics.type_params();
        parameters.any(|it| contains_word(&field.source.ty.to_token_stream(), &unraw(&it.ident)))
    }
}

impl Variant<'_> {
    /// The index of the field that `after`, `before` or `with` means.
    pub(crate) fn find(&self, reference: &Member) -> Option<usize> {
        let wanted = spelling(reference);
        let fields = || self.fields.iter();
        let declared = fields().position(|field| field.member_text == wanted);
        declared.or_else(|| fields().position(|field| field.binding_text == wanted))
    }

    /// The indexes of the fields that `field` reads through `with`.
    pub(crate) fn lent_to(&self, field: &Field) -> Vec<usize> {
        let references = field.attrs.with.iter();
        references.filter_map(|with| self.find(with)).collect()
    }

    /// Whether its entries go by the enum's own path: it has one field, and that has no name.
    pub(crate) fn keeps_path(&self) -> bool {
        self.source.is_some()
            && matches!(&self.fields[..], [only]
                if only.source.ident.is_none() && only.attrs.name.is_none())
    }
}
