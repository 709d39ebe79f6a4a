//! Telling the formats of device code apart.

use std::fmt;

use super::intel::{legacy, ocloc, openmp};
use super::nvidia::{fatbin, ptx};
use super::spirv;
use crate::elf::Identity;
use crate::target::{Arch, Family};

/// The format of some device code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PayloadKind {
    /// A SPIR-V module.
    Spirv,
    /// LLVM bitcode.
    LlvmBitcode,
    /// LLVM IR as text.
    LlvmText,
    /// Intel GPU code in the current format.
    Zebin,
    /// Intel GPU code in the older format of patch tokens.
    IntelLegacy,
    /// An archive of code for several Intel GPUs.
    OclocArchive,
    /// The ELF file in which OpenMP compilers wrap SPIR-V or code for Intel's devices.
    OpenMpWrapper,
    /// A CPU's ELF file with OpenMP kernels.
    HostElf,
    /// A program built by Intel's OpenCL CPU driver.
    OpenClCpu,
    /// NVIDIA's virtual assembly language.
    Ptx,
    /// NVIDIA machine code.
    Cubin,
    /// A collection of PTX and cubins.
    CudaFatbin,
    /// NVIDIA's IR for link-time optimization, in a fatbin. Only NVIDIA's linker reads it.
    CudaLtoIr,
    /// An AMD GPU code object.
    Amdgpu,
    /// Anything else, host code included.
    Unknown,
}

const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
const LLVM_TEXT_OPENINGS: [&[u8]; 4] =
    [b"; ModuleID", b"source_filename =", b"target datalayout =", b"target triple ="];

/// Formats must show what they are within this many bytes. Only the comments above PTX may be
/// longer.
const TEXT_WINDOW: usize = 4096;

/// Older OpenMP compilers borrowed this number for Intel GPUs.
const EM_IA_64: u16 = 50;
const EM_X86_64: u16 = 62;
const EM_CUDA: u16 = 190;
pub(super) const EM_INTELGT: u16 = 205;
const EM_AMDGPU: u16 = 224;
const ET_OPENCL_EXECUTABLE: u16 = 0xff04;
const ET_ZEBIN_REL: u16 = 0xff11;
const ET_ZEBIN_DYN: u16 = 0xff13;

impl PayloadKind {
    /// Identifies `bytes` by their start. That cannot tell [`HostElf`](Self::HostElf) from a host's
    /// own program, so only [`Payload::kind`](super::Payload::kind) gives that kind.
    pub fn of(bytes: &[u8]) -> Self {
        let start = &bytes[..bytes.len().min(TEXT_WINDOW)];
        if spirv::has_magic(start) {
            Self::Spirv
        } else if let Some(identity) = Identity::of(start) {
            Self::of_elf(identity, start)
        } else if BITCODE_MAGICS.iter().any(|magic| start.starts_with(magic)) {
            Self::LlvmBitcode
        } else if start.starts_with(fatbin::MAGIC) {
            Self::CudaFatbin
        } else if start.starts_with(legacy::MAGIC) {
            Self::IntelLegacy
        } else if ocloc::is_archive(start) {
            Self::OclocArchive
        } else if LLVM_TEXT_OPENINGS.iter().any(|text| start.trim_ascii_start().starts_with(text)) {
            Self::LlvmText
        } else if ptx::is_ptx(bytes) {
            Self::Ptx
        } else {
            Self::Unknown
        }
    }

    fn of_elf(identity: Identity, start: &[u8]) -> Self {
        match (identity.file_type, identity.machine) {
            (_, 0 | EM_INTELGT | EM_IA_64) if openmp::is_wrapper(start) => Self::OpenMpWrapper,
            (ET_ZEBIN_REL..=ET_ZEBIN_DYN, _) | (_, EM_INTELGT) => Self::Zebin,
            (ET_OPENCL_EXECUTABLE, EM_X86_64) => Self::OpenClCpu,
            (ET_OPENCL_EXECUTABLE, 0) => Self::IntelLegacy,
            (_, EM_CUDA) => Self::Cubin,
            (_, EM_AMDGPU) => Self::Amdgpu,
            _ => Self::Unknown,
        }
    }

