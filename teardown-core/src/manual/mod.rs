//! The manual: a guide, and then pages for look-up. This module exists only in the documentation.
//!
//! Start with the [`guide`], or with [`moving_over`] if you have a service already.
//! [`what_to_write`] has the attribute for each kind of field. The examples and scripts that the pages
//! name are in the repository.

/// A page ends with the targets of its links, as files. Markdown takes the first target that it
/// finds for a label, so those in `links.md` replace them here.
macro_rules! pages {
    ($($module:ident: $($file:literal),+;)*) => {$(
        #[doc = include_str!("links.md")]
        $(#[doc = ""] #[doc = include_str!(concat!("../../docs/", $file))])+
        pub mod $module {}
    )*};
}

pages! {
    attributes: "attributes.md";
    background_work: "background-work.md";
    beyond_the_derive: "beyond-the-derive.md";
    built_in_impls: "built-in-impls.md";
    errors: "errors.md";
    faults: "faults.md";
    guide: "guide.md";
    moving_over: "moving-over.md";
    operations: "operations.md";
    order_and_time: "order-and-time.md";
    // rustdoc copies no image, so the plot follows the page, and its place there stays empty.
    performance: "performance.md", "time-against-entries.svg";
    recipes: "recipes.md";
    reports: "reports.md";
    server: "server.md";
    testing: "testing.md";
    troubleshooting: "troubleshooting.md";
    what_to_write: "what-to-write.md";
    writers: "writers.md";
}
