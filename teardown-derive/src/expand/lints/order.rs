//! Writes the check that every shared client has an order against all work.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::messages::Messages;
use super::{balanced, takes_part, walk};
use crate::errors::suggest;
use crate::expand::spans::{allowed_lints, local};
use crate::expand::target::Target;
use crate::model::{Variant, Waits};

/// A message's text is fixed before any type is known, so one that names several fields has to be
/// written for each set of them that might be work. This many covers every set of seven fields.
const MOST_SETS: usize = 120;

pub(super) struct Check {
    /// They come before any of `unordered`.
    pub statements: TokenStream,
    /// For each field that could be a mistake, the messages that it earns.
    pub unordered: Vec<Option<TokenStream>>,
}

pub(super) fn check(
    target: &Target,
    variant: &Variant,
    waits: &Waits,
    messages: &mut Messages,
) -> Check {
    let (fields, stages) = (&variant.fields, waits.stages());
    let mut check = Check {
        statements: TokenStream::new(),
        unordered: vec![None; fields.len()],
    };
    let mut leaves = Vec::from_iter((0..fields.len()).filter(|&at| takes_part(&fields[at])));
    leaves.sort_by_key(|&at| stages[at]);
    let mut settled = vec![Vec::new(); fields.len()];
    for &at in &leaves {
        settled[at] = waits.settled_with(at);
    }
    let all = leaves.clone();
    leaves.retain(|&at| all.iter().any(|&other| !settled[at][other]));
    if leaves.is_empty() {
        return check;
    }

    let (sets, are_all) = sets(&leaves, &settled);
    let (mut names, mut tree) = (Vec::new(), Vec::new());
    let work = local("work");
    for (position, &at) in leaves.iter().enumerate() {
        let (field, placed) = (&fields[at], local(&format!("placed_{at}")));
        let annotated = walk::annotated(target, field, &quote!(__lints::Deepest));
        let part = match target.model.is_generic(field) {
            true => annotated,
            false => quote!(__lints::Part::<{ __lints::part(&|| #annotated) }>),
        };
        let allowed = allowed_lints(&field.source.attrs);
        check
            .statements
            .extend(quote!(#allowed let #placed = #part.placed();));

        let name = declare(messages, &[field.label()], are_all);
        tree.push(quote!(#placed.leaf(__lints::any::<#name>())));
        names.push(name);
        let mask = mask(&leaves, position, &settled[at]).tokens();
        check.unordered[at] = Some(quote!(#placed.unordered(#mask, &#work)));
    }
    let tree = balanced(&tree, &|a, b| quote!(__lints::fork(#a, #b)));
    check.statements.extend(quote!(let #work = #tree;));

    for set in sets {
        let labels = Vec::from_iter(set.iter().map(|&at| fields[leaves[at]].label()));
        let message = declare(messages, &labels, true);
        messages.combine(&set_type(&names, &set), &message);
    }
    check
}

/// The message for a shared client that has no order against `work`.
fn declare(messages: &mut Messages, work: &[String], is_all: bool) -> Ident {
    let (names, value, uses) = match work {
        [first @ .., last] if !first.is_empty() => (
            format!("{} and `{last}`", suggest::list(first)),
            format!("[{}]", work.join(", ")),
            "they use",
        ),
        _ => (suggest::list(work), work.concat(), "that work uses"),
    };
    let others = match is_all {
        true => "",
        false => ". Name any other work that it has no order against too",
    };
    messages.declare(
        &format!(
            "this shared client has no order against {names}, so it could be closed while in use"
        ),
        &format!(
            "add `after = {value}` if {uses} it, `before = {value}` if it feeds that work or \
             closing it stops that work, or `beside = {value}` if they share nothing{others}"
        ),
    )
}

/// The sets of two or more positions in `leaves` that some field has no order against, from the
/// smallest up to the size that [`MOST_SETS`] allows; and whether that is all of them.
fn sets(leaves: &[usize], settled: &[Vec<bool>]) -> (Vec<Vec<usize>>, bool) {
    let mut sets = Vec::new();
    let mut smaller = Vec::from_iter((0..leaves.len()).map(|position| vec![position]));
    while !smaller.is_empty() {
        let mut larger = BTreeSet::new();
        for &field in leaves {
            let is_open = |&position: &usize| !settled[field][leaves[position]];
            for set in smaller.iter().filter(|set| set.iter().all(is_open)) {
                for next in (set[set.len() - 1] + 1..leaves.len()).filter(is_open) {
                    larger.insert([&set[..], &[next]].concat());
                    if sets.len() + larger.len() > MOST_SETS {
                        return (sets, false);
                    }
                }
            }
        }
        smaller = Vec::from_iter(larger);
        sets.extend_from_slice(&smaller);
    }
    (sets, true)
}

/// The type that the runtime's tree gives for the messages at the positions `set`.
fn set_type(names: &[Ident], set: &[usize]) -> TokenStream {
    let leaf = |(position, name)| set.contains(&position).then(|| quote!(__lints::One<#name>));
    let leaves = Vec::from_iter(names.iter().enumerate().map(leaf));
    let both = balanced(&leaves, &|a, b| match (a, b) {
        (Some(a), Some(b)) => Some(quote!(__lints::Both<#a, #b>)),
        (a, b) => a.or(b),
    });
    both.unwrap_or_default()
}

/// How one field stands to the leaves of a subtree.
#[derive(Clone, Default)]
enum Mask {
    #[default]
    Ordered,
    Earlier,
    Later,
    Mixed(Box<(Mask, Mask)>),
}

/// The mask of the field at `position`, from the fields that it is `settled` with.
fn mask(leaves: &[usize], position: usize, settled: &[bool]) -> Mask {
    let leaf = |(other, &at): (usize, &usize)| match settled[at] {
        true => Mask::Ordered,
        false if other < position => Mask::Earlier,
        false => Mask::Later,
    };
    let leaves = Vec::from_iter(leaves.iter().enumerate().map(leaf));
    balanced(&leaves, &|a, b| match (&a, &b) {
        (Mask::Ordered, Mask::Ordered)
        | (Mask::Earlier, Mask::Earlier)
        | (Mask::Later, Mask::Later) => a,
        _ => Mask::Mixed(Box::new((a, b))),
    })
}

impl Mask {
    fn tokens(&self) -> TokenStream {
        match self {
            Self::Ordered => quote!(__lints::Ordered),
            Self::Earlier => quote!(__lints::Earlier),
            Self::Later => quote!(__lints::Later),
            Self::Mixed(halves) => {
                let (left, right) = (halves.0.tokens(), halves.1.tokens());
                quote!((#left, #right))
            }
        }
    }
}
