//! Changes to whole drafts. Pruning has a folder of its own.

mod adapt;
mod globals;
mod merge;
mod repair;

pub use adapt::Adapted;
pub use repair::{Repair, repairs};
