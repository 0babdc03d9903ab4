//! Writes the plan of the whole value: read the settings, take it apart, hand over each field.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

use super::field_function;
use super::require::{SEND_FIELD, WITHOUT_DROP, as_last_owner, lendable};
use super::settings::{self, Settings};
use super::spans::{allowed_lints, local, location, start_of};
use super::target::{Target, allowed_on, member, pattern, value, variant_path};
use crate::model::{Field, Role, Variant, Waits};

/// The function's `self` parameter, and its statements.
pub(super) fn body(target: &Target, waits: &[Waits]) -> (Ident, TokenStream) {
    let model = target.model;
    let this = settings::receiver(model);
    let settings = Settings::new(target, &this, &model.settings, "type", &TokenStream::new());
    let no_drop = (!target.is_twin && !model.in_arc).then(|| {
        let check = WITHOUT_DROP.of(quote!(&#this), target.ident);
        quote!(#check;)
    });
    let mut variants = TokenStream::new();
    for (number, (variant, waits)) in model.variants.iter().zip(waits).enumerate() {
        let writer = Writer {
            target,
            this: &this,
            variant,
            number,
        };
        let plan = writer.plan(waits, &settings.setters);
        let (allowed, path) = (allowed_on(variant), variant_path(variant));
        variants.extend(match model.is_enum() {
            true => quote!(#allowed #path { .. } => { #plan }),
            false => plan,
        });
    }
    if model.is_enum() {
        variants = quote!(match #this { #variants });
    }
    let (import, statements) = (target.import(), settings.statements);
    (this, quote!(#import #no_drop #statements #variants))
}

struct Writer<'a> {
    target: &'a Target<'a>,
    this: &'a Ident,
    variant: &'a Variant<'a>,
    /// The variant's position in the model.
    number: usize,
}

impl Writer<'_> {
    fn plan(&self, waits: &Waits, outer_setters: &TokenStream) -> TokenStream {
        let Self {
            target,
            this,
            variant,
            ..
        } = *self;
        let own = Settings::new(
            target,
            this,
            &variant.settings,
            "variant",
            &TokenStream::new(),
        );
        let (mut settings, own_setters) = (own.statements, own.setters);

        // In an `Arc` an unannotated field stays where it is, and so has no place in the plan.
        let is_handed_over = |field: &Field| !field.in_arc || field.is_scheduled();
        let (mut positions, mut count) = (Vec::new(), 0_usize);
        for field in &variant.fields {
            positions.push(count);
            count += usize::from(is_handed_over(field));
        }

        let fields = local("fields");
        let mut handovers = TokenStream::new();
        let all = variant.fields.iter().enumerate();
        for (index, field) in all.filter(|(_, field)| is_handed_over(field)) {
            let (allowed, owner) = (allowed_lints(&field.source.attrs), format!("field_{index}"));
            let own = Settings::new(target, this, &field.attrs.settings, &owner, &allowed);
            settings.extend(own.statements);
            let after = waits.of(index).iter().map(|&earlier| positions[earlier]);
            let mut setters = own.setters;
            if after.len() > 0 {
                setters.extend(quote!(.after(&[#(#after),*])));
            }
            setters.extend(field.key("best_effort").map(|_| quote!(.best_effort())));
            let call = self.handover(index, setters);
            handovers.extend(quote!(#allowed let #fields = #fields.#call;));
        }

        let values = match target.is_in_arc() {
            true => self.borrow_fields(),
            false => self.move_fields(),
        };
        let name = target.report_name();
        quote! {
            #settings
            #values
            let #fields = __teardown::Fields::new(#name) #outer_setters #own_setters;
            #handovers
            #fields.into_plan()
        }
    }

    /// Moves each field into a variable, and puts the `with` fields where their readers can share them.
    fn move_fields(&self) -> TokenStream {
        let mut statements = self.destructure(pattern(self.variant), self.this);
        let fields = self.variant.fields.iter().enumerate();
        for (index, _) in fields.filter(|(_, field)| field.is_lent) {
            let value = value(index);
            statements.extend(match self.target.is_twin {
                true => quote!(let #value = #value.map(__teardown::lend);),
                false => quote!(let #value = __teardown::lend(#value);),
            });
        }
        statements
    }

    /// Gives each field that is used a clone of the `Arc` which leads to it.
    fn borrow_fields(&self) -> TokenStream {
        let (arc, owner, path) = (local("arc"), local("owner"), variant_path(self.variant));
        let mut statements = TokenStream::new();
        let fields = self.variant.fields.iter().enumerate();
        for (index, field) in fields.filter(|(_, field)| field.is_scheduled() || field.is_lent) {
            let (member, value) = (member(field), value(index));
            let select = self.destructure(quote!(#path { #member: #value, .. }), &owner);
            statements.extend(quote! {
                let #value = __teardown::ArcField::new(#arc, |#owner| { #select #value });
            });
        }
        statements
    }

    /// A `let` for a value that is known to be this variant.
    fn destructure(&self, pattern: TokenStream, value: &Ident) -> TokenStream {
        let has_others = self.target.model.variants.len() > 1;
        let otherwise = has_others.then(|| quote!(else { return __teardown::never() }));
        quote!(let #pattern = #value #otherwise;)
    }

    /// The call that gives one field to the runtime.
    fn handover(&self, index: usize, setters: TokenStream) -> TokenStream {
        let Self {
            target, variant, ..
        } = *self;
        let field = &variant.fields[index];
        // An empty name keeps the owner's path.
        let name = if variant.keeps_path() {
            ""
        } else {
            &field.name
        };
        let (value, location) = (value(index), location(place_of(field)));
        let plan = match field.role() {
            Role::DropFirst => return quote!(drop_first(#name, #location, #value)),
            Role::Dropped if field.is_marker() => {
                return quote!(drop_first(#name, #location, #value));
            }
            Role::Dropped => {
                let ty = &field.source.ty;
                let (own, checked) = match field.is_lent {
                    true => (
                        quote!(__teardown::cloned(&#value)),
                        lendable(quote!(#value), ty),
                    ),
                    false => (quote!(#value), SEND_FIELD.of(&value, ty)),
                };
                let value = match (target.is_twin, field.is_lent) {
                    (true, _) => quote!(#own.map(|#value| #checked)),
                    (false, true) => lendable(own, ty),
                    (false, false) => checked,
                };
                return quote!(plain_at(#name, #location, #value));
            }
            Role::Nested if field.is_last_owner() => {
                let plan = quote!(__teardown::content(&#value).plan(#value));
                as_last_owner(&value, &field.source.ty, plan)
            }
            Role::Nested => {
                let nested = target.nested(field);
                quote!(#nested.plan(#value))
            }
            Role::Steps | Role::Via => field_function::call(variant, self.number, index),
        };
        let plan = match target.is_twin {
            true => quote!(#value.map_or_else(__teardown::empty, |#value| #plan)),
            false => plan,
        };
        quote!(field(__teardown::Field::new(#name, #plan).at(#location) #setters))
    }
}

/// The field's attribute, or else its start.
fn place_of(field: &Field) -> Span {
    match (field.attrs.annotation, &field.source.ident) {
        (Some(attribute), _) => attribute,
        (None, Some(ident)) => ident.span(),
        (None, None) => start_of(&field.source.ty.to_token_stream()),
    }
}
