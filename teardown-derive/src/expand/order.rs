//! Writes `teardown_order`, which hands the outline to the runtime as data.

use proc_macro2::TokenStream;
use quote::quote;

use super::spans::allowed_lints;
use super::target::{Target, allowed_on};
use crate::document::outline::{Keys, Outline, Row, Table, Turn};
use crate::model::Variant;

pub(super) fn body(target: &Target, outline: &Outline) -> TokenStream {
    let (mut declarations, mut allowed) = (Vec::new(), TokenStream::new());
    for (variant, table) in target.model.variants.iter().zip(&outline.tables) {
        let fields = table.rows.iter().map(|row| field(target, variant, row));
        match &table.variant {
            None => declarations.extend(fields),
            Some(name) => declarations.push(enum_variant(name, table, fields.collect())),
        }
        allowed.extend(allowed_on(variant));
        for row in table.rows.iter().filter(|row| row.is_nested) {
            allowed.extend(allowed_lints(&variant.fields[row.field].source.attrs));
        }
    }
    let (name, settings) = (target.report_name(), pairs(&outline.settings));
    let import = target.import();
    quote! {
        #import
        #allowed
        __teardown::describe::<Self>(#name, #settings, &[#(#declarations),*])
    }
}

fn enum_variant(name: &str, table: &Table, fields: Vec<TokenStream>) -> TokenStream {
    let (settings, summary) = (pairs(&table.settings), &table.summary);
    quote!(__teardown::Declared::variant(#name, #settings, #summary, &[#(#fields),*]))
}

fn field(target: &Target, variant: &Variant, row: &Row) -> TokenStream {
    let Row {
        name,
        after,
        summary,
        ..
    } = row;
    let turn = match row.turn {
        Turn::First => quote!(First),
        Turn::Stage(number) => quote!(Stage(#number)),
        Turn::Last => quote!(Last),
        Turn::WithLastClone => quote!(WithLastClone),
    };
    let keys = pairs(&row.keys);
    let nested = row.is_nested.then(|| {
        let field = &variant.fields[row.field];
        if field.is_last_owner() {
            let ty = target.adopt(&field.source.ty);
            return quote!(.nesting(__teardown::lints::probe::<#ty>().content_order()));
        }
        let nested = target.nested(field);
        quote!(.nesting(#nested.order()))
    });
    let unnamed = variant.keeps_path().then(|| quote!(.keeping_path()));
    quote! {
        __teardown::Declared::new(#name, __teardown::Turn::#turn, &[#(#after),*], #keys, #summary)
            #nested #unnamed
    }
}

fn pairs(keys: &Keys) -> TokenStream {
    let pairs = keys.iter().map(|(key, value)| quote!((#key, #value)));
    quote!(&[#(#pairs),*])
}
