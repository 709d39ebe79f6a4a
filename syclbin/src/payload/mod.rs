//! The device code inside an image: what it is, what it runs on, and what it defines.
//!
//! Everything here goes by content, never by a container's label. Error offsets count from the
//! start of the payload.

mod amdgpu;
mod anatomy;
mod bitcode;
mod cubin;
mod fatbin;
mod kind;
mod legacy;
mod llvm_ir;
mod member;
mod msgpack;
mod ocloc;
mod opencl_cpu;
mod parameter;
mod ptx;
mod spirv;
mod symbols;
mod ze_info;
mod zebin;

use std::{fmt, io};

pub(crate) use bitcode::is_host_bitcode;
#[cfg(feature = "host")]
pub(crate) use fatbin::first_fatbin;
use indexmap::IndexSet;
pub use kind::PayloadKind;
pub use member::Member;
pub use parameter::{Parameter, ParameterKind};
pub use symbols::{KernelCode, Symbols};

use crate::Result;
use crate::region::Region;
use crate::target::Arch;

/// A view of one piece of device code, at any alignment.
///
/// ```
/// use syclbin::payload::{Payload, PayloadKind};
///
/// let ptx = Payload::new(b".version 8.0\n.target sm_90\n.entry scale(.param .f32 by) {}");
/// assert_eq!(ptx.kind(), PayloadKind::Ptx);
/// assert_eq!(ptx.archs()?[0].to_string(), "sm_90");
///
/// let symbols = ptx.symbols()?.expect("PTX can be read");
/// let parameters = symbols.kernels()[0].parameters().expect("PTX declares them");
/// assert_eq!(parameters[0].to_string(), "f32");
/// # Ok::<(), syclbin::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Payload<'data> {
    code: Region<'data>,
    kind: PayloadKind,
}

impl<'data> Payload<'data> {
    /// Identifies `bytes` by their start.
    pub fn new(bytes: &'data [u8]) -> Self {
        Self::at(Region::new(bytes))
    }

    fn at(code: Region<'data>) -> Self {
        Self { code, kind: PayloadKind::of(code.bytes) }
    }

    /// The code itself.
    pub fn bytes(&self) -> &'data [u8] {
        self.code.bytes
    }

    /// Its format.
    pub fn kind(&self) -> PayloadKind {
        self.kind
    }

    /// The major and minor version, if this is SPIR-V.
    pub fn spirv_version(&self) -> Option<(u8, u8)> {
        spirv::version(self.code.bytes)
    }

    /// The architectures that the code's headers name, each once. Empty if they name none.
    pub fn archs(&self) -> Result<Vec<Arch>> {
        let arch = match self.kind {
            PayloadKind::Zebin => zebin::arch(self.code)?,
            PayloadKind::OpenClCpu => Arch::from_label("x86_64"),
            PayloadKind::Ptx => ptx::arch(self.code),
            PayloadKind::Cubin => cubin::arch(self.code)?,
            PayloadKind::Amdgpu => amdgpu::arch(self.code)?,
            _ => {
                let archs = self.members()?.into_iter().filter_map(|member| member.arch);
                return Ok(archs.collect::<IndexSet<_>>().into_iter().collect());
            }
        };
        // A name in the code's text can be any vendor's, but the code runs only on its own.
        let fits = |arch: &Arch| arch.family().is_none() || arch.family() == self.kind.family();
        Ok(arch.into_iter().filter(fits).collect())
    }

    /// The parts of an ocloc archive or a CUDA fatbin. Other payloads have none.
    pub fn members(&self) -> Result<Vec<Member<'data>>> {
        match self.kind {
            PayloadKind::OclocArchive => ocloc::members(self.code),
            PayloadKind::CudaFatbin => fatbin::members(self.code),
            _ => Ok(Vec::new()),
        }
    }

    /// Writes the payload with only those [`members`](Self::members) that `kept` marks.
    pub(crate) fn write_subset(&self, kept: &[bool], out: &mut dyn io::Write) -> io::Result<()> {
        match self.kind {
            PayloadKind::OclocArchive => ocloc::write_subset(self.code, kept, out),
            PayloadKind::CudaFatbin => fatbin::write_subset(self.code, kept, out),
            _ => out.write_all(self.code.bytes),
        }
    }

    /// The SPIR-V that Intel GPU code was built from, if the code carries it.
    pub fn embedded_spirv(&self) -> Option<&'data [u8]> {
        match self.kind {
            PayloadKind::Zebin | PayloadKind::IntelLegacy => zebin::embedded_spirv(self.code),
            PayloadKind::OclocArchive => ocloc::embedded_spirv(self.code),
            _ => None,
        }
        .map(|spirv| spirv.bytes)
    }

    /// What the code defines and needs. `None` for code in a form that is not read.
    pub fn symbols(&self) -> Result<Option<Symbols>> {
        match self.kind {
            PayloadKind::Spirv => spirv::symbols(self.code).map(Some),
            PayloadKind::Zebin => zebin::symbols(self.code).map(Some),
            PayloadKind::IntelLegacy => legacy::symbols(self.code),
            PayloadKind::OclocArchive => ocloc::symbols(self.code),
            PayloadKind::OpenClCpu => opencl_cpu::symbols(self.code),
            PayloadKind::Ptx => ptx::symbols(self.code).map(Some),
            PayloadKind::Cubin => cubin::symbols(self.code).map(Some),
            PayloadKind::CudaFatbin => fatbin::symbols(self.code),
            PayloadKind::Amdgpu => amdgpu::symbols(self.code).map(Some),
            PayloadKind::LlvmBitcode => llvm_ir::bitcode_symbols(self.code),
            PayloadKind::LlvmText => Ok(Some(llvm_ir::text_symbols(self.code))),
            PayloadKind::Unknown => Ok(None),
        }
    }
}

impl fmt::Debug for Payload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Payload({}, {} bytes)", self.kind, self.code.len())
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
