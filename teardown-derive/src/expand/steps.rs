//! Writes the plan of a field that has steps.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::require::{COLLECTION, KEY_AND_ITEM, SEND_HANDLE, SEND_ITEM, SHARED_FIELD};
use super::scope::Scope;
use super::{Target, call_at, local, plan};
use crate::mention;
use crate::model::{Field, Step, StepKind};

/// How many layers of `Result` and `Option` a step's value may have, plus one for what is inside.
const LAYERS: usize = 6;

pub(super) fn plan(target: &Target, field: &Field, value: TokenStream) -> TokenStream {
    let writer = Writer {
        target,
        field,
        first_async: field.attrs.steps.iter().find(|step| step.is_async()),
        item: local("item"),
        with: local("with"),
        line: local("line"),
    };
    let mut clients = writer.clients(value);
    if field.is_shared() {
        clients = SHARED_FIELD.of(clients, &field.source.ty);
    }
    let stages = field.attrs.steps.iter().map(|step| stage(step.kind));
    let all: Vec<_> = field.attrs.steps.iter().collect();
    let (release, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|step| step.kind == StepKind::Release);
    let (form, bodies) = if field.is_shared() {
        (
            "shared",
            vec![writer.body(&others, None), writer.body(&release, None)],
        )
    } else if field.has(StepKind::Handle) {
        (
            "owned",
            vec![writer.body(&others, release.first().copied())],
        )
    } else {
        ("owned", vec![writer.body(&all, None)])
    };
    let form = writer.method(form);
    quote!(#clients.#form(&[#(#stages),*], #(#bodies),*))
}

struct Writer<'a> {
    target: &'a Target<'a>,
    field: &'a Field<'a>,
    /// One async step makes every body of the field async.
    first_async: Option<&'a Step>,
    item: Ident,
    with: Ident,
    line: Ident,
}

