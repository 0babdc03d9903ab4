//! Prints an expression on one line as a person would space it: `db.close().await`, where
//! `to_string` may give `db . close () . await`.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

use super::trees::{flatten, is_keyword};

const OPERATORS: [&str; 24] = [
    "..=", "<<=", ">>=", "::", "->", "=>", "==", "!=", "<=", ">=", "&&", "||", "..", "+=", "-=",
    "*=", "/=", "%=", "^=", "&=", "|=", "<<", ">>", "...",
];

pub(crate) fn tokens(stream: &TokenStream) -> String {
    let trees = flatten(stream);
    let mut printer = Printer::default();
    let mut rest = &trees[..];
    while let Some(tree) = rest.first() {
        let mut length = 1;
        match tree {
            TokenTree::Ident(word) => printer.word(&word.to_string()),
            TokenTree::Literal(literal) => printer.word(&literal.to_string()),
            TokenTree::Group(group) => printer.group(group.delimiter(), &tokens(&group.stream())),
            TokenTree::Punct(_) => {
                let operator = operator(rest, printer.open_angles > 0 || printer.in_parameters);
                length = operator.len();
                printer.operator(&operator, rest.get(length));
            }
        }
        rest = &rest[length..];
    }
    printer.text
}

/// The longest operator that `rest` starts with. In a list, `>` and `|` close it and stand alone.
fn operator(rest: &[TokenTree], in_list: bool) -> String {
    let mut run = String::new();
    for tree in rest {
        let TokenTree::Punct(punct) = tree else { break };
        run.push(punct.as_char());
        if punct.spacing() == Spacing::Alone {
            break;
        }
    }
    let closes = in_list && run.starts_with(['>', '|']);
    let known = OPERATORS
        .iter()
        .find(|known| !closes && run.starts_with(**known));
    run.truncate(known.map_or(1, |known| known.len()));
    run
}

#[derive(Default)]
struct Printer {
    text: String,
    /// The last token ended an operand, so `-` subtracts and `(` calls.
    after_operand: bool,
    /// The last token was a type's name or `::`, so `<` opens its arguments.
    after_type: bool,
    /// The next token follows without a space.
    glued: bool,
    open_angles: usize,
    /// Between a closure's bars.
    in_parameters: bool,
}

impl Printer {
    fn word(&mut self, word: &str) {
        self.push(word, true, false);
        self.after_operand = !is_keyword(word);
        let is_constant = word.len() > 1 && !word.contains(char::is_lowercase);
        self.after_type = word.starts_with(char::is_uppercase) && !is_constant;
    }

    fn group(&mut self, delimiter: Delimiter, inner: &str) {
        let inner = match delimiter {
            // `(a,)` needs its comma; a list that was broken over lines does not.
            Delimiter::Parenthesis if !self.after_operand && !inner.contains(", ") => inner,
            _ => inner.strip_suffix(',').unwrap_or(inner),
        };
        match delimiter {
            Delimiter::Brace if inner.is_empty() => self.push("{}", true, false),
            Delimiter::Brace => self.push(&format!("{{ {inner} }}"), true, false),
            Delimiter::Bracket => self.push(&format!("[{inner}]"), !self.after_operand, false),
            _ => self.push(&format!("({inner})"), !self.after_operand, false),
        }
        self.after_operand = true;
    }

    fn operator(&mut self, operator: &str, next: Option<&TokenTree>) {
        let is_prefix = !self.after_operand;
        let (space_before, glue_after, ends_operand) = match operator {
            "." => (false, true, false),
            "," | ";" | ":" => (false, false, false),
            "?" => (false, false, true),
            "::" | ".." | "..=" => (is_prefix, true, false),
            "!" if !is_prefix && matches!(next, Some(TokenTree::Group(_))) => (false, false, true),
            "<" if is_prefix || self.after_type || self.open_angles > 0 => {
                self.open_angles += 1;
                (is_prefix, true, false)
            }
            ">" if self.open_angles > 0 => {
                self.open_angles -= 1;
                (false, false, true)
            }
            "|" if self.in_parameters => {
                self.in_parameters = false;
                (false, false, false)
            }
            "|" if is_prefix => {
                self.in_parameters = true;
                (true, true, false)
            }
            "'" | "#" | "$" => (true, true, false),
            "&" | "&&" | "*" | "-" | "!" => (true, is_prefix, false),
            _ => (true, false, false),
        };
        self.push(operator, space_before, glue_after);
        self.after_operand = ends_operand;
    }

    fn push(&mut self, token: &str, space_before: bool, glue_after: bool) {
        if space_before && !self.glued && !self.text.is_empty() {
            self.text.push(' ');
        }
        self.text.push_str(token);
        self.glued = glue_after;
        self.after_type = false;
    }
}

#[cfg(test)]
mod tests {
    fn reprint(source: &str) -> String {
        super::tokens(&source.parse().unwrap())
    }

    #[test]
    fn well_spaced_source_prints_as_written() {
        for source in [
            "db.close().await",
            "tokio::time::timeout(remaining / 2, &mut task).await?.is_ok()",
            "::std::mem::drop(*boxed)",
            "_ = sender.send(Message::Stop { code: -1, flush: !quick })",
            "pool.drain(..).map(|(id, conn): (u8, Conn)| conn.close(id)).collect::<Vec<Option<_>>>()",
            "items[1..=n - 1].iter().all(|item| item.len() < LIMIT && a * b >= c || d)",
            "{ let done: Result<(), Error> = flush(&log); done?; thread::spawn(move || {}) }",
            "if a < b { println!(\"{a} | `b`\") } else { vec![1, 2].clear() }",
            "match state.take() { Some(open) => open.close(), None => Ok(()) }",
            "<Db as Close>::close(&db, (1,), [0; 2], x as u8 >> 1)",
            "'retry: loop { for (a, b) in &pairs { break 'retry; } }",
            "tokio::join!(a.close(), b.0.close())",
        ] {
            assert_eq!(reprint(source), source);
        }
    }

    #[test]
    fn line_breaks_and_trailing_commas_go() {
        assert_eq!(
            reprint("db\n  . close (\n 1,\n 2,\n ) . await"),
            "db.close(1, 2).await"
        );
    }
}
