//! Whatever it is given, the macro answers with valid Rust and never panics.

use fastrand::Rng;
use proc_macro2::{Group, TokenStream, TokenTree};

const STRUCT_KEYS: &[&str] = &[
    "timeout = \"1m 30s\"",
    "reserve = self.a.budget",
    "release_grace = Duration::MAX",
    "counter = &COUNTER",
    "runtime = self.b",
    "name = \"a|<`\\n\"",
    "name = self.a.label()",
    "on_give_up = cancel",
    "in_arc",
    "partial = Parts",
    "crate = ::some::path",
];

/// `$` stands for the field itself, and `@` for any field.
const FIELD_KEYS: &[&str] = &[
    "",
    "shutdown = $.close().await",
    "shutdown = { let x = f::<A, B>(|a, b| a < b)?; drop(x) }",
    "await_termination = join!($.wait(remaining), async move |x| x.await)",
    "release = $.abort()",
    "handle = $.handle(), release = handle.abort()",
    "after = @",
    "after = [@, @]",
    "before = @",
    "last",
    "via = Recipe($).open().await?",
    "delay = \"1s\", reserve = self.b",
    "shutdown = match $ { | A(x) if x => { let (a, $) = x; } _ => for b in c { fn f(a: A) {} } }",
    "with = @, shutdown = log(&@)",
    "each = x, shutdown = x.close()",
    "each = (k, x) in $.drain(), release = x.close(k)",
    "timeout = \"250ms\"",
    "name = \"type\"",
    "name = \"1 \u{5b57}\"",
    "drop_first",
    "skip",
    "beside = @",
    "last_owner",
    "best_effort",
    "shutdown = drop($)",
];

const TYPES: &[&str] = &[
    "Client",
    "Vec<T>",
    "Option<Box<Self>>",
    "PhantomData<&'a T>",
    "[u8; N]",
];

const DEBRIS: &str = r#"
    , = . .. :: | || & ! ? < > - ; # _ self Self crate r#type async move await in fn mut
    let for if use as => -> cancel last
    remaining handle skip after with each name timeout a b 0 1 4294967295 99999999999 1.5 30s 'x'
    b"x" "" " " "_" "r#" "self" "²" "-1s" "1" "0.5ns" "1e400s" "{a}" "18446744073709551615s 1000ms"
    () [] {} (a, b) [a, a] [[a]] (..) ('a)
"#;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn attribute(rng: &mut Rng, keys: &[&str], own: &str, fields: &[&str], damage: u8) -> String {
    let count = rng.usize(0..3);
    if count == 0 {
        return String::new();
    }
    let keys: Vec<_> = (0..count).map(|_| pick(rng, keys)).collect();
    let fill = |c| match c {
        '$' => own.to_owned(),
        '@' => pick(rng, fields).to_owned(),
        _ => c.to_string(),
    };
    let text: String = keys.join(", ").chars().map(fill).collect();
    format!(
        "#[teardown({})]",
        mangle(rng, text.parse().unwrap(), damage)
    )
}

/// Drops, doubles, replaces or adds to about `damage` tokens in a hundred.
fn mangle(rng: &mut Rng, tokens: TokenStream, damage: u8) -> TokenStream {
    let debris = Vec::from_iter(DEBRIS.parse::<TokenStream>().unwrap());
    let mut mangled = Vec::new();
    for tree in tokens {
        let tree = match tree {
            TokenTree::Group(g) => {
                Group::new(g.delimiter(), mangle(rng, g.stream(), damage)).into()
            }
            other => other,
        };
        let junk = debris[rng.usize(..debris.len())].clone();
        match (rng.u8(..100) < damage).then(|| rng.u8(..4)) {
            None => mangled.push(tree),
            Some(0) => {}
            Some(1) => mangled.extend([tree.clone(), tree]),
            Some(2) => mangled.push(junk),
            Some(_) => mangled.extend([tree, junk]),
        }
    }
    mangled.into_iter().collect()
}

fn input(rng: &mut Rng) -> String {
    let damage = [0, 0, 5, 30][rng.usize(..4)];
    let (is_tuple, count) = (rng.u8(..4) == 0, rng.usize(1..5));
    let names =
        &[["a", "b", "r#type", "handle"], ["0", "1", "2", "3"]][usize::from(is_tuple)][..count];
    let field = |name: &&str| {
        let (own, label) = match is_tuple {
            true => (format!("_{name}"), String::new()),
            false => (name.to_string(), format!("{name}:")),
        };
        let attribute = attribute(rng, FIELD_KEYS, &own, names, damage);
        format!("#[doc = \"` <\"] {attribute} {label} {},", pick(rng, TYPES))
    };
    let fields: String = names.iter().map(field).collect();
    let (kind, body) = match (rng.u8(..4) == 0, is_tuple) {
        (false, true) => ("struct", format!("({fields});")),
        (false, false) => ("struct", format!("{{ {fields} }}")),
        (true, true) => ("enum", format!("{{ A({fields}), B }}")),
        (true, false) => {
            let attribute = attribute(rng, STRUCT_KEYS, "", names, damage);
            ("enum", format!("{{ {attribute} A {{ {fields} }} }}"))
        }
    };
    let attribute = attribute(rng, STRUCT_KEYS, "", names, damage);
    format!("{attribute} {kind} Service<'a, T: Clone, const N: usize = 1> {body}")
}

#[test]
fn generated_and_mangled_attributes_never_panic() {
    let cases = std::env::var("MANGLED_CASES").map_or(3_000, |cases| cases.parse().unwrap());
    let mut accepted = 0;
    for seed in 0..cases {
        let input = input(&mut Rng::with_seed(seed));
        let output = std::panic::catch_unwind(|| crate::derive(input.parse().unwrap()).to_string());
        let output = output.unwrap_or_else(|_| panic!("seed {seed} panicked on: {input}"));
        if let Err(error) = syn::parse_str::<syn::File>(&output) {
            panic!("seed {seed} gave code that does not parse ({error}) for: {input}");
        }
        assert!(
            output.contains("fn into_plan") || output.contains("fn __plan"),
            "seed {seed} gave no impl for: {input}"
        );
        accepted += u64::from(!output.contains("compile_error"));
    }
    let share = 100 * accepted / cases;
    assert!(
        (10..90).contains(&share),
        "{share}% were accepted, so one path is barely tested"
    );
}

#[test]
fn a_half_typed_step_is_expanded_so_that_an_editor_can_complete_it() {
    let input = "struct S { #[teardown(shutdown = db., release = db.ab)] db: Db }";
    let output = crate::derive(input.parse().unwrap()).to_string();
    assert!(!output.contains("compile_error"), "{output}");
    assert!(
        output.contains("db .)") && output.contains("(db . ab)"),
        "{output}"
    );
}

#[test]
fn every_piece_of_debris_is_survived_as_the_value_of_every_key() {
    let keys =
        "timeout counter name partial crate shutdown handle after before via on_give_up with each";
    for value in DEBRIS.parse::<TokenStream>().unwrap() {
        for key in keys.split(' ') {
            let attribute = format!("#[teardown({key} = {value})]");
            let input =
                format!("{attribute} struct S({attribute} #[teardown(release = ())] A, B);");
            let output = crate::derive(input.parse().unwrap()).to_string();
            assert!(output.contains("fn into_plan"), "{input}");
        }
    }
}
