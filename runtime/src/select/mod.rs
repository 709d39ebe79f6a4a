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

mod catalog;
mod constants;
mod fit;
mod linking;
mod needs;
mod plan;
mod planner;
mod reason;

use std::cmp::Reverse;
use std::fmt;

pub(crate) use catalog::{Catalog, Sources, Text};
pub(crate) use constants::Constants;
pub(crate) use plan::{Pick, Plan};
pub(crate) use planner::Planner;
pub use reason::Reason;
pub(crate) use reason::refusal;
use syclbin::target::Family;

use crate::file::Role;
use crate::{CodeFile, DeviceInfo, DeviceKind, ImageRef};

/// How a kernel runs on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// From machine code in the file.
    Native,
    /// After the driver has compiled it, or something that it imports.
    Jit,
    /// Not at all.
    Unusable,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Native => "native",
            Self::Jit => "jit",
            Self::Unusable => "unusable",
        })
    }
}

/// What selection found for one kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// The kernel's symbol.
    pub name: String,
    /// How it runs.
    pub verdict: Verdict,
    /// The image that holds it, unless it is unusable.
    pub image: Option<ImageRef>,
    /// The other images that this one is linked with.
    pub linked: Vec<ImageRef>,
    /// Why each other image that holds it was turned down.
    pub reasons: Vec<Reason>,
    /// What the code asks for that is not known of the device.
    pub unchecked: Vec<String>,
}

/// One choice for each kernel of `files`, which are taken as linked. The code that is chosen does
/// not depend on the order of files or images.
pub fn choose(files: &[CodeFile], device: &DeviceInfo) -> Vec<Choice> {
    choose_with(files, &[], device)
}

/// As [`choose`], where `libraries` serve imports but their own kernels do not count.
pub fn choose_with(files: &[CodeFile], libraries: &[CodeFile], device: &DeviceInfo) -> Vec<Choice> {
    let own = Catalog::of(files);
    let mut catalog = own.clone();
    for library in libraries.iter().filter(|library| !own.files.contains(*library)) {
        catalog.files.insert(library.clone());
        catalog.hidden.extend(library.images());
    }
    let mut planner = Planner::new(&catalog, device);
    let choice = |name: &str| {
        let (plan, reasons) = planner.kernel(name);
        let mut images = plan.iter().flat_map(|plan| &plan.picks).map(|pick| pick.image.clone());
        Choice {
            name: name.to_owned(),
            verdict: plan.as_deref().map_or(Verdict::Unusable, Plan::verdict),
            image: images.next(),
            linked: images.collect(),
            reasons,
            unchecked: plan.as_deref().map(Plan::unchecked).unwrap_or_default(),
        }
    };
    own.names(Role::Kernel).into_iter().map(choice).collect()
}

/// The position of the device that can run `kernel`, or else the most kernels.
pub(crate) fn best_device<'a>(
    files: &[CodeFile],
    kernel: Option<&str>,
    devices: impl ExactSizeIterator<Item = &'a DeviceInfo>,
) -> Option<usize> {
    if devices.len() == 1 {
        return Some(0);
    }
    let catalog = Catalog::of(files);
    let wanted = kernel.and_then(|name| catalog.resolve(Role::Kernel, name, &[]).ok());
    let kernels: Vec<&str> = match &wanted {
        Some(symbol) => vec![symbol],
        None => catalog.names(Role::Kernel).into_iter().collect(),
    };
    let rank = |device: &DeviceInfo| {
        let mut planner = Planner::new(&catalog, device);
        let usable = kernels.iter().filter(|name| planner.kernel(name).0.is_some()).count();
        let kinds = [DeviceKind::Gpu, DeviceKind::Cpu, DeviceKind::Accelerator];
        // liboffload lists its platforms in any order.
        let families = [Family::IntelGpu, Family::NvidiaGpu, Family::AmdGpu].map(Some);
        (
            Reverse(usable),
            device.cannot_launch.is_some(),
            kinds.iter().position(|kind| *kind == device.kind),
            device.backend,
            families.iter().position(|family| *family == device.family).unwrap_or(families.len()),
        )
    };
    devices.enumerate().min_by_key(|(_, device)| rank(device)).map(|(position, _)| position)
}
