//! One piece of code for one architecture.

use std::borrow::Cow;
use std::fmt;

use super::intel::{legacy, opencl_cpu, zebin};
use super::nvidia::{cubin, ptx};
use super::{PayloadKind, Symbols, amd, host_elf, llvm, spirv};
use crate::Result;
use crate::compression::{self, Codec};
use crate::elf::Elf;
use crate::region::Region;
use crate::target::Arch;

/// One piece of code for one architecture: all of a plain payload, or a part of an ocloc archive,
/// a fatbin or an OpenMP wrapper. The members of one payload may have different kernels.
#[derive(Clone)]
pub struct Member<'data> {
    pub(super) kind: PayloadKind,
    pub(super) name: Option<&'data str>,
    pub(super) arch: Option<Arch>,
    pub(super) stored: Region<'data>,
    /// The codec, and the size that the header promises.
    pub(super) compression: Option<(Codec, u64)>,
}

impl<'data> Member<'data> {
    /// Uncompressed code that is filed under no architecture.
    pub(super) fn plain(kind: PayloadKind, code: Region<'data>) -> Result<Self> {
        let arch = own_arch(kind, code)?;
        Ok(Self { kind, name: None, arch, stored: code, compression: None })
    }

    pub(super) fn named(self, name: &'data [u8]) -> Self {
        Self { name: str::from_utf8(name).ok(), ..self }
    }

    /// Its format, once expanded.
    pub fn kind(&self) -> PayloadKind {
        self.kind
    }

