//! Which image each kernel gets on a device, and why the others are turned down.
//!
//! Selection needs no driver: a [`DeviceInfo`] and images go in, and choices come out. Bundles
//! use the same rules for kernels, imports, virtual functions and device globals.
//!
//! ```no_run
//! use syclbin_runtime::{CodeFile, DeviceInfo, select};
//!
//! let files = [CodeFile::open("kernels.syclbin")?];
//! for choice in select::choose(&files, &DeviceInfo::profile(&"bmg_g21".parse()?)) {
//!     println!("{}: {}", choice.name, choice.verdict);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`DeviceInfo`]: crate::DeviceInfo

mod choice;
mod constants;
mod device;
mod images;
mod inventory;
mod plan;
mod planner;
mod reason;

pub(crate) use choice::keep_worst;
pub use choice::{Choice, choose, choose_as_shipped};
pub(crate) use constants::Constants;
pub(crate) use device::best_device;
pub(crate) use inventory::{Inventory, Sources, Text};
pub(crate) use plan::{Candidate, Plan};
pub(crate) use planner::Planner;
pub use reason::Reason;
pub(crate) use reason::refusal;
pub use syclbin::fit::{Unchecked, Verdict};
