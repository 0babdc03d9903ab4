//! Writes the check of a field that would be dropped with nothing closed.
//!
//! Each rule gets a message for each set of fixes, and the probes that tell which set would compile.

use proc_macro2::TokenStream;
use quote::quote;

use super::messages::Messages;
use super::{bit, walk};
use crate::expand::target::Target;
use crate::model::{Field, Role};

/// The messages that the field earns, unless its attribute rules all of them out.
pub(super) fn check(
    target: &Target,
    field: &Field,
    messages: &mut Messages,
) -> Option<TokenStream> {
    let writer = Writer {
        target,
        field,
        name: field.label(),
        ty: target.adopt(&field.source.ty),
    };
    match field.role() {
        Role::Dropped if field.attrs.annotation.is_some() || field.is_marker() => None,
        Role::Dropped => Some(writer.unannotated(messages)),
        Role::DropFirst => Some(writer.dropped_first(messages)),
        Role::Nested if field.is_last_owner() => Some(writer.bare_last_owner(messages)),
        Role::Steps if field.is_only_dropped() => Some(writer.only_dropped(messages)),
        Role::Nested | Role::Steps | Role::Via => None,
    }
}

const STEPS: &str = "steps that close it or wait for it, in `shutdown` or `await_termination`";
const ORDER: &str = "with `after` or `before` if it needs an order";
const DETACH: &str = "or write `shutdown = ()` to detach it on purpose";

struct Writer<'a> {
    target: &'a Target<'a>,
    field: &'a Field<'a>,
    name: String,
    ty: TokenStream,
}

