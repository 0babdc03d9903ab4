//! The docs of the impl show every key and every variant.

use proc_macro2::TokenStream;
use quote::quote;

/// The text of the generated docs, with a space for each tag.
fn page(input: TokenStream) -> String {
    let file: syn::File = syn::parse2(crate::derive(input)).unwrap();
    let Some(syn::Item::Impl(implementation)) = file.items.first() else {
        panic!("refused");
    };
    let doc = implementation.attrs[0].meta.require_name_value().unwrap();
    let doc = &doc.value;
    let html = syn::parse2::<syn::LitStr>(quote!(#doc)).unwrap().value();
    let html = html.replace("<wbr>", "");
    let texts = html
        .split('<')
        .filter_map(|part| Some(part.split_once('>')?.1.trim()));
    Vec::from_iter(texts.filter(|text| !text.is_empty())).join(" ")
}

#[track_caller]
fn assert_shows(page: &str, parts: &[&str]) {
    for part in parts {
        assert!(page.contains(part), "`{part}` is not in: {page}");
    }
}

#[test]
fn it_shows_the_keys_and_the_waits_that_they_imply() {
    let page = page(quote! {
        #[teardown(in_arc, name = self.label, on_give_up = cancel)]
        struct State {
            #[teardown(last, reserve = "2s", on_give_up = leave)]
            logs: Logs,
            #[teardown(via = recipe(db))]
            db: Db,
            #[teardown(before = db, delay = "5s")]
            http: Http,
            label: String,
        }
    });
    assert_shows(
        &page,
        &[
            "Also in_arc , name = self.label , on_give_up = cancel",
            "1 http its own teardown delay = 5s",
            "2 db via = recipe(db) http",
            "3 logs its own teardown last reserve = 2s on_give_up = leave db",
            "last label dropped with the last clone",
        ],
    );
}

#[test]
fn it_shows_the_keys_that_state_an_intent() {
    let page = page(quote! {
        struct Service {
            #[teardown(best_effort)]
            traces: Traces,
            #[teardown(last_owner, beside = traces)]
            db: Arc<Db>,
            #[teardown(skip)]
            pool: Pool,
        }
    });
    assert_shows(
        &page,
        &[
            "1 traces its own teardown best_effort",
            "1 db its content's teardown, or else its drop last_owner beside = traces",
            "last pool dropped skip",
        ],
    );
}

#[test]
fn it_shows_every_variant() {
    let page = page(quote! {
        enum Store {
            /// Over the network.
            #[teardown(timeout = "5s")]
            Remote { #[teardown] pool: Pool },
            Local(#[teardown(shutdown = _0.sync_all())] File),
            Off,
        }
    });
    assert_shows(
        &page,
        &[
            "Variant Remote , timeout = 5s . Over the network. stage 1 pool",
            "Variant Local . stage 1 0",
            "shutdown = _0.sync_all()",
            "Variant Off : nothing to tear down.",
        ],
    );
}
