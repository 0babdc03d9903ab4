//! The type that the derive is on.

use proc_macro2::{Ident, TokenStream};
use syn::{Data, DeriveInput, LitStr, Member};

use super::field::{Field, Setting, spelling};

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
