//! One field and its keys.

use std::time::Duration;

use proc_macro2::{Ident, Span, TokenStream};
use syn::{LitStr, Member, Type};

use crate::tokens::awaits::awaits;
use crate::tokens::idioms;
use crate::tokens::trees::unraw;

pub(crate) struct Field<'a> {
    pub source: &'a syn::Field,
    pub member: Member,
    /// What steps call the field.
    pub binding: Ident,
    /// `member` and `binding` without any `r#`. Every reference to a field compares them.
    pub member_text: String,
    pub binding_text: String,
    /// What reports call the field.
    pub name: String,
    pub attrs: FieldAttrs,
    /// Another field names it in `with`.
    pub is_lent: bool,
    /// Its owner is `in_arc`, so it never moves.
    pub in_arc: bool,
}

#[derive(Default)]
pub(crate) struct FieldAttrs {
    /// The place of its first `#[teardown]`, if it has one.
    pub annotation: Option<Span>,
    /// A key was refused, so what is missing here may only be misspelt.
    pub incomplete: bool,
    /// The keys that were accepted, as written.
    pub keys: Vec<Ident>,
    pub name: Option<LitStr>,
    pub steps: Vec<Step>,
    pub each: Option<Each>,
    /// A list for each time that the key is given.
    pub after: Vec<Vec<Member>>,
    pub before: Vec<Vec<Member>>,
    pub beside: Vec<Vec<Member>>,
    pub with: Vec<Member>,
    pub settings: Vec<Setting>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It has no attribute, or `skip`, and is dropped after all the others.
    Dropped,
    DropFirst,
    /// Annotated, with no step: torn down by its own impl.
    Nested,
    /// Torn down by the impl of another value.
    Via,
    Steps,
}

/// An expression that runs on a worker, with the client in scope.
pub(crate) struct Step {
    pub kind: StepKind,
    pub tokens: TokenStream,
}

/// In the order they run. `Via` takes the place of all the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StepKind {
    Via,
    Handle,
    Shutdown,
    AwaitTermination,
    Release,
}

/// `each = item`, `each = (key, item)`, either with `in source`.
pub(crate) struct Each {
    pub key: Option<Ident>,
    pub item: Ident,
    pub source: Option<TokenStream>,
}

/// A value that is worked out before any step runs. Its key is also the runtime's method.
pub(crate) struct Setting {
    pub key: Ident,
    pub value: SettingValue,
}

pub(crate) enum SettingValue {
    Duration(LitStr, Duration),
    OnGiveUp { cancels: bool },
    Expr(TokenStream),
}

impl Field<'_> {
    pub(crate) fn role(&self) -> Role {
        if self.attrs.annotation.is_none() || self.key("skip").is_some() {
            Role::Dropped
        } else if self.key("drop_first").is_some() {
            Role::DropFirst
        } else if self.has(StepKind::Via) {
            Role::Via
        } else if self.attrs.steps.iter().any(|s| s.kind != StepKind::Handle) {
            Role::Steps
        } else {
            Role::Nested
        }
    }

    /// Whether the field has a place in the order, so that others can come after it.
    pub(crate) fn is_scheduled(&self) -> bool {
        matches!(self.role(), Role::Steps | Role::Via | Role::Nested)
    }

    /// Whether the field is an unannotated `PhantomData`, which has nothing to send to a worker.
    pub(crate) fn is_marker(&self) -> bool {
        let mut ty = &self.source.ty;
        while let Type::Group(group) = ty {
            ty = &group.elem;
        }
        let Type::Path(ty) = ty else { return false };
        let last = ty.path.segments.last();
        last.is_some_and(|segment| segment.ident == "PhantomData")
            && self.role() == Role::Dropped
            && !self.is_lent
    }

    pub(crate) fn key(&self, key: &str) -> Option<&Ident> {
        self.attrs.keys.iter().find(|written| *written == key)
    }

    pub(crate) fn has(&self, kind: StepKind) -> bool {
        self.attrs.steps.iter().any(|step| step.kind == kind)
    }

    pub(crate) fn is_last_owner(&self) -> bool {
        self.key("last_owner").is_some()
    }

    /// Whether its only step is `drop(client)`.
    pub(crate) fn is_only_dropped(&self) -> bool {
        let dropped = self.only_step().and_then(idioms::dropped);
        dropped.is_some_and(|name| name == unraw(self.client()))
    }

    /// Whether its only step is `()`, which lets go of it on purpose.
    pub(crate) fn is_detached(&self) -> bool {
        self.only_step().is_some_and(idioms::is_unit)
    }

    fn only_step(&self) -> Option<&TokenStream> {
        match &self.attrs.steps[..] {
            [only] if self.role() == Role::Steps => Some(&only.tokens),
            _ => None,
        }
    }

    /// How the user would write the field in `after`.
    pub(crate) fn label(&self) -> String {
        match &self.member {
            Member::Named(ident) => ident.to_string(),
            Member::Unnamed(_) if self.binding_text == self.name => self.binding.to_string(),
            Member::Unnamed(_) => self.member_text.clone(),
        }
    }

    pub(crate) fn is_release_only(&self) -> bool {
        self.has(StepKind::Release)
            && !self.has(StepKind::Shutdown)
            && !self.has(StepKind::AwaitTermination)
    }

    /// Whether `release` may use the client while another step still does.
    pub(crate) fn is_shared(&self) -> bool {
        self.has(StepKind::Release) && !self.has(StepKind::Handle) && !self.is_release_only()
    }

    /// Whether the client stays in its owner's `Arc`. The items of `each` do not.
    pub(crate) fn client_is_in_arc(&self) -> bool {
        self.in_arc && self.attrs.each.is_none()
    }

    /// What steps call the client: the field, or with `each` one of its items.
    pub(crate) fn client(&self) -> &Ident {
        let each = self.attrs.each.as_ref();
        each.map_or(&self.binding, |each| &each.item)
    }
}

impl Step {
    pub(crate) fn is_async(&self) -> bool {
        awaits(&self.tokens)
    }
}

impl StepKind {
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Via => "via",
            Self::Handle => "handle",
            Self::Shutdown => "shutdown",
            Self::AwaitTermination => "await_termination",
            Self::Release => "release",
        }
    }
}

/// A field's name without `r#`, or its index.
pub(crate) fn spelling(member: &Member) -> String {
    match member {
        Member::Named(ident) => unraw(ident),
        Member::Unnamed(index) => index.index.to_string(),
    }
}
