//! Reads what follows a key's `=`.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser, Result};
use syn::{Expr, Lit, LitStr, Member, Path, Token, bracketed, parenthesized, token};

use super::{duration, expression};
use crate::errors::mistake;
use crate::model::{Each, Setting, SettingValue, Step, StepKind};
use crate::tokens::trees::{exactly, field_path, flatten, is_punct, is_word};

pub(super) fn step(kind: StepKind, input: ParseStream, field: Option<&Ident>) -> Result<Step> {
    let tokens = expression::tokens(input)?;
    let key = kind.key();
    if let Some(text) = exactly::<LitStr>(&tokens) {
        let text = text.value();
        let field = field.map_or_else(|| "field".to_owned(), Ident::to_string);
        let is_word = text.chars().all(|c| c.is_alphanumeric() || c == '_');
        let meant = match (kind, text.as_str()) {
            (StepKind::Via, "") => format!("Recipe({field})"),
            (StepKind::Via, _) if is_word => format!("{text}({field})"),
            (_, "") => format!("{field}.close()"),
            _ if is_word => format!("{field}.{text}()"),
            _ => text,
        };
        let problem = format!("`{key}` takes an expression, not a string");
        return Err(mistake(tokens, problem, format!("write `{key} = {meant}`")));
    }
    if kind != StepKind::Handle && is_closure(&tokens) {
        let fix = match kind {
            StepKind::Via => "write only its body: `via` already sees its field by name",
            _ => "write only its body: a step already sees its field by name, and `remaining`",
        };
        return Err(mistake(tokens, "this closure would never be called", fix));
    }
    Ok(Step { kind, tokens })
}

pub(super) fn setting(key: &Ident, input: ParseStream) -> Result<Setting> {
    let tokens = expression::tokens(input)?;
    let value = match key.to_string().as_str() {
        "counter" => {
            let fix =
                "give a `&'static AtomicU64` or an `Arc<AtomicU64>`, as in `counter = &COUNTER`";
            not_a_literal(key, tokens, fix)?
        }
        "runtime" => {
            let fix = "give a tokio `Handle`, as in `runtime = self.handle`";
            not_a_literal(key, tokens, fix)?
        }
        "on_give_up" => on_give_up(tokens)?,
        "name" if exactly::<Lit>(&tokens).is_some() => {
            SettingValue::Expr(literal_name(tokens)?.into_token_stream())
        }
        "name" => SettingValue::Expr(tokens),
        _ => duration::value(key, tokens)?,
    };
    let key = key.clone();
    Ok(Setting { key, value })
}

fn not_a_literal(key: &Ident, tokens: TokenStream, fix: &str) -> Result<SettingValue> {
    if exactly::<Lit>(&tokens).is_some() {
        let problem = format!("`{key}` takes an expression, not a literal");
        return Err(mistake(tokens, problem, fix));
    }
    Ok(SettingValue::Expr(tokens))
}

fn on_give_up(tokens: TokenStream) -> Result<SettingValue> {
    match exactly::<Ident>(&tokens) {
        Some(word) if word == "cancel" || word == "leave" => Ok(SettingValue::OnGiveUp {
            cancels: word == "cancel",
        }),
        _ => Err(mistake(
            tokens,
            "`on_give_up` takes `cancel` or `leave`",
            "write `on_give_up = leave` to let an async step that is given up run on; \
             with `cancel`, the default, it is dropped",
        )),
    }
}

/// `field` or `[a, b]`.
pub(super) fn references(key: &Ident, input: ParseStream) -> Result<Vec<Member>> {
    let tokens = expression::tokens(input)?;
    let list = |input: ParseStream| {
        let names;
        bracketed!(names in input);
        names.parse_terminated(Expr::parse, Token![,])
    };
    match list.parse2(tokens.clone()) {
        Ok(names) => names
            .iter()
            .map(|name| reference(key, &name.to_token_stream()))
            .collect(),
        Err(_) => Ok(vec![reference(key, &tokens)?]),
    }
}

