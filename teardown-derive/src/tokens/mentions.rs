//! Finds the places where an expression may use a variable of a given name.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use super::declarations::declarations;
use super::trees::{
    before, find, flatten, is_dot, is_group, is_macro_call, is_macro_input, is_one_of, is_operator,
    is_punct, is_word, replace,
};

/// A name on its own, or a format string that reads it: no member, path segment, label or macro.
pub(crate) struct Mention {
    pub token: TokenTree,
    pub place: Place,
    pub usage: Usage,
    /// The expression declares this variable itself.
    pub is_local: bool,
    /// How many tokens other than groups come before it.
    position: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Code,
    /// The macro decides what the tokens mean, so they prove nothing.
    MacroInput,
    /// In a `use` declaration.
    Import,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    /// `name.method()`
    Receiver,
    /// `name.member` or `name.await`
    Member,
    /// `&name`, which may also be a pattern.
    Borrowed,
    Other,
}

/// Every mention of `name`, in the order they are written.
pub(crate) fn all(tokens: &TokenStream, name: &str) -> Vec<Mention> {
    let mut search = Search {
        name,
        position: 0,
        found: Vec::new(),
    };
    search.visit(tokens, Place::Code, false, &[]);
    search.found
}

/// The first mention of `name`, if it can only be the use of a variable from outside the tokens.
pub(crate) fn outer_variable(tokens: &TokenStream, name: &str) -> Option<TokenTree> {
    let first = all(tokens, name).into_iter().next()?;
    let is_variable = match first.usage {
        Usage::Receiver | Usage::Member => true,
        Usage::Borrowed => !may_declare(tokens),
        Usage::Other => false,
    };
    (is_variable && first.place == Place::Code && !first.is_local).then_some(first.token)
}

/// A mention of `name` as the receiver of a method, if the tokens cannot have declared that name
/// themselves: no pattern is followed by a dot.
pub(crate) fn receiver(tokens: &TokenStream, name: &str) -> Option<TokenTree> {
    let mut receiver = None;
    for mention in all(tokens, name) {
        match (mention.usage, &mention.token) {
            (Usage::Receiver, _) => receiver = receiver.or(Some(mention.token)),
            (Usage::Member, _) | (_, TokenTree::Literal(_)) => {}
            _ => return None,
        }
    }
    receiver
}

/// Whether the tokens could declare a variable of their own.
pub(crate) fn may_declare(tokens: &TokenStream) -> bool {
    let declares = |trees: &[TokenTree], at: usize| {
        let is_keyword = is_one_of(trees.get(at), &["let", "for", "match", "fn"]);
        (is_keyword || is_punct(trees.get(at), '|') || is_macro_call(trees, at)).then_some(())
    };
    find(tokens, &declares).is_some()
}

/// Whether variables of one name at these two places are the same variable. They are not if a
/// `macro_rules!` wrote one and its caller the other.
pub(crate) fn same_hygiene(a: Span, b: Span) -> bool {
    // `Span::eq` is unstable, and `Debug` is the only stable view of a span's hygiene. Both texts
    // come from the same compiler and are never parsed. If they stopped showing hygiene, the
    // `macro_rules` cases in `ui-tests` would no longer compile.
    format!("{:?}", a.resolved_at(b)) == format!("{a:?}")
}

/// Gives the hygiene of `scope` to each mention of `name` that is not the expression's own variable.
pub(crate) fn rescope(tokens: &TokenStream, name: &str, scope: Span) -> TokenStream {
    let mentions = all(tokens, name);
    let mut position = 0;
    replace(tokens.clone(), &mut |tree| {
        position += 1;
        let is_here = |mention: &Mention| mention.position == position - 1 && !mention.is_local;
        mentions.iter().any(is_here).then(|| {
            let mut tree = tree.clone();
            tree.set_span(tree.span().resolved_at(scope));
            tree.into()
        })
    })
}

struct Search<'a> {
    name: &'a str,
    position: usize,
    found: Vec<Mention>,
}

