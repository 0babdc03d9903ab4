//! Recognises the two steps that close nothing: `drop(x)` and `()`.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Expr;

use super::trees::{exactly, flatten, is_punct, is_word, unraw};

/// The `x` of `drop(x)` or `mem::drop(x)`, if that is all the tokens do.
pub(crate) fn dropped(tokens: &TokenStream) -> Option<String> {
    let Expr::Call(call) = exactly(&statement(tokens))? else {
        return None;
    };
    let (Expr::Path(function), Expr::Path(argument)) = (&*call.func, call.args.first()?) else {
        return None;
    };
    let path = function.path.segments.iter().map(|part| unraw(&part.ident));
    let is_drop = matches!(
        path.collect::<Vec<_>>().join("::").as_str(),
        "drop" | "mem::drop" | "std::mem::drop" | "core::mem::drop"
    );
    argument.path.get_ident().filter(|_| is_drop).map(unraw)
}

/// Whether the tokens are `()` or `{}`.
pub(crate) fn is_unit(tokens: &TokenStream) -> bool {
    statement(tokens).is_empty()
}

/// The tokens without the brackets around them, a `_ =` before them and a `;` after them.
fn statement(tokens: &TokenStream) -> TokenStream {
    let inner = match &flatten(tokens)[..] {
        [TokenTree::Group(group)] if group.delimiter() != Delimiter::Bracket => group.stream(),
        [rest @ .., end] if is_punct(Some(end), ';') => rest.iter().cloned().collect(),
        [name, equals, rest @ ..] if is_word(Some(name), "_") && is_punct(Some(equals), '=') => {
            rest.iter().cloned().collect()
        }
        _ => return tokens.clone(),
    };
    statement(&inner)
}

#[cfg(test)]
mod tests {
    use super::{dropped, is_unit};

    #[test]
    fn a_drop_is_seen_however_it_is_spelt() {
        let dropped = |step: &str| dropped(&step.parse().unwrap());
        for step in [
            "drop(x)",
            "::std::mem::drop(x,)",
            "{ mem::drop(x); }",
            "(drop::<T>(r#x))",
            "_ = drop(x)",
        ] {
            assert_eq!(dropped(step).as_deref(), Some("x"), "{step}");
        }
        for step in ["drop(x.close())", "pool::drop(x)", "{ x.stop(); drop(x) }"] {
            assert_eq!(dropped(step), None, "{step}");
        }
    }

    #[test]
    fn only_an_empty_step_is_a_unit() {
        let is_unit = |step: &str| is_unit(&step.parse().unwrap());
        assert!(is_unit("()") && is_unit("{}") && is_unit("{ () }"));
        assert!(!is_unit("f()") && !is_unit("{ f(); }") && !is_unit("[]"));
    }
}
