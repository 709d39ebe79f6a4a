//! The kinds of device that have machine code of their own.

use std::fmt;

use super::Triple;

/// The instruction sets that device code is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Intel GPUs.
    IntelGpu,
    /// NVIDIA GPUs.
    NvidiaGpu,
    /// AMD GPUs.
    AmdGpu,
    /// x86-64 processors.
    Cpu,
}

impl Family {
    /// The family that a target triple is tied to. Portable `spir64` has none.
    pub fn of_triple(triple: &str) -> Option<Self> {
        Triple::new(triple).family()
    }

    /// The triple under which SYCL compilers file this family's native code.
    pub fn triple(self) -> &'static str {
        match self {
            Self::IntelGpu => "spir64_gen-unknown-unknown",
            Self::NvidiaGpu => "nvptx64-nvidia-cuda",
            Self::AmdGpu => "amdgcn-amd-amdhsa",
            Self::Cpu => "spir64_x86_64-unknown-unknown",
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::IntelGpu => "Intel GPU",
            Self::NvidiaGpu => "NVIDIA GPU",
            Self::AmdGpu => "AMD GPU",
            Self::Cpu => "CPU",
        })
    }
}
