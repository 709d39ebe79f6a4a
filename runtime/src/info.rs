//! What is known of a device: plain data, from a driver or from an architecture's profile.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use syclbin::properties::Aspect;
use syclbin::target::{Arch, Family};

use crate::backend::Format;

/// A driver interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Intel's Level Zero.
    LevelZero,
    /// NVIDIA's driver API.
    Cuda,
    /// OpenCL with Intel's unified shared memory extension.
    OpenCl,
    /// LLVM's liboffload.
    Offload,
}

impl Backend {
    /// Every backend, in the order of preference.
    pub const ALL: &[Self] = &[Self::LevelZero, Self::Cuda, Self::OpenCl, Self::Offload];

    /// Its name in `ONEAPI_DEVICE_SELECTOR`.
    pub fn name(self) -> &'static str {
        match self {
            Self::LevelZero => "level_zero",
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
            Self::Offload => "offload",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The type of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics processor.
    #[default]
    Gpu,
    /// The host's processor.
    Cpu,
    /// Anything else, such as an FPGA.
    Accelerator,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
            Self::Accelerator => "accelerator",
        })
    }
}

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// On the device; the host reaches it by copying.
    Device,
    /// On the host; the device reaches it over the bus.
    Host,
    /// Wherever it is being used.
    Shared,
}

/// The facts about a device that decide which code it gets. `None` means not known.
#[derive(Clone, Debug, Default)]
pub struct DeviceInfo {
    pub(crate) name: String,
    pub(crate) backend: Option<Backend>,
    pub(crate) driver_version: Option<String>,
    pub(crate) kind: DeviceKind,
    /// Whose native code it runs. For liboffload, this follows the platform behind the device.
    pub(crate) family: Option<Family>,
    pub(crate) arch: Option<Arch>,
    /// Aspects that it has or lacks. Nothing is known of the others.
    pub(crate) aspects: BTreeMap<Aspect, bool>,
    /// What [`RawContext::build`](crate::backend::RawContext::build) takes.
    pub(crate) formats: Vec<Format>,
    /// Stands in for `arch` where the driver has no such query.
    pub(crate) probe: Option<Probe>,
    /// The newest SPIR-V version that the driver declares.
    pub(crate) spirv_version: Option<(u8, u8)>,
    pub(crate) max_work_group_size: Option<usize>,
    /// In backend order.
    pub(crate) max_work_item_sizes: Option<[usize; 3]>,
    pub(crate) sub_group_sizes: Option<Vec<u32>>,
    pub(crate) local_memory_size: Option<usize>,
    pub(crate) native_bfloat16: bool,
    /// Why no kernel can be launched on it, and what to use instead.
    pub(crate) cannot_launch: Option<String>,
}

impl DeviceInfo {
    /// The driver's name for the device, or the architecture of a profile.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The interface that reaches it. A profile has none.
    pub fn backend(&self) -> Option<Backend> {
        self.backend
    }

    /// The driver's version, in the driver's words.
    pub fn driver_version(&self) -> Option<&str> {
        self.driver_version.as_deref()
    }

    /// Its type.
    pub fn kind(&self) -> DeviceKind {
        self.kind
    }

    /// Its architecture. liboffload reports none.
    pub fn arch(&self) -> Option<&Arch> {
        self.arch.as_ref()
    }

    /// The aspects that it is known to have.
    pub fn aspects(&self) -> impl Iterator<Item = Aspect> {
        self.aspects.iter().filter(|(_, has)| **has).map(|(aspect, _)| *aspect)
    }

    /// Whether it has an aspect.
    pub fn has(&self, aspect: Aspect) -> Option<bool> {
        self.aspects.get(&aspect).copied()
    }

    /// The most work-items in one group.
    pub fn max_work_group_size(&self) -> Option<usize> {
        self.max_work_group_size
    }

    /// The sub-group sizes that a kernel may ask for.
    pub fn sub_group_sizes(&self) -> Option<&[u32]> {
        self.sub_group_sizes.as_deref()
    }

    /// The bytes of local memory in one work-group.
    pub fn local_memory_size(&self) -> Option<usize> {
        self.local_memory_size
    }

    /// Why no kernel can be launched on it, and what to use instead.
    pub fn cannot_launch(&self) -> Option<&str> {
        self.cannot_launch.as_deref()
    }

    /// Whether its kernels take local memory as offsets, and a global offset as an argument.
    pub(crate) fn has_flat_abi(&self) -> bool {
        matches!(self.family, Some(Family::NvidiaGpu | Family::AmdGpu))
    }
}

/// Asks a driver whether some native code suits its device.
#[derive(Clone)]
pub(crate) struct Probe(pub(crate) Arc<ProbeFn>);

type ProbeFn = dyn Fn(&[u8]) -> bool + Send + Sync;

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Probe")
    }
}

/// The table for [`DeviceInfo::aspects`], from names in `sycl::aspect`.
pub(crate) fn aspects<'a>(
    facts: impl IntoIterator<Item = (&'a str, bool)>,
) -> BTreeMap<Aspect, bool> {
    let named = |name: &str| Aspect::from_name(name).expect("our own tables name real aspects");
    facts.into_iter().map(|(name, has)| (named(name), has)).collect()
}