impl Search<'_> {
    /// `outer` is where the enclosing levels declare the name.
    fn visit(&mut self, tokens: &TokenStream, place: Place, is_pattern: bool, outer: &[Span]) {
        let trees = flatten(tokens);
        let declarations = if is_pattern {
            Vec::new()
        } else {
            declarations(&trees)
        };
        let mut is_import = false;
        for (at, tree) in trees.iter().enumerate() {
            is_import |= is_one_of(Some(tree), &["use"]) && !is_punct(trees.get(at + 1), '<');
            is_import &= !is_punct(Some(tree), ';');
            let place = if is_import { Place::Import } else { place };
            if !matches!(tree, TokenTree::Group(_)) {
                self.position += 1;
                if !self.is_mention(&trees, at, place) {
                    continue;
                }
            }

            let (mut is_pattern, mut declared) = (is_pattern, outer.to_vec());
            for declaration in &declarations {
                is_pattern |= declaration.pattern.contains(&at);
                if declaration.scope.contains(&at) {
                    let pattern = trees.get(declaration.pattern.clone());
                    self.bindings(pattern.unwrap_or_default(), false, &mut declared);
                }
            }
            if let TokenTree::Group(group) = tree {
                let is_input = is_macro_input(&trees, at);
                let place = if is_input { Place::MacroInput } else { place };
                self.visit(&group.stream(), place, is_pattern, &declared);
            } else {
                let is_declared = declared.iter().any(|&at| same_hygiene(at, tree.span()));
                self.found.push(Mention {
                    token: tree.clone(),
                    place,
                    usage: usage(&trees, at),
                    is_local: is_declared || (is_pattern && !is_dot(&trees, at + 1)),
                    position: self.position - 1,
                });
            }
        }
    }

    /// Notes where a pattern binds the name. In braces, `name: ..` is a struct's field.
    fn bindings(&self, pattern: &[TokenTree], in_braces: bool, found: &mut Vec<Span>) {
        for (at, tree) in pattern.iter().enumerate() {
            if let TokenTree::Group(group) = tree {
                let in_braces = group.delimiter() == Delimiter::Brace;
                self.bindings(&flatten(&group.stream()), in_braces, found);
            } else if self.is_mention(pattern, at, Place::Code)
                && !(in_braces && is_punct(pattern.get(at + 1), ':'))
            {
                found.push(tree.span());
            }
        }
    }

    fn is_mention(&self, trees: &[TokenTree], at: usize, place: Place) -> bool {
        if let TokenTree::Literal(literal) = &trees[at] {
            return place == Place::MacroInput && is_formatted(&literal.to_string(), self.name);
        }
        if !is_word(trees.get(at), self.name) {
            return false;
        }
        let is_member = at >= 1 && is_dot(trees, at - 1);
        let is_label = is_punct(before(trees, at, 1), '\'');
        let is_in_path =
            (at >= 2 && is_operator(trees, at - 2, "::")) || is_operator(trees, at + 1, "::");
        !(is_member || is_label || is_in_path || is_macro_call(trees, at))
    }
}

fn usage(trees: &[TokenTree], at: usize) -> Usage {
    if matches!(trees[at], TokenTree::Literal(_)) {
        Usage::Other
    } else if is_dot(trees, at + 1) {
        let is_call = matches!(trees.get(at + 2), Some(TokenTree::Ident(_)))
            && (is_operator(trees, at + 3, "::")
                || is_group(trees.get(at + 3), Delimiter::Parenthesis));
        if is_call {
            Usage::Receiver
        } else {
            Usage::Member
        }
    } else if is_punct(before(trees, at, 1), '&')
        && !matches!(trees.get(at + 1), Some(TokenTree::Group(_)))
    {
        Usage::Borrowed
    } else {
        Usage::Other
    }
}