impl Writer<'_> {
    /// The client or clients that the steps run for.
    fn clients(&self, value: TokenStream) -> TokenStream {
        let lent = self
            .target
            .model
            .lent_to(self.field)
            .into_iter()
            .map(plan::value);
        let lent = quote!((#(__teardown::cloned(&#lent),)*));
        let Some(each) = &self.field.attrs.each else {
            return quote!(__teardown::Clients::one(#value, #lent));
        };
        let clients = match &each.source {
            None => {
                let value = COLLECTION.of(value, &self.field.source.ty);
                quote!(__teardown::Clients::each(#value, #lent))
            }
            Some(source) => {
                let list = self.listing(source);
                quote!(__teardown::Clients::each_in(#value, #lent, #list))
            }
        };
        match &each.key {
            Some(key) => KEY_AND_ITEM.of(clients, key),
            None => clients,
        }
    }

    /// The closure that evaluates the `expr` of `each = x in expr`.
    fn listing(&self, source: &TokenStream) -> TokenStream {
        let Self { item, with, .. } = self;
        let listing = local("listing");
        let mut scope = self.scope([source]);
        let field = owned(scope.bind(&self.field.binding), item);
        let loans = self.loans(&mut scope);
        let capture = exclusive(&scope.expressions[0], &self.field.binding);
        let items = call_at(
            source,
            "owned_items",
            super::expression(&scope.expressions[0]),
        );
        let items = SEND_ITEM.of(items, source);
        let future = boxed(
            source,
            quote! {
                #field
                #listing.run(async { #capture #loans __teardown::Ok(#items) }).await
            },
        );
        quote!(|#item, #with, #listing| #future)
    }

    /// A closure that runs `steps` on one client. `armed` is a release that goes by its handle.
    fn body(&self, steps: &[&Step], armed: Option<&Step>) -> TokenStream {
        let mut scope = self.scope(steps.iter().map(|step| &step.tokens));
        let mut statements = self.bind_client(&mut scope);
        let owner = Some(self.field.client()).filter(|_| !self.field.is_shared());
        for (step, expression) in steps.iter().zip(scope.expressions) {
            statements.extend(match armed.filter(|_| step.kind == StepKind::Handle) {
                Some(release) => self.arm(step, expression, release),
                None => self.step(step, expression, owner),
            });
        }
        self.closure(statements)
    }

    /// The client lives outside the steps, so that a step's panic does not drop it while unwinding.
    fn bind_client(&self, scope: &mut Scope) -> TokenStream {
        let item = &self.item;
        let client = scope.bind(self.field.client());
        let each = self.field.attrs.each.as_ref();
        let key = each
            .and_then(|each| each.key.as_ref())
            .map(|key| scope.bind(key));
        let bind = |name, value: &Ident| match self.field.is_shared() {
            true => borrowed(name, quote!(#value)),
            false => owned(name, value),
        };
        let Some(key) = key else {
            return bind(client, item);
        };
        let key_value = local("key");
        let (key, client) = (bind(key, &key_value), bind(client, item));
        quote!(let (#key_value, #item) = #item; #key #client)
    }

    fn closure(&self, statements: TokenStream) -> TokenStream {
        let Self {
            item, with, line, ..
        } = self;
        let finish = (!self.field.is_shared()).then(|| match self.first_async {
            Some(_) => quote!(#line.finish_async().await;),
            None => quote!(#line.finish();),
        });
        match self.first_async {
            Some(step) => {
                let future = boxed(&step.tokens, quote!(#statements #finish));
                quote!(|#item, #with, #line| #future)
            }
            None => quote!(|#item, #with, #line| { #statements #finish }),
        }
    }

    /// Takes the handle, and leaves it with the runtime together with the release that uses it.
    fn arm(&self, step: &Step, expression: TokenStream, release: &Step) -> TokenStream {
        let Self {
            item, with, line, ..
        } = self;
        let handle = local("handle");
        let client = Some(self.field.client());
        let take = self.evaluate(step, expression, client, "handle", |value| {
            let checked = SEND_HANDLE.of(value, &step.tokens);
            quote!(__teardown::Ok(#checked))
        });
        let mut scope = self.scope([&release.tokens]);
        let binding = owned(scope.bind_word("handle"), item);
        let owner = format_ident!("handle");
        let release = self.step(release, scope.expressions.remove(0), Some(&owner));
        let (arm, release) = (self.method("arm"), self.closure(quote!(#binding #release)));
        quote! {
            let #handle = { #take };
            #line.#arm(#handle, #with, #release);
        }
    }

    fn step(&self, step: &Step, expression: TokenStream, owner: Option<&Ident>) -> TokenStream {
        let (line, stage) = (&self.line, stage(step.kind));
        let run = self.evaluate(step, expression, owner, "run", |value| read(step, value));
        quote!(if #line.begin(#stage) { #run; })
    }

    /// Has the runtime's `method` evaluate the expression, with `remaining` and the loans in scope.
    /// `owner` is the name of the value that the step owns, if it does own one.
    fn evaluate(
        &self,
        step: &Step,
        expression: TokenStream,
        owner: Option<&Ident>,
        method: &str,
        result: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let line = &self.line;
        let mut scope = Scope {
            expressions: vec![expression],
        };
        let remaining = scope.bind_word("remaining");
        let remaining = borrowed(remaining, quote!(#line.remaining()));
        let loans = self.loans(&mut scope);
        let capture = owner
            .filter(|_| step.is_async())
            .and_then(|owner| exclusive(&scope.expressions[0], owner));
        let expression = super::expression(&scope.expressions[0]);
        // The branch that is never taken keeps `panic!()` from making the code around it unreachable.
        let result = result(quote!(if true { (#expression) } else { __teardown::never() }));
        // A use after a move is reported at the closure, so that has to look like the step.
        let (start, end) = mention::ends(&step.tokens);
        let block = quote_spanned!(end=> { #capture #loans #result });
        if step.is_async() {
            let method = format_ident!("{method}_async");
            let future = quote_spanned!(start=> async #block);
            quote!(#remaining #line.#method(#future).await)
        } else {
            let method = format_ident!("{method}");
            let (open, close) = (quote_spanned!(start=> |), quote_spanned!(end=> |));
            quote!(#remaining #line.#method(#open #close #block))
        }
    }

    /// Binds the `with` fields that the scope mentions. In a twin, one that is unset fails the step.
    fn loans(&self, scope: &mut Scope) -> TokenStream {
        let (model, with) = (self.target.model, &self.with);
        let lent = model.lent_to(self.field).into_iter().enumerate();
        let loan = |(position, index): (usize, usize)| {
            let field = &model.fields[index];
            let (position, name) = (syn::Index::from(position), &field.name);
            let value = match self.target.is_twin {
                true => quote!(__teardown::required(&#with.#position, #name)?),
                false => quote!(&*#with.#position),
            };
            borrowed(scope.bind(&field.binding), value)
        };
        lent.map(loan).collect()
    }

    fn scope<'t>(&self, expressions: impl IntoIterator<Item = &'t TokenStream>) -> Scope {
        let adopted = expressions
            .into_iter()
            .map(|tokens| self.target.adopt(tokens));
        Scope {
            expressions: adopted.collect(),
        }
    }

    fn method(&self, name: &str) -> Ident {
        let suffix = if self.first_async.is_some() {
            "_async"
        } else {
            ""
        };
        format_ident!("{name}{suffix}")
    }
}

/// Reads a step's value by the runtime's table, one layer a call.
fn read(step: &Step, value: TokenStream) -> TokenStream {
    let reader = match step.kind {
        StepKind::AwaitTermination => "read_wait",
        _ => "read",
    };
    let (_, end) = mention::ends(&step.tokens);
    let value = call_at(&step.tokens, reader, value);
    // rustc reports a half-typed `db.` and reads on as if it were `db`, which is no step's value.
    if mention::is_punct(mention::flatten(&step.tokens).last(), '.') {
        return quote!(#value; __teardown::never());
    }
    let layers = std::iter::repeat_n(quote_spanned!(end=> .peel()), LAYERS);
    quote_spanned!(end=> #value #(#layers)* .outcome())
}

/// Moves `value` into `name`. The borrow counts as a use of both the variable and its `mut`, which
/// the steps may not need.
fn owned(name: Option<Ident>, value: &Ident) -> TokenStream {
    match name {
        Some(name) => {
            // rustc names a variable in its messages only if the whole pattern is the user's.
            let pattern = quote_spanned!(name.span()=> mut #name);
            quote!(let #pattern = #value; let _ = &mut #name;)
        }
        None => {
            let kept = format_ident!("_{value}", span = Span::mixed_site());
            quote!(let #kept = #value;)
        }
    }
}

/// Has an async block borrow `name` mutably where a `&self` method would have it borrow shared, so
/// that the block is `Send` for a client that is not `Sync`. A step that uses only parts of the
/// client is left to borrow those, since another step may move the rest.
fn exclusive(expression: &TokenStream, name: &Ident) -> Option<TokenStream> {
    let receiver = mention::receiver(expression, &name.unraw().to_string())?;
    Some(quote!(let _ = &mut #receiver;))
}

/// Binds `name` if a step mentions it. The mention may turn out to be a variable of the step's own.
/// Without the `: _`, rustc would suggest writing a `&mut` type in the middle of the field.
fn borrowed(name: Option<Ident>, value: TokenStream) -> TokenStream {
    let binding = name.map(|name| quote!(let #name: _ = #value; let _ = &#name;));
    binding.unwrap_or_default()
}

/// A boxed future that seems to be the tokens of `site`, where it is reported if it is not `Send`.
fn boxed(site: &TokenStream, statements: TokenStream) -> TokenStream {
    let (start, end) = mention::ends(site);
    let block = quote_spanned!(end=> { #statements });
    call_at(site, "boxed", quote_spanned!(start=> async move #block))
}

fn stage(kind: StepKind) -> TokenStream {
    match kind {
        StepKind::Handle => quote!(__teardown::StepKind::Handle),
        StepKind::Shutdown => quote!(__teardown::StepKind::Shutdown),
        StepKind::AwaitTermination => quote!(__teardown::StepKind::AwaitTermination),
        StepKind::Release => quote!(__teardown::StepKind::Release),
    }
}
