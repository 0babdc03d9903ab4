//! Writes the plan of a field that has steps or `via`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use super::require::{COLLECTION, KEY_AND_ITEM, SEND_HANDLE, SEND_ITEM, SHARED_FIELD};
use super::scope::Scope;
use super::spans::{self, call_at, local, location, start_of};
use super::target::Target;
use crate::editor;
use crate::model::{Field, Step, StepKind, Variant};
use crate::tokens::mentions;
use crate::tokens::trees::{ends, unraw};

/// How many layers of `Result` and `Option` a step's value may have, plus one for what is inside.
const LAYERS: usize = 6;

/// `value` is the field, and `lent` the tuple of its `with` fields.
pub(super) fn plan(
    target: &Target,
    variant: &Variant,
    field: &Field,
    value: TokenStream,
    lent: TokenStream,
) -> TokenStream {
    let writer = Writer {
        target,
        variant,
        field,
        first_async: field.attrs.steps.iter().find(|step| step.is_async()),
        item: local("item"),
        with: local("with"),
        context: local("context"),
    };
    let mut clients = writer.clients(value, lent);
    if field.is_shared() {
        clients = SHARED_FIELD.of(clients, &field.source.ty);
    }
    let locations = field.attrs.steps.iter().map(|step| {
        let (kind, location) = (step_kind(step.kind), location(start_of(&step.tokens)));
        quote!((#kind, #location))
    });
    let clients = quote!(#clients.located(&[#(#locations),*]));
    if let [
        via @ Step {
            kind: StepKind::Via,
            ..
        },
    ] = &field.attrs.steps[..]
    {
        let via = writer.via(via);
        return quote!(#clients.via(#via));
    }
    let kinds = field.attrs.steps.iter().map(|step| step_kind(step.kind));
    let all: Vec<_> = field.attrs.steps.iter().collect();
    let (release, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|step| step.kind == StepKind::Release);
    let owned_form = writer.either(quote!(owned), quote!(owned_async));
    let (form, bodies) = if field.is_shared() {
        (
            writer.either(quote!(shared), quote!(shared_async)),
            vec![writer.body(&others, None), writer.body(&release, None)],
        )
    } else if field.has(StepKind::Handle) {
        (
            owned_form,
            vec![writer.body(&others, release.first().copied())],
        )
    } else {
        (owned_form, vec![writer.body(&all, None)])
    };
    quote!(#clients.#form(&[#(#kinds),*], #(#bodies),*))
}

struct Writer<'a> {
    target: &'a Target<'a>,
    variant: &'a Variant<'a>,
    field: &'a Field<'a>,
    /// One async step makes every body of the field async.
    first_async: Option<&'a Step>,
    item: Ident,
    with: Ident,
    context: Ident,
}

impl Writer<'_> {
    /// The client or clients that the steps run for.
    fn clients(&self, value: TokenStream, lent: TokenStream) -> TokenStream {
        let Some(each) = &self.field.attrs.each else {
            return quote!(__teardown::Clients::one(#value, #lent));
        };
        let clients = match &each.source {
            None => {
                let items = self.paired(COLLECTION.of(value, &self.field.source.ty));
                quote!(__teardown::Clients::each(#items, #lent))
            }
            Some(source) => {
                let list = self.listing(source);
                quote!(__teardown::Clients::each_in(#value, #lent, #list))
            }
        };
        match self.key() {
            Some(_) => quote!(#clients.keyed()),
            None => clients,
        }
    }

    /// The `key` of `each = (key, item)`.
    fn key(&self) -> Option<&Ident> {
        self.field.attrs.each.as_ref()?.key.as_ref()
    }

    /// The items, each in a `Pair` if they have keys.
    fn paired(&self, items: TokenStream) -> TokenStream {
        match self.key() {
            Some(key) => KEY_AND_ITEM.of(items, key),
            None => items,
        }
    }

    /// The closure that evaluates the `expr` of `each = x in expr`.
    fn listing(&self, source: &TokenStream) -> TokenStream {
        let Self { item, with, .. } = self;
        let listing = local("listing");
        let mut scope = self.scope([source]);
        let (field, capture) = if self.field.in_arc {
            (self.bind_in_arc(&scope), None)
        } else {
            let field = owned(scope.bind(&self.field.binding), item);
            (field, exclusive(&scope.expressions[0], &self.field.binding))
        };
        let loans = self.loans(&scope);
        let items = call_at(
            source,
            "owned_items",
            self.paired(spans::expression(&scope.expressions[0])),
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
        let (key, mut statements) = self.bind_client(&mut scope);
        let owner = self.owned_client();
        for (step, expression) in steps.iter().zip(scope.expressions) {
            statements.extend(match armed.filter(|_| step.kind == StepKind::Handle) {
                Some(release) => self.arm(step, expression, release),
                None => self.step(step, expression, owner),
            });
        }
        let is_async = self.first_async.is_some();
        self.closure(self.under_key(key, self.finished(statements), is_async))
    }

    /// The closure that evaluates `via` for one client. Its future never ends, and so keeps what the
    /// expression left of the client until the runtime drops it.
    fn via(&self, via: &Step) -> TokenStream {
        let Self {
            item,
            with,
            context,
            ..
        } = self;
        let mut scope = self.scope([&via.tokens]);
        let (key, client) = self.bind_client(&mut scope);
        let expression = scope.expressions.remove(0);
        let evaluate = self.evaluate(via, expression, self.owned_client(), &|value| {
            let plan = call_at(&via.tokens, "plan_of", value);
            quote!(__teardown::Ok(#plan))
        });
        let statements = quote!(#client #evaluate; __teardown::pending().await);
        let future = boxed(&via.tokens, self.under_key(key, statements, true));
        quote!(|#item, #with, #context| #future)
    }

    /// What the steps call the client, if they own it.
    fn owned_client(&self) -> Option<&Ident> {
        let is_borrowed = self.field.is_shared() || self.field.client_is_in_arc();
        Some(self.field.client()).filter(|_| !is_borrowed)
    }

    /// The statements that bind the key, if there is one, and those that bind the client. The client
    /// lives outside the steps, so that a step's panic does not drop it while unwinding.
    fn bind_client(&self, scope: &mut Scope) -> (Option<TokenStream>, TokenStream) {
        let (item, field) = (&self.item, self.field);
        if field.client_is_in_arc() {
            return (None, self.bind_in_arc(scope));
        }
        let mut bind = |name, value: &Ident| match field.is_shared() {
            true => borrowed(scope.bind_copies(name), quote!(#value)),
            false => owned(scope.bind(name), value),
        };
        let client = bind(field.client(), item);
        let key = self.key().map(|key| {
            let key_value = local("key");
            let key = bind(key, &key_value);
            let pair = match field.is_shared() {
                true => quote!(__teardown::Pair::get(#item)),
                false => quote!(__teardown::Pair::into_inner(#item)),
            };
            quote!(let (#key_value, #item) = #pair; #key)
        });
        (key, client)
    }

    /// Runs `statements`, which own the item, in a scope inside the one that owns the key. If both
    /// were variables of one scope, a panic in each one's `Drop` would abort the process.
    fn under_key(
        &self,
        key: Option<TokenStream>,
        statements: TokenStream,
        is_async: bool,
    ) -> TokenStream {
        let Some(key) = key.as_ref().filter(|_| !self.field.is_shared()) else {
            return quote!(#key #statements);
        };
        let held = local("held");
        let run = match is_async {
            true => quote!(#held.catch_async(async { #statements }).await),
            false => quote!(#held.catch(|| { #statements })),
        };
        quote!(let mut #held = __teardown::HeldPanic::none(); #key #run;)
    }

    /// Binds a reference to the field, which the item leads to.
    fn bind_in_arc(&self, scope: &Scope) -> TokenStream {
        let item = &self.item;
        let reference = quote!(__teardown::ArcField::get(&#item));
        let field = borrowed(scope.bind_copies(&self.field.binding), reference);
        quote!(let #item = #item; #field)
    }

    /// `statements`, and then the call that ends the steps of a client that they own.
    fn finished(&self, statements: TokenStream) -> TokenStream {
        let context = &self.context;
        let finish = self.either(quote!(finish()), quote!(finish_async().await));
        match self.field.is_shared() {
            true => statements,
            false => quote!(#statements #context.#finish;),
        }
    }

    fn closure(&self, statements: TokenStream) -> TokenStream {
        let Self {
            item,
            with,
            context,
            ..
        } = self;
        match self.first_async {
            Some(step) => {
                let future = boxed(&step.tokens, statements);
                quote!(|#item, #with, #context| #future)
            }
            None => quote!(|#item, #with, #context| { #statements }),
        }
    }

    /// Takes the handle, and leaves it with the runtime together with the release that uses it.
    fn arm(&self, step: &Step, expression: TokenStream, release: &Step) -> TokenStream {
        let Self {
            item,
            with,
            context,
            ..
        } = self;
        let handle = local("handle");
        let take = self.evaluate(step, expression, self.owned_client(), &|value| {
            let checked = SEND_HANDLE.of(value, &step.tokens);
            quote!(__teardown::Ok(#checked))
        });
        let mut scope = self.scope([&release.tokens]);
        let binding = owned(scope.bind_word("handle"), item);
        let owner = format_ident!("handle");
        let release = self.step(release, scope.expressions.remove(0), Some(&owner));
        let arm = self.either(quote!(arm), quote!(arm_async));
        let release = self.closure(self.finished(quote!(#binding #release)));
        quote! {
            let #handle = { #take };
            #context.#arm(#handle, #with, #release);
        }
    }

    fn step(&self, step: &Step, expression: TokenStream, owner: Option<&Ident>) -> TokenStream {
        let (context, kind) = (&self.context, step_kind(step.kind));
        let run = self.evaluate(step, expression, owner, &|value| {
            read(self.field, step, value)
        });
        quote!(if #context.begin(#kind) { #run; })
    }

    /// Has the runtime evaluate the expression, with `remaining` and the loans in scope.
    /// `owner` is the name of the value that the step owns, if it does own one.
    fn evaluate(
        &self,
        step: &Step,
        expression: TokenStream,
        owner: Option<&Ident>,
        result: &dyn Fn(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let context = &self.context;
        let scope = Scope {
            expressions: vec![expression],
        };
        let remaining = (step.kind != StepKind::Via).then(|| {
            borrowed(
                scope.bind_word_copies("remaining"),
                quote!(#context.remaining()),
            )
        });
        let loans = self.loans(&scope);
        let capture = owner
            .filter(|_| step.is_async())
            .and_then(|owner| exclusive(&scope.expressions[0], owner));
        let expression = spans::expression(&scope.expressions[0]);
        let result = result(match step.kind {
            StepKind::Via => expression,
            // The branch that is never taken keeps `panic!()` from making the code around it
            // unreachable.
            _ => quote!(if true { (#expression) } else { __teardown::never() }),
        });
        let (start, end) = ends(&step.tokens);
        // A use after a move is reported at the closure, so that has to look like the step.
        let block = quote_spanned!(end=> { #capture #loans #result });
        let method = match (step.kind, step.is_async()) {
            (StepKind::Handle, false) => quote!(handle),
            (StepKind::Handle, true) => quote!(handle_async),
            (_, false) => quote!(run),
            (_, true) => quote!(run_async),
        };
        if step.is_async() {
            let future = call_at(
                &step.tokens,
                "boxed_step",
                quote_spanned!(start=> async #block),
            );
            quote!(#remaining #context.#method(#future).await)
        } else {
            let (open, close) = (quote_spanned!(start=> |), quote_spanned!(end=> |));
            quote!(#remaining #context.#method(#open #close #block))
        }
    }

    /// Binds the `with` fields that the scope mentions. In a twin, one that is unset fails the step.
    fn loans(&self, scope: &Scope) -> TokenStream {
        let with = &self.with;
        let lent = self.variant.lent_to(self.field).into_iter().enumerate();
        let loan = |(position, index): (usize, usize)| {
            let field = &self.variant.fields[index];
            let (position, name) = (syn::Index::from(position), &field.name);
            let value = match self.target.is_twin {
                true => quote!(__teardown::required(&#with.#position, #name)?),
                false => quote!(&*#with.#position),
            };
            borrowed(scope.bind_copies(&field.binding), value)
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

    /// The runtime's method for this field's bodies.
    fn either(&self, blocking: TokenStream, asynchronous: TokenStream) -> TokenStream {
        match self.first_async {
            Some(_) => asynchronous,
            None => blocking,
        }
    }
}

/// Reads a step's value by the runtime's table, one layer a call.
fn read(field: &Field, step: &Step, value: TokenStream) -> TokenStream {
    let reader = match step.kind {
        StepKind::AwaitTermination => "read_wait",
        _ => "read",
    };
    let (start, end) = ends(&step.tokens);
    let mut value = call_at(&step.tokens, reader, value);
    if step.kind == StepKind::Shutdown && !field.has(StepKind::AwaitTermination) {
        let check = quote_spanned!(start=> __teardown::ShutdownValue);
        value = quote_spanned!(end=> #check::pass(#value.without_wait()));
    }
    if editor::is_half_typed(&step.tokens) {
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
    let receiver = mentions::receiver(expression, &unraw(name))?;
    Some(quote!(let _ = &mut #receiver;))
}

/// Binds each of `names` to `value`, which is a reference or is `Copy`. A mention may turn out to be a variable of the step's own.
/// Without the `: _`, rustc would suggest writing a `&mut` type in the middle of the field.
fn borrowed(names: Vec<Ident>, value: TokenStream) -> TokenStream {
    quote!(#(let #names: _ = #value; let _ = &#names;)*)
}

/// A boxed future that seems to be the tokens of `site`, where it is reported if it is not `Send`.
fn boxed(site: &TokenStream, statements: TokenStream) -> TokenStream {
    let (start, end) = ends(site);
    let block = quote_spanned!(end=> { #statements });
    call_at(site, "boxed", quote_spanned!(start=> async move #block))
}

/// Reports show `via` as the shutdown.
fn step_kind(kind: StepKind) -> TokenStream {
    match kind {
        StepKind::Handle => quote!(__teardown::StepKind::Handle),
        StepKind::Via | StepKind::Shutdown => quote!(__teardown::StepKind::Shutdown),
        StepKind::AwaitTermination => quote!(__teardown::StepKind::AwaitTermination),
        StepKind::Release => quote!(__teardown::StepKind::Release),
    }
}
