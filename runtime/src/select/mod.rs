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
pub(crate) use constants::{Constants, has_spirv_constants};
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
            usable == 0,
            device.cannot_launch.is_some(),
            Reverse(usable),
            kinds.iter().position(|kind| *kind == device.kind),
            device.backend,
            families
                .iter()
                .position(|family| *family == device.profile.family)
                .unwrap_or(families.len()),
        )
    };
    devices.enumerate().min_by_key(|(_, device)| rank(device)).map(|(position, _)| position)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;

    fn device(backend: Backend, arch: &str) -> DeviceInfo {
        DeviceInfo { backend: Some(backend), ..DeviceInfo::profile(&arch.parse().unwrap()) }
    }

    fn best(files: &[CodeFile], devices: &[DeviceInfo]) -> String {
        devices[best_device(files, None, devices.iter()).unwrap()].name.clone()
    }

    #[test]
    fn liboffload_prefers_level_zero_then_cuda_then_amd_in_any_order() {
        let mut devices =
            ["gfx90a", "sm_90", "pvc", "x86_64"].map(|arch| device(Backend::Offload, arch));
        for _ in 0..devices.len() {
            devices.rotate_left(1);
            assert_eq!(best(&[], &devices), "pvc");
            let others = Vec::from_iter(devices.iter().filter(|d| d.name != "pvc").cloned());
            assert_eq!(best(&[], &others), "sm_90");
        }
    }

    #[test]
    fn a_device_that_cannot_launch_comes_last() {
        let mut devices = [device(Backend::Offload, "pvc"), device(Backend::Offload, "gfx90a")];
        devices[0].cannot_launch = Some("no argument sizes".to_owned());
        assert_eq!(best(&[], &devices), "gfx90a");
    }

    #[test]
    fn the_default_device_is_one_that_can_run_the_file() {
        let ptx = |target: &str| {
            let text = format!(".version 8.0\n.target {target}\n.entry k() {{}}");
            [CodeFile::from_bytes("ptx", text).unwrap()]
        };
        let devices = [
            device(Backend::LevelZero, "pvc"),
            device(Backend::Cuda, "sm_80"),
            device(Backend::Cuda, "sm_90"),
        ];
        assert_eq!(best(&ptx("sm_70"), &devices), "sm_80");
        assert_eq!(best(&ptx("sm_90"), &devices), "sm_90");
    }
}