    /// Its name in an ocloc archive, such as `64.dg2`, or its section in an OpenMP wrapper.
    pub fn name(&self) -> Option<&'data str> {
        self.name
    }

    /// The architecture that it is filed under, or else the one that its code names. Portable IR
    /// has none.
    pub fn arch(&self) -> Option<&Arch> {
        self.arch.as_ref()
    }

    /// The architectures that the code's own header allows: one, or for Intel's legacy format
    /// every GPU of a core. Where the header names none, or is compressed, its
    /// [`arch`](Self::arch) stands in.
    pub fn archs(&self) -> Vec<Arch> {
        let own = match (self.kind, self.compression) {
            (_, Some(_)) => Vec::new(),
            (PayloadKind::IntelLegacy, _) => legacy::archs(self.stored),
            // A cubin's header cannot say that it is for a family, as `sm_100f` does.
            (PayloadKind::Cubin, _) => Vec::new(),
            (kind, _) => Vec::from_iter(own_arch(kind, self.stored).ok().flatten()),
        };
        if own.is_empty() { Vec::from_iter(self.arch.clone()) } else { own }
    }

    /// The IP version in a zebin's own note, revision included.
    pub fn ip_version(&self) -> Option<u32> {
        (self.kind == PayloadKind::Zebin).then(|| zebin::ip_version(self.stored))?
    }

    /// Its bytes as they lie in the payload, perhaps compressed.
    pub fn stored(&self) -> &'data [u8] {
        self.stored.bytes
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.compression.is_some()
    }

    /// The size of its code, once expanded, with any padding.
    pub fn size(&self) -> u64 {
        self.compression.map_or(self.stored.len(), |(_, size)| size)
    }

    /// Its code. Compressed members need the `compression` feature.
    ///
    /// PTX comes without the NULs that pad it in a fatbin, as `ptxas` refuses them.
    pub fn bytes(&self) -> Result<Cow<'data, [u8]>> {
        let unpadded = |code: &[u8]| match self.kind {
            PayloadKind::Ptx => code.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1),
            _ => code.len(),
        };
        let stored = self.stored.bytes;
        let Some((codec, size)) = self.compression else {
            return Ok(stored[..unpadded(stored)].into());
        };
        let mut code = compression::expand(codec, self.stored, size)?;
        code.truncate(unpadded(&code));
        Ok(code.into())
    }

    /// The SPIR-V that Intel GPU code was built from, if the code carries it.
    pub fn embedded_spirv(&self) -> Option<&'data [u8]> {
        let is_native = matches!(self.kind, PayloadKind::Zebin | PayloadKind::IntelLegacy);
        Some(is_native.then(|| zebin::embedded_spirv(self.stored))??.bytes)
    }

    /// The options that a zebin was built with, if it records them.
    pub fn build_options(&self) -> Option<&'data str> {
        let elf = (self.kind == PayloadKind::Zebin).then(|| Elf::parse(self.stored))?.ok()?;
        let text = str::from_utf8(elf.named(".misc.buildOptions").ok()??.bytes).ok()?;
        Some(text.trim_end_matches('\0'))
    }

    /// The unique name and the symbol of each device global of a zebin. Other code has no such
    /// table.
    pub fn global_symbols(&self) -> Result<Vec<(String, String)>> {
        match self.kind {
            PayloadKind::Zebin => zebin::global_symbols(self.stored),
            _ => Ok(Vec::new()),
        }
    }

    pub(crate) fn spirv_version(&self) -> Option<(u8, u8)> {
        spirv::version(self.stored.bytes)
    }

    pub(crate) fn code_object_version(&self) -> Option<u8> {
        amd::version(self.stored).filter(|_| self.kind == PayloadKind::Amdgpu)
    }

    /// The version of SPIR-V or PTX that it is written in, such as `1.4`.
    pub fn ir_version(&self) -> Option<String> {
        match self.kind {
            PayloadKind::Spirv => {
                self.spirv_version().map(|(major, minor)| format!("{major}.{minor}"))
            }
            PayloadKind::Ptx => ptx::version(&self.bytes().ok()?),
            _ => None,
        }
    }

    /// What its code defines and needs. `None` for code in a form that is not read.
    ///
    /// # Errors
    /// Damage that a driver must not be given: a section or segment that lies outside its ELF
    /// file, a kernel without code, or a description that cannot be parsed.
    pub fn symbols(&self) -> Result<Option<Symbols>> {
        if self.compression.is_some() && !cfg!(feature = "compression") {
            return Ok(None);
        }
        self.with_code(|code| match self.kind {
            PayloadKind::Spirv => spirv::symbols(code).map(Some),
            PayloadKind::Zebin => zebin::symbols(code).map(Some),
            PayloadKind::IntelLegacy => legacy::symbols(code),
            PayloadKind::OpenClCpu => opencl_cpu::symbols(code),
            PayloadKind::HostElf => host_elf::symbols(code).map(Some),
            PayloadKind::Ptx => ptx::symbols(code).map(Some),
            PayloadKind::Cubin => cubin::symbols(code).map(Some),
            PayloadKind::Amdgpu => amd::symbols(code).map(Some),
            PayloadKind::LlvmBitcode => llvm::bitcode_symbols(code),
            PayloadKind::LlvmText => Ok(Some(llvm::text_symbols(code))),
            PayloadKind::OclocArchive
            | PayloadKind::CudaFatbin
            | PayloadKind::OpenMpWrapper
            | PayloadKind::CudaLtoIr
            | PayloadKind::Unknown => Ok(None),
        })
    }

    /// What is odd about code whose [`symbols`](Self::symbols) can be read, in words.
    pub(crate) fn oddity(&self) -> Option<&'static str> {
        let is_blank =
            self.kind == PayloadKind::Zebin && zebin::has_ze_info(self.stored) == Ok(false);
        is_blank.then_some("has no .ze_info section, so a driver finds no kernel in it")
    }

    /// Calls `read` with its expanded code, and says so in an error from there.
    pub(super) fn with_code<T>(&self, read: impl FnOnce(Region<'_>) -> Result<T>) -> Result<T> {
        if self.compression.is_none() {
            return read(self.stored);
        }
        let within = |error: crate::Error| error.within(format_args!("compressed {}", self.kind));
        read(Region::new(&self.bytes()?)).map_err(within)
    }
}

fn own_arch(kind: PayloadKind, code: Region<'_>) -> Result<Option<Arch>> {
    let arch = match kind {
        PayloadKind::Zebin => zebin::arch(code)?,
        PayloadKind::OpenClCpu => Arch::from_label("x86_64"),
        PayloadKind::HostElf => host_elf::arch(code),
        PayloadKind::Ptx => ptx::arch(code),
        PayloadKind::Cubin => cubin::arch(code)?,
        PayloadKind::Amdgpu => amd::arch(code)?,
        _ => None,
    };
    // A name in the code's text can be any vendor's, but the code runs only on its own.
    Ok(arch.filter(|arch| arch.family().is_none() || arch.family() == kind.family()))
}

impl fmt::Debug for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Member({}, {:?}, {} bytes)", self.kind, self.arch, self.stored.len())
    }
}