    /// The stable name, as in JSON reports.
    pub fn name(self) -> &'static str {
        self.name_and_extension().0
    }

    /// The usual file name extension, without the dot.
    pub fn extension(self) -> &'static str {
        self.name_and_extension().1
    }

    fn name_and_extension(self) -> (&'static str, &'static str) {
        match self {
            Self::Spirv => ("spirv", "spv"),
            Self::LlvmBitcode => ("llvm-bitcode", "bc"),
            Self::LlvmText => ("llvm-text", "ll"),
            Self::Zebin => ("zebin", "zebin"),
            Self::IntelLegacy => ("intel-legacy", "gen"),
            Self::OclocArchive => ("ocloc-archive", "ar"),
            Self::OpenMpWrapper => ("openmp-wrapper", "elf"),
            Self::HostElf => ("host-elf", "elf"),
            Self::CudaLtoIr => ("cuda-lto-ir", "ltoir"),
            Self::OpenClCpu => ("opencl-cpu", "elf"),
            Self::Ptx => ("ptx", "ptx"),
            Self::Cubin => ("cubin", "cubin"),
            Self::CudaFatbin => ("cuda-fatbin", "fatbin"),
            Self::Amdgpu => ("amdgpu", "hsaco"),
            Self::Unknown => ("unknown", "bin"),
        }
    }

    /// Whether all code of this kind is for any device, whatever its labels say.
    pub fn is_always_portable(self) -> bool {
        self == Self::Spirv
    }

    /// Ranks kinds by how much is read of their kernels' parameters. SPIR-V has the fullest types,
    /// and those in LLVM IR are not read.
    #[doc(hidden)]
    pub fn parameter_detail(self) -> u8 {
        match self {
            Self::Spirv => 2,
            Self::LlvmBitcode | Self::LlvmText | Self::Unknown => 0,
            _ => 1,
        }
    }

    /// Whether it holds other code: an ocloc archive, a fatbin or an OpenMP wrapper.
    pub fn has_members(self) -> bool {
        matches!(self, Self::OclocArchive | Self::CudaFatbin | Self::OpenMpWrapper)
    }

    /// Whether no driver knows this container, so that each must be given a member.
    pub fn needs_unwrapping(self) -> bool {
        self == Self::OpenMpWrapper
    }

    /// Whether machine code in this form stands as a program's native code. SYCL promises a cubin
    /// for CUDA, and not the fatbin around it.
    pub fn is_native_form(self) -> bool {
        !self.is_ir() && !matches!(self, Self::CudaFatbin | Self::OpenMpWrapper)
    }

    /// Whether it must be compiled before it runs: SPIR-V, LLVM IR, PTX and CUDA's LTO IR.
    pub fn is_ir(self) -> bool {
        matches!(
            self,
            Self::Spirv | Self::LlvmBitcode | Self::LlvmText | Self::Ptx | Self::CudaLtoIr
        )
    }

    /// Whether it is machine code for a device that also takes SPIR-V.
    pub(crate) fn rivals_spirv(self) -> bool {
        matches!(self.family(), Some(Family::Cpu | Family::IntelGpu))
    }

    /// The devices that the format is tied to, if any.
    pub fn family(self) -> Option<Family> {
        match self {
            Self::Zebin | Self::IntelLegacy | Self::OclocArchive => Some(Family::IntelGpu),
            Self::OpenClCpu | Self::HostElf => Some(Family::Cpu),
            Self::Ptx | Self::Cubin | Self::CudaFatbin | Self::CudaLtoIr => Some(Family::NvidiaGpu),
            Self::Amdgpu => Some(Family::AmdGpu),
            Self::Spirv
            | Self::LlvmBitcode
            | Self::LlvmText
            | Self::OpenMpWrapper
            | Self::Unknown => None,
        }
    }

    /// The architectures `found` in code of this format, with what they leave open filled in from
    /// those `claimed` for it.
    pub(crate) fn settle_archs(self, found: Vec<Arch>, mut claimed: Vec<Arch>) -> Vec<Arch> {
        let family = self.family();
        claimed.retain(|arch| family.is_none() || arch.family().is_none_or(|f| Some(f) == family));
        match (&found[..], &claimed[..]) {
            _ if self == Self::Spirv => Vec::new(),
            // The header names a core, and the label one of its GPUs.
            (_, [gpu]) if self == Self::IntelLegacy && found.iter().any(|own| own.matches(gpu)) => {
                claimed
            }
            ([series], [member])
                if member.processor() != series.processor() && member.matches(series) =>
            {
                claimed
            }
            ([], []) if family == Some(Family::Cpu) => Vec::from_iter(Arch::from_label("x86_64")),
            ([], _) => claimed,
            _ => found,
        }
    }
}

impl fmt::Display for PayloadKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

serialize_as_text!(PayloadKind);
