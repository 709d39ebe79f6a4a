//! The command, run as a user runs it.

mod convert;
mod diff;
mod folder;
mod intel_runtime;
mod merge;
mod pack;
mod prune;
mod reading;
mod schema;
mod size;
mod support;
mod usage;
