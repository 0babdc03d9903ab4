//! What the derive decides: how it reads steps, what they can see, and which order it declares.

mod accepted;
mod bindings;
mod documented;
mod each;
mod enums;
mod fixes;
mod in_arc;
mod last_owner;
mod locations;
mod log;
mod order_formats;
mod partial;
mod settings;
mod skip_and_beside;
mod step_values;
mod timing;
mod via;
mod waits;