impl Writer<'_> {
    fn unannotated(&self, messages: &mut Messages) -> TokenStream {
        let Self { field, name, .. } = self;
        let problem = format!("`{name}` has no `#[teardown]` attribute, so nothing would close it");
        let skip = "`#[teardown(skip)]` if something else closes it";
        let [bare, last_owner, steps] = if field.is_lent {
            // A field that has a teardown cannot be lent.
            let fix =
                format!("write {skip}; to close it here, also keep a clone in an annotated field");
            let message = messages.value(&problem, &fix);
            [message.clone(), message.clone(), message]
        } else {
            [
                format!("add `#[teardown]`, {ORDER}; or {skip}"),
                format!("add `#[teardown(last_owner)]` to close it once no other clone is left; or {skip}"),
                format!("add `#[teardown(..)]` with {STEPS}; or {skip}"),
            ]
            .map(|fix| messages.value(&problem, &fix))
        };
        let (found, signals) = (walk::found(&self.ty), bit(!field.is_lent && !field.in_arc));
        let (can_be_bare, owner) = (self.can_be_bare(), self.as_last_owner());
        quote!(#found.unannotated(__lints::#signals, #can_be_bare, #owner, (#bare, #last_owner, #steps)))
    }

    fn only_dropped(&self, messages: &mut Messages) -> TokenStream {
        let Self { field, name, .. } = self;
        let (client, each) = (field.client(), field.attrs.each.as_ref());
        let is_listed = each.is_some_and(|each| each.source.is_some());
        let is_generic = self.target.model.has_type_parameter(field);

        let loses =
            format!("`drop({client})` skips the teardown of `{name}`, and does not wait for it");
        let lets_go =
            format!("`drop({client})` closes nothing while another clone of the `Arc` lives");
        let let_go = "or write `shutdown = ()` only to let go of this clone";
        let keys = ["each", "with"]
            .into_iter()
            .filter(|key| field.key(key).is_some());
        let step = keys.fold("the step".to_owned(), |all, key| {
            format!("{all} and `{key}`")
        });
        let own = match is_listed || (is_generic && field.is_last_owner()) {
            true => format!("replace the step with `via = {client}`"),
            false => format!("remove {step}, as a bare `#[teardown]` runs the type's own teardown"),
        };
        let last_owner = match is_generic {
            true => "add `last_owner`".to_owned(),
            false => format!("replace {step} with `last_owner`"),
        };
        let steps = match is_listed {
            true => format!("{own} if the items have a teardown, or else with {STEPS}"),
            false => format!("replace it with {STEPS}"),
        };
        let fixes = [
            (&loses, format!("{own}, {ORDER}; {DETACH}")),
            (
                &lets_go,
                format!("{last_owner} to wait for the other clones; {let_go}"),
            ),
            (
                &lets_go,
                format!("replace it with {STEPS}, {ORDER}; {let_go}"),
            ),
            (&loses, format!("{steps}; {DETACH}")),
        ];
        let fixes = fixes.map(|(problem, fix)| messages.value(problem, &fix));

        let (ty, owner) = (&self.ty, self.as_last_owner());
        let (found, arcs) = (walk::found(ty), bit(!is_listed && !field.is_last_owner()));
        let can_be_bare = if is_listed {
            // The items of `each .. in` may be anything, whatever the field is.
            quote!(__lints::No)
        } else if field.is_last_owner() {
            quote!(__lints::probe::<#ty>().content_has_teardown())
        } else {
            self.can_be_bare()
        };
        quote!(#found.only_dropped(__lints::#arcs, #can_be_bare, #owner, (#(#fixes),*)))
    }

    fn dropped_first(&self, messages: &mut Messages) -> TokenStream {
        let Self { name, ty, .. } = self;
        let problem =
            format!("`drop_first` skips the teardown of `{name}`, and does not wait for it");
        let bare = "remove `drop_first`, as a bare `#[teardown]` runs the type's own teardown";
        let detach = "or replace `drop_first` with `shutdown = ()` to detach it on purpose";
        let fixes = [
            format!("{bare}; {detach}"),
            bare.to_owned(),
            format!("replace `drop_first` with {STEPS}; {detach}"),
        ];
        let fixes = fixes.map(|fix| messages.value(&problem, &fix));
        let (found, can_be_bare) = (walk::found(ty), self.can_be_bare());
        quote!(#found.dropped_first(#can_be_bare, __lints::probe::<#ty>().can_be_sent(), (#(#fixes),*)))
    }

    fn bare_last_owner(&self, messages: &mut Messages) -> TokenStream {
        let Self { name, ty, .. } = self;
        let in_arc = messages.value(
            &format!("the content of `{name}` is `in_arc`, and `last_owner` would drop it with no step run"),
            "remove `last_owner`: those steps wait for no other clone",
        );
        let steps = messages.value(
            &format!("the content of `{name}` has no teardown of its own, and `last_owner` would drop what it holds"),
            &format!("add {STEPS}"),
        );
        let (found, probe) = (walk::found(ty), quote!(__lints::probe::<#ty>()));
        quote!(#found.bare_last_owner(#probe.has_teardown(), #probe.content_has_teardown(), (#in_arc, #steps)))
    }

    /// Whether a bare `#[teardown]` would compile on the field.
    fn can_be_bare(&self) -> TokenStream {
        let ty = &self.ty;
        match self.field.in_arc {
            true => quote!(__lints::probe::<#ty>().has_teardown_in_arc()),
            false => quote!(__lints::probe::<#ty>().has_teardown()),
        }
    }

    /// Whether `last_owner` could be added, and whether it would then run the content's teardown.
    fn as_last_owner(&self) -> TokenStream {
        let Self { field, ty, .. } = self;
        let probe = quote!(__lints::probe::<#ty>());
        let is_generic = self.target.model.has_type_parameter(field);
        if field.in_arc || field.is_last_owner() || field.attrs.each.is_some() {
            quote!((__lints::No, __lints::No))
        } else if is_generic {
            quote!((#probe.can_be_last_owner(), __lints::No))
        } else {
            quote!((#probe.can_be_last_owner(), #probe.content_has_teardown()))
        }
    }
}
