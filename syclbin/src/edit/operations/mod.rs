//! Changes to whole drafts. Pruning has a folder of its own.

mod merge;
mod repair;

pub use repair::{Repair, repairs};
