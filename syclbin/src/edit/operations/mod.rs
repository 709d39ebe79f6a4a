//! Changes to whole drafts. Pruning has a folder of its own.

mod adapt;
mod globals;
mod merge;
mod prune;
mod repair;
mod survey;

pub use adapt::Adapted;
#[cfg(feature = "host")]
pub(super) use prune::{Destination, pruned};
pub use prune::{IrUse, Keep, Pruned};
pub use repair::{Repair, repairs};
#[cfg(feature = "host")]
pub(super) use survey::Survey;
