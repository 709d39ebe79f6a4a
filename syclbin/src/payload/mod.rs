//! The device code inside an image: what it is, what it runs on, and what it defines.
//!
//! Everything here goes by content, never by a container's label. Error offsets count from the
//! start of the payload.

mod amd;
mod anatomy;
mod host_elf;
mod intel;
mod kernel;
mod kind;
mod listing;
mod llvm;
mod member;
mod nvidia;
mod parameter;
mod provided;
mod resources;
pub mod spirv;
mod symbols;
mod tie;
mod yaml;

use std::{fmt, io};

pub(crate) use anatomy::Anatomy;
#[cfg(feature = "host")]
pub(crate) use host_elf::KERNEL_PREFIX as OPENMP_KERNEL_PREFIX;
use indexmap::IndexSet;
pub use kernel::KernelCode;
pub use kind::PayloadKind;
pub use listing::{Disassembler, Listing};
#[cfg(feature = "host")]
pub(crate) use llvm::host::HostBitcode;
pub(crate) use llvm::host::is_host_bitcode;
pub use member::Member;
pub(crate) use nvidia::fatbin::first_fatbin;
pub use parameter::{Parameter, ParameterKind};
pub use resources::Resources;
pub(crate) use spirv::digest::VariablePrint;
pub use symbols::{Constant, ConstantKind, Symbols};
pub use tie::Tie;

use self::intel::{ocloc, openmp};
use self::nvidia::fatbin;
use crate::region::Region;
use crate::target::Arch;
use crate::{Budget, Error, ErrorKind, Limits, Result, elf};

/// A view of one piece of device code, at any alignment.
///
/// ```
/// use syclbin::payload::{Payload, PayloadKind};
///
/// let ptx = Payload::new(b".version 8.0\n.target sm_90\n.entry scale(.param .f32 by) {}");
/// assert_eq!(ptx.kind(), PayloadKind::Ptx);
/// assert_eq!(ptx.archs()?[0].to_string(), "sm_90");
///
/// let symbols = ptx.members()?[0].symbols()?.expect("PTX can be read");
/// let parameters = symbols.kernels()[0].parameters().expect("PTX declares them");
/// assert_eq!(parameters[0].to_string(), "f32");
/// # Ok::<(), syclbin::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Payload<'data> {
    code: Region<'data>,
    kind: PayloadKind,
    limits: Limits,
}

impl<'data> Payload<'data> {
    /// Identifies `bytes` by their content.
    pub fn new(bytes: &'data [u8]) -> Self {
        let code = Region::new(bytes);
        let kind = match PayloadKind::of(bytes) {
            PayloadKind::Unknown if host_elf::has_kernels(code) => PayloadKind::HostElf,
            kind => kind,
        };
        Self { code, kind, limits: Limits::default() }
    }

    /// This payload, with other limits on what its members may expand to.
    #[must_use]
    pub fn within(self, limits: Limits) -> Self {
        Self { limits, ..self }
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

    /// The architectures that its members are for, each once. Empty if they name none.
    pub fn archs(&self) -> Result<Vec<Arch>> {
        if self.kind.is_always_portable() {
            return Ok(Vec::new());
        }
        let mut archs = IndexSet::new();
        for member in self.members()? {
            archs.extend(member.arch.clone().map_or_else(|| member.archs(), |arch| vec![arch]));
        }
        Ok(archs.into_iter().collect())
    }

    /// Its pieces of code: exactly one, unless its kind [has members](PayloadKind::has_members).
    /// It is an error if they would expand past the [limit](Limits::expanded_size_for).
    pub fn members(&self) -> Result<Vec<Member<'data>>> {
        let (members, mut budget) = (self.list_members()?, Budget::new(self.code, self.limits));
        let mut compressed = members.iter().filter(|member| member.is_compressed());
        compressed.try_for_each(|member| budget.count_expansion(member.size(), member.stored))?;
        Ok(members)
    }

    /// The members, whatever they expand to.
    pub(crate) fn list_members(&self) -> Result<Vec<Member<'data>>> {
        self.refuse_joined()?;
        match self.kind {
            PayloadKind::OclocArchive => ocloc::members(self.code),
            PayloadKind::CudaFatbin => fatbin::members(self.code),
            PayloadKind::OpenMpWrapper => openmp::members(self.code),
            kind => Ok(vec![Member::plain(kind, self.code)?]),
        }
    }

    /// Fails if more code follows the end that its headers give, as nothing would read that code.
    fn refuse_joined(&self) -> Result<()> {
        let size = match self.kind {
            PayloadKind::CudaFatbin => first_fatbin(self.code).ok().map(Region::len),
            PayloadKind::Unknown => None,
            _ => elf::size(self.code, &mut 0),
        };
        let Some(size) = size else { return Ok(()) };
        let rest = self.code.tail(size).after_zeros();
        match PayloadKind::of(rest.bytes) {
            PayloadKind::Unknown => Ok(()),
            _ => Err(joined(self.kind, rest)),
        }
    }

    /// Writes an ocloc archive or a fatbin with only the [`members`](Self::members) at these
    /// positions. In an archive, a member that comes with an architecture is filed under that
    /// one's name. Any other payload is written whole.
    pub(crate) fn write_subset(
        &self,
        members: &[(usize, Option<Arch>)],
        out: &mut dyn io::Write,
    ) -> io::Result<()> {
        match self.kind {
            PayloadKind::OclocArchive => ocloc::write_subset(self.code, members, out),
            PayloadKind::CudaFatbin => fatbin::write_subset(self.code, members, out),
            _ => out.write_all(self.code.bytes),
        }
    }

    /// Writes an ocloc archive of `added` machine code and this Intel GPU code or SPIR-V. Where the
    /// archive is new, its SPIR-V is to be compiled with `options`.
    #[cfg(feature = "host")]
    pub(crate) fn write_with(
        &self,
        added: &[(Arch, Vec<u8>)],
        options: &str,
        out: &mut dyn io::Write,
    ) -> io::Result<()> {
        ocloc::write_with(*self, added, options, out)
    }

    /// The options with which a driver compiles the [SPIR-V inside](Self::embedded_spirv).
    #[cfg(feature = "host")]
    pub(crate) fn embedded_options(&self) -> Option<&'data str> {
        let own = (self.kind == PayloadKind::OclocArchive).then(|| ocloc::ir_options(self.code));
        own.flatten().or_else(|| self.members().ok()?.iter().find_map(Member::build_options))
    }

    /// The SPIR-V that Intel GPU code was built from, if the code carries it. For an ocloc archive
    /// that is its SPIR-V member, or else the first that a native member carries.
    pub fn embedded_spirv(&self) -> Option<&'data [u8]> {
        let members = self.members().ok().filter(|_| self.kind.family().is_some())?;
        let own = members.iter().find(|member| member.kind == PayloadKind::Spirv);
        own.map(Member::stored).or_else(|| members.iter().find_map(Member::embedded_spirv))
    }
}

impl fmt::Debug for Payload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Payload({}, {} bytes)", self.kind, self.code.len())
    }
}

/// The error for code of this `kind` that has more code, the `rest`, after its end.
fn joined(kind: PayloadKind, rest: Region<'_>) -> Error {
    let message =
        format_args!("more device code follows the end of this {kind}; keep each piece apart");
    rest.error(ErrorKind::Malformed, 0, message)
}

fn text(bytes: &[u8]) -> String {
    // The lossy conversion is several times slower, even on sound text.
    str::from_utf8(bytes)
        .map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), str::to_owned)
}
