//! The package `edition-2021` compiles this module too.

mod attribute_forms;
mod conditional;
mod deprecated;
mod generics;
mod keys_from_macros;
mod lookalikes;
mod macro_arguments;
mod macro_rules;
mod names;
mod probe;
mod reexported;
mod shadowed;
mod strict_lints;
