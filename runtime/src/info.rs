//! What is known of a device: plain data, from a driver or from an architecture's profile.

use std::fmt;
use std::sync::Arc;

use syclbin::properties::Aspect;
use syclbin::target::{Arch, Family, Profile};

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
    /// What decides which code it gets. For liboffload, this follows the platform behind it.
    pub(crate) profile: Profile,
    /// The series or family that it stands for, if it is the profile of one.
    pub(crate) group: Option<Arch>,
    /// Stands in for the architecture where the driver has no such query.
    pub(crate) probe: Option<Probe>,
    /// Whether its driver has no way to find a device global.
    pub(crate) lacks_globals: bool,
    pub(crate) memory_size: Option<u64>,
    pub(crate) max_allocation: Option<usize>,
    pub(crate) compute_units: Option<u32>,
    /// Why no kernel can be launched on it, and what to use instead.
    pub(crate) cannot_launch: Option<String>,
}

impl DeviceKind {
    /// The aspect that devices of this type have.
    pub(crate) fn aspect(self) -> Aspect {
        match self {
            Self::Gpu => Aspect::GPU,
            Self::Cpu => Aspect::CPU,
            Self::Accelerator => Aspect::ACCELERATOR,
        }
    }
}

impl DeviceInfo {
    /// A typical device of an architecture, for [selection](crate::select) without hardware.
    /// What differs between such devices is left unknown. For a series or family, such as `dg2`
    /// or `xe2`, selection gives each kernel its worst verdict on any of their GPUs.
    pub fn profile(arch: &Arch) -> Self {
        let is_cpu = arch.family() == Some(Family::Cpu);
        Self {
            name: arch.to_string(),
            kind: if is_cpu { DeviceKind::Cpu } else { DeviceKind::Gpu },
            profile: Profile::typical(arch),
            group: (arch.devices().len() > 1).then(|| arch.clone()),
            ..Self::default()
        }
    }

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
        self.group.as_ref().or(self.profile.arch.as_ref())
    }

    /// The aspects that it is known to have.
    pub fn aspects(&self) -> impl Iterator<Item = Aspect> {
        self.profile.aspects.iter().filter(|(_, has)| **has).map(|(aspect, _)| *aspect)
    }

    /// Whether it has an aspect.
    pub fn has(&self, aspect: Aspect) -> Option<bool> {
        self.profile.has(aspect)
    }

    /// The most work-items in one group.
    pub fn max_work_group_size(&self) -> Option<usize> {
        self.profile.max_work_group_size
    }

    /// The sub-group sizes that a kernel may ask for.
    pub fn sub_group_sizes(&self) -> Option<&[u32]> {
        self.profile.sub_group_sizes.as_deref()
    }

    /// The bytes of local memory in one work-group.
    pub fn local_memory_size(&self) -> Option<usize> {
        self.profile.local_memory_size
    }

    /// The bytes of its memory.
    pub fn memory_size(&self) -> Option<u64> {
        self.memory_size
    }

    /// The most bytes in one buffer of device memory.
    pub fn max_allocation(&self) -> Option<usize> {
        self.max_allocation
    }

    /// Its compute units: a CPU's threads, an Intel GPU's EUs, or an NVIDIA GPU's multiprocessors.
    pub fn compute_units(&self) -> Option<u32> {
        self.compute_units
    }

    /// Why no kernel can be launched on it, and what to use instead.
    pub fn cannot_launch(&self) -> Option<&str> {
        self.cannot_launch.as_deref()
    }

    /// Whether its kernels take local memory as offsets, and a global offset as an argument.
    pub(crate) fn has_flat_abi(&self) -> bool {
        matches!(self.profile.family, Some(Family::NvidiaGpu | Family::AmdGpu))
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