/// Whether `text`, as a format string, reads `name` as an argument, a width or a precision.
fn is_formatted(text: &str, name: &str) -> bool {
    let text = text.replace("{{", "");
    let opened = text.split('{').skip(1);
    let mut placeholders = opened.filter_map(|rest| Some(rest.split_once('}')?.0));
    placeholders.any(|placeholder| {
        let (argument, format) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let mut before_dollars = format.rsplit('$').skip(1);
        argument.trim_end() == name
            || before_dollars.any(|before| {
                let word = before.rsplit(['<', '^', '>', '+', '-', '#', '.']).next();
                word.is_some_and(|word| word.trim_start_matches('0') == name)
            })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(source: &str) -> TokenStream {
        source.parse().unwrap()
    }

    #[test]
    fn a_receiver_is_the_whole_of_the_outer_variable() {
        let is_receiver = |step| receiver(&tokens(step), "db").is_some();
        for step in ["db.close()", "timeout(db.limit, db.close::<A>())"] {
            assert!(is_receiver(step), "{step}");
        }
        for step in [
            "db.await",
            "db.0.close()",
            "db.pools[0].close()",
            "{ let db = open(); db.close() }",
            "pools.map(|db| db.close())",
        ] {
            assert!(!is_receiver(step), "{step}");
        }
    }

    #[test]
    fn a_format_string_reads_arguments_widths_and_precisions() {
        for text in [
            "{w}",
            "{w }",
            "{w:?}",
            "{:w$}",
            "{a:x>+0w$}",
            "{:a$.w$?}",
            "{{{w}",
        ] {
            assert!(is_formatted(text, "w"), "{text}");
        }
        for text in [
            "w",
            "w$",
            "{wide}",
            "{:w>4}",
            "{:low$}",
            "{a} w$ {b}",
            "{w",
            "{{w}}",
        ] {
            assert!(!is_formatted(text, "w"), "{text}");
        }
    }

    #[test]
    fn tells_variables_from_what_only_shares_their_name() {
        let is_variable = |step| {
            let is_mentioned = !all(&tokens(step), "log").is_empty();
            is_mentioned.then(|| outer_variable(&tokens(step), "log").is_some())
        };
        for step in [
            "log.flush()",
            "close(&log)",
            "a.map(|x| log.write(x))",
            "if !(log.is_empty()) {}",
        ] {
            assert_eq!(is_variable(step), Some(true), "{step}");
        }
        for step in [
            "log(1)",
            "a.map(|log| log.flush())",
            "{ let (&log, b) = pair; log.flush() }",
            "match a { Some(&log) => log.flush() }",
            r#"println!("{log:?}")"#,
            "stringify!(log.flush())",
            "{ use a::{log}; log.flush() }",
        ] {
            assert_eq!(is_variable(step), Some(false), "{step}");
        }
        for step in [
            "db.log()",
            "log::warn!()",
            "a::log",
            "log!(1)",
            r#"get("{log}")"#,
        ] {
            assert_eq!(is_variable(step), None, "{step}");
        }
    }

    #[test]
    fn a_declaration_covers_its_pattern_and_its_scope() {
        // `L` for each mention of the expression's own variable, and `o` for the outer one.
        for (step, expected) in [
            ("{ f(x); let x = g(x); f(x) }", "oLoL"),
            ("{ { let (a, x): T = x; x }; x }", "LoLo"),
            ("{ let P { x: y } = p; x }", "Lo"),
            ("if let Some(x) = x { x } else { x }", "LoLo"),
            ("{ for x in x { x } x }", "LoLo"),
            ("f(|a, x| x, x)", "LLo"),
            ("a || x | b || x", "oo"),
            (
                "match x { A(x) if x => x, B => x, C(x) => { x } _ => x }",
                "oLLLoLLo",
            ),
            ("select! { x = f(x) => x, y = x => x }", "LoLoo"),
            ("{ fn f(x: u8) { x } f(x) }", "LLo"),
        ] {
            let letter = |mention: &Mention| if mention.is_local { 'L' } else { 'o' };
            let found: String = all(&tokens(step), "x").iter().map(letter).collect();
            assert_eq!(found, expected, "{step}");
        }
    }
}