fn reference(key: &Ident, tokens: &TokenStream) -> Result<Member> {
    exactly(tokens).ok_or_else(|| {
        let path = field_path(tokens).unwrap_or_default();
        let path = path.strip_prefix(&["self".to_owned()]).unwrap_or(&path);
        let fix = match (exactly::<LitStr>(tokens), path) {
            (Some(text), _) => format!("remove the quotes around `{}`", text.value()),
            (_, [field]) => format!("write just `{field}`"),
            (_, [owner, inner, ..]) if key == "with" => {
                format!("write `{owner}`, and read `{owner}.{inner}` in the step")
            }
            (_, [owner, inner, ..]) => {
                format!("write `{owner}`, which stands for all of its fields, `{inner}` included")
            }
            _ => format!("write `{key} = a`, or `{key} = [a, b]` for several"),
        };
        mistake(tokens, format!("`{key}` takes the names of fields"), fix)
    })
}

pub(super) fn each(input: ParseStream) -> Result<Each> {
    let tokens = expression::tokens(input)?;
    each_clause.parse2(tokens.clone()).map_err(|_| {
        mistake(
            tokens,
            "`each` takes a name for the item",
            "write `each = item` or `each = (key, item)`, followed by `in expr` to list the items yourself",
        )
    })
}

/// `item` or `(key, item)`, and then perhaps `in source`.
fn each_clause(input: ParseStream) -> Result<Each> {
    let (key, item) = if input.peek(token::Paren) {
        let pair;
        parenthesized!(pair in input);
        let (key, _, item) = (
            variable(&pair)?,
            pair.parse::<Token![,]>()?,
            variable(&pair)?,
        );
        pair.parse::<Option<Token![,]>>()?;
        (Some(key), item)
    } else {
        (None, variable(input)?)
    };
    let source = match input.parse::<Option<Token![in]>>()? {
        Some(_) if input.is_empty() => return Err(input.error("expected the items")),
        Some(_) => Some(input.parse()?),
        None => None,
    };
    Ok(Each { key, item, source })
}

/// `item`, `mut item` or `_`. An owned item is always mutable, so the `mut` adds nothing.
fn variable(input: ParseStream) -> Result<Ident> {
    if input.peek(Token![_]) {
        return Ident::parse_any(input);
    }
    input.parse::<Option<Token![mut]>>()?;
    input.parse()
}

pub(super) fn field_name(input: ParseStream) -> Result<LitStr> {
    literal_name(expression::tokens(input)?)
}

fn literal_name(tokens: TokenStream) -> Result<LitStr> {
    match exactly::<LitStr>(&tokens) {
        Some(text) if text.value().is_empty() => Err(mistake(
            text,
            "`name` is empty",
            "give the name that reports should show, or remove the key",
        )),
        Some(text) => Ok(LitStr::new(&text.value(), text.span())),
        None => Err(mistake(
            tokens,
            "`name` takes a string literal",
            "put the name in quotes, as in `name = \"events\"`",
        )),
    }
}

pub(super) fn twin_name(input: ParseStream) -> Result<Ident> {
    let start: TokenTree = input.fork().parse()?;
    input.parse().map_err(|_| {
        mistake(
            start,
            "`partial` takes a name for the struct that it generates",
            "write it without quotes, as in `partial = ServiceParts`",
        )
    })
}

pub(super) fn crate_path(input: ParseStream) -> Result<TokenStream> {
    let start: TokenTree = input.fork().parse()?;
    match input.parse::<Path>() {
        Ok(path) if path.segments.iter().all(|part| part.arguments.is_none()) => {
            Ok(path.into_token_stream())
        }
        _ => Err(mistake(
            start,
            "`crate` takes a path",
            "write it without quotes, as in `crate = my_facade::teardown`",
        )),
    }
}

fn is_closure(tokens: &TokenStream) -> bool {
    let is_modifier =
        |tree: &&TokenTree| is_word(Some(tree), "async") || is_word(Some(tree), "move");
    is_punct(flatten(tokens).iter().find(|tree| !is_modifier(tree)), '|')
}
