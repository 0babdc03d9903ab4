//! What can be asked of a running teardown by those that it holds, and so cannot name it.

use crate::report::Progress;
use crate::schedule::NodeId;

pub(crate) trait Control: Send + Sync {
    fn interrupt(&self, node: NodeId);

    fn progress(&self) -> Progress;

    /// Works off the whole backlog on this thread, which runs no client code.
    fn catch_up(&self);
}
