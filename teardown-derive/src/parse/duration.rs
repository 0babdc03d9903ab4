//! Checks duration literals, so that a bad one fails the build and not the shutdown.

use std::time::Duration;

use humantime::DurationError;
use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{Lit, LitStr, Result};

use crate::errors::mistake;
use crate::model::SettingValue;
use crate::tokens::trees::{exactly, flatten, is_punct};

/// About 292 years. The runtime saturates here.
pub(crate) const CEILING: Duration = Duration::from_nanos(i64::MAX as u64);

const NEGATIVE: &str = "a duration cannot be negative";
const USE_ZERO: &str = "the shortest is \"0s\", which does not wait at all";

pub(super) fn value(key: &Ident, tokens: TokenStream) -> Result<SettingValue> {
    if matches!(&flatten(&tokens)[..], [sign, TokenTree::Literal(_)] if is_punct(Some(sign), '-')) {
        return Err(mistake(tokens, NEGATIVE, USE_ZERO));
    }
    let Some(literal) = &exactly::<Lit>(&tokens) else {
        return Ok(SettingValue::Expr(tokens));
    };
    let (digits, suffix) = match literal {
        Lit::Str(text) => {
            let copy = LitStr::new(&text.value(), text.span());
            return Ok(SettingValue::Duration(copy, parse(key, text)?));
        }
        Lit::Int(number) => (number.base10_digits(), number.suffix()),
        Lit::Float(number) => (number.base10_digits(), number.suffix()),
        _ => {
            let fix =
                format!("write a string such as `{key} = \"10s\"`, or a `Duration` expression");
            return Err(mistake(literal, format!("`{key}` takes a duration"), fix));
        }
    };
    if !suffix.is_empty() && humantime::parse_duration(&format!("1{suffix}")).is_ok() {
        let fix = format!("write `{key} = \"{digits}{suffix}\"`");
        return Err(mistake(literal, "a duration goes in quotes", fix));
    }
    Err(mistake(
        literal,
        "this duration has no unit",
        add_unit(key, digits),
    ))
}

fn parse(key: &Ident, literal: &LitStr) -> Result<Duration> {
    let text = literal.value();
    let text = text.trim();
    let refuse = |problem: &str, fix: &str| Err(mistake(literal, problem, fix));
    if text.starts_with('-') {
        return refuse(NEGATIVE, USE_ZERO);
    }
    // A slip of the shift key would otherwise turn five minutes into five months.
    if text
        .split(|c: char| !c.is_alphabetic())
        .any(|unit| unit == "M")
    {
        let fix = format!("for minutes, write `{key} = {:?}`", text.replace('M', "m"));
        return refuse("`M` would mean months", &fix);
    }
    // humantime panics when nanoseconds carry into a seconds count that is already at its maximum.
    let parsed = std::panic::catch_unwind(|| humantime::parse_duration(text));
    match parsed.unwrap_or(Err(DurationError::NumberOverflow)) {
        Ok(duration) if duration <= CEILING => Ok(duration),
        Ok(_) | Err(DurationError::NumberOverflow) if !is_finer_than_nanoseconds(text) => refuse(
            "this duration is above the ceiling of about 292 years",
            &format!("to wait without limit, write `{key} = Duration::MAX`"),
        ),
        Err(_) if text.chars().all(|c| c.is_ascii_digit() || c == '.') && !text.is_empty() => {
            refuse("this duration has no unit", &add_unit(key, text))
        }
        _ => refuse(
            &format!("{text:?} is not a duration"),
            "write numbers with the units `ns`, `us`, `ms`, `s`, `m`, `h` or `d`, \
             as in \"250ms\" or \"1m 30s\"",
        ),
    }
}

/// humantime calls a fraction that it cannot represent, such as `0.5ns`, an overflow too.
fn is_finer_than_nanoseconds(text: &str) -> bool {
    let whole = text.split_once('.').map(|(whole, _)| whole.len());
    whole.is_some_and(|digits| digits < 3)
}

fn add_unit(key: &Ident, number: &str) -> String {
    format!(
        "write `{key} = \"{number}s\"` for seconds, or `{key} = \"{number}ms\"` for milliseconds"
    )
}
