//! Reads a struct or an enum, and its attributes, into the model.

pub(crate) mod duration;
mod expression;
mod keys;
mod values;

use proc_macro2::{Ident, Span};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Index, LitStr, Member};

use self::keys::Place;
use crate::errors::Errors;
use crate::model::{Field, FieldAttrs, Model, SettingValue, StepKind, Variant, spelling};
use crate::tokens::trees::{exactly, unraw};

/// Always gives a model, however much was refused, so that the checks can go on to other mistakes.
pub(crate) fn model<'a>(input: &'a DeriveInput, errors: &mut Errors) -> Model<'a> {
    let mut model = type_attrs(input, errors);
    let in_arc = model.in_arc;
    match &input.data {
        Data::Struct(data) => {
            let only = variant(&input.ident, None, &data.fields, in_arc, errors);
            model.variants.push(only);
        }
        Data::Enum(data) => {
            for source in &data.variants {
                let next = variant(&source.ident, Some(source), &source.fields, in_arc, errors);
                model.variants.push(next);
            }
        }
        Data::Union(data) => errors.add(
            data.union_token.to_token_stream(),
            "`BoundedTeardown` cannot be derived for a union",
            "wrap the union in a struct, and give that field a `shutdown` step",
        ),
    }
    model
}

fn type_attrs<'a>(input: &'a DeriveInput, errors: &mut Errors) -> Model<'a> {
    let mut model = Model {
        input,
        krate: quote!(::teardown_core),
        name: None,
        partial: None,
        in_arc: false,
        settings: Vec::new(),
        variants: Vec::new(),
    };
    let place = match model.is_enum() {
        true => Place::Enum,
        false => Place::Struct,
    };
    keys::read(&input.attrs, place, errors, &mut |key, input| {
        match key.to_string().as_str() {
            "partial" => model.partial = Some(values::twin_name(input)?),
            "crate" => model.krate = values::crate_path(input)?,
            "in_arc" => model.in_arc = true,
            _ => {
                let setting = values::setting(key, input)?;
                let literal = match &setting.value {
                    SettingValue::Expr(tokens) if key == "name" => exactly(tokens),
                    _ => None,
                };
                match literal {
                    Some(name) => model.name = Some(name),
                    None => model.settings.push(setting),
                }
            }
        }
        Ok(())
    });
    model
}

fn variant<'a>(
    ident: &'a Ident,
    source: Option<&'a syn::Variant>,
    fields: &'a syn::Fields,
    in_arc: bool,
    errors: &mut Errors,
) -> Variant<'a> {
    let mut variant = Variant {
        ident,
        source,
        settings: Vec::new(),
        fields: Vec::new(),
    };
    let attrs = source.map_or(&[][..], |source| &source.attrs);
    keys::read(attrs, Place::Variant, errors, &mut |key, input| {
        variant.settings.push(values::setting(key, input)?);
        Ok(())
    });
    for (index, source) in fields.iter().enumerate() {
        variant.fields.push(field(index, source, in_arc, errors));
    }
    for reader in 0..variant.fields.len() {
        for lent in variant.lent_to(&variant.fields[reader]) {
            variant.fields[lent].is_lent = true;
        }
    }
    variant
}

fn field<'a>(index: usize, source: &'a syn::Field, in_arc: bool, errors: &mut Errors) -> Field<'a> {
    let attrs = field_attrs(source, errors);
    let member = match &source.ident {
        Some(ident) => Member::Named(ident.clone()),
        None => Member::Unnamed(Index {
            span: source.ty.span(),
            ..Index::from(index)
        }),
    };
    let (name, binding) = (attrs.name.as_ref(), binding(&member, &attrs));
    Field {
        source,
        member_text: spelling(&member),
        binding_text: unraw(&binding),
        name: name.map_or_else(|| spelling(&member), LitStr::value),
        member,
        binding,
        attrs,
        is_lent: false,
        in_arc,
    }
}

fn field_attrs(source: &syn::Field, errors: &mut Errors) -> FieldAttrs {
    let mut attrs = FieldAttrs::default();
    let errors_before = errors.count();
    attrs.keys = keys::read(&source.attrs, Place::Field, errors, &mut |key, input| {
        let step = |kind| values::step(kind, input, source.ident.as_ref());
        match key.to_string().as_str() {
            "via" => attrs.steps.push(step(StepKind::Via)?),
            "handle" => attrs.steps.push(step(StepKind::Handle)?),
            "shutdown" => attrs.steps.push(step(StepKind::Shutdown)?),
            "await_termination" => attrs.steps.push(step(StepKind::AwaitTermination)?),
            "release" => attrs.steps.push(step(StepKind::Release)?),
            "after" => attrs.after.push(values::references(key, input)?),
            "before" => attrs.before.push(values::references(key, input)?),
            "beside" => attrs.beside.push(values::references(key, input)?),
            "with" => attrs.with = values::references(key, input)?,
            "each" => attrs.each = Some(values::each(input)?),
            "name" => attrs.name = Some(values::field_name(input)?),
            "drop_first" | "last" | "skip" | "last_owner" | "best_effort" => {}
            _ => attrs.settings.push(values::setting(key, input)?),
        }
        Ok(())
    });
    attrs.steps.sort_by_key(|step| step.kind);
    let first = source.attrs.iter().find(|attr| keys::is_ours(attr));
    attrs.annotation = first.map(|attr| attr.path().span());
    attrs.incomplete = errors.count() > errors_before;
    attrs
}

/// A field goes by its own name. `name` stands in where it has none, or where steps have another
/// use for that name.
fn binding(member: &Member, attrs: &FieldAttrs) -> Ident {
    let renamed = attrs.name.as_ref().and_then(identifier);
    match member {
        Member::Named(ident) => {
            let has_handle = attrs.steps.iter().any(|step| step.kind == StepKind::Handle);
            let is_taken = ident == "remaining" || (ident == "handle" && has_handle);
            renamed
                .filter(|_| is_taken)
                .unwrap_or_else(|| ident.clone())
        }
        Member::Unnamed(index) => {
            let span = Span::call_site().located_at(index.span);
            renamed.unwrap_or_else(|| format_ident!("_{}", index.index, span = span))
        }
    }
}

fn identifier(name: &LitStr) -> Option<Ident> {
    // Only plain words go to the lexer, which reports some malformed input rather than return it.
    let text = name.value();
    let is_word = text.chars().all(|c| c.is_alphanumeric() || c == '_')
        && text.starts_with(|c: char| !c.is_numeric())
        && !["_", "self", "Self", "super", "crate"].contains(&text.as_str());
    if !is_word {
        return None;
    }
    let plain = syn::parse_str::<Ident>(&text);
    let mut ident = plain
        .or_else(|_| syn::parse_str(&format!("r#{text}")))
        .ok()?;
    ident.set_span(name.span());
    Some(ident)
}
