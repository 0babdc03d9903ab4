use std::{collections::BTreeMap, io, sync::Arc};

use teardown_core::{BoundedTeardown, Plan};

pub trait Plugin: Send {
    /// For a type that derives `BoundedTeardown`, this is `self.into_plan()`.
    fn teardown(self: Box<Self>) -> Plan;
}

pub trait Hook: Send + Sync {
    fn stop(&self) -> io::Result<()>;
}

#[derive(BoundedTeardown)]
pub struct Host {
    #[teardown(each = (name, plugin), via = plugin.teardown())]
    pub plugins: BTreeMap<String, Box<dyn Plugin>>,
    #[teardown(each = hook, shutdown = hook.stop())]
    pub hooks: Vec<Arc<dyn Hook>>,
}
