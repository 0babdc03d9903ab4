//! What the derive decides: how it reads steps, what they can see, and which order it declares.

mod bindings;
mod documented;
mod each;
mod enums;
mod in_arc;
mod locations;
mod log;
mod order_formats;
mod partial;
mod settings;
mod step_values;
mod timing;
mod via;
mod waits;
