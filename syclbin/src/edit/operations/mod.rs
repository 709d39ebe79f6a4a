//! Changes to whole drafts. Pruning has a folder of its own.

mod adapt;
mod globals;
mod merge;
mod prune;
mod repair;

pub use adapt::Adapted;
pub use prune::{Keep, Pruned};
pub use repair::{Repair, repairs};
