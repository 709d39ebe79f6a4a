//! Objects, executables and libraries, as far as device code goes: their sections, and the images
//! that they register with a SYCL runtime.

mod coff;
mod cuda;
mod descriptor;
mod elf;
pub(crate) mod embedded;
mod memory;
mod metadata;
mod missing;
mod records;

pub(crate) use descriptor::Registration;
pub(crate) use memory::Memory;
pub(crate) use metadata::{PROPERTY_SET, TYPE_BYTES, TYPE_NUMBER, entry_layout};
pub(crate) use missing::refuse_unread_registration;
pub(crate) use records::{Descriptor, ImageRecord};

use crate::error::ErrorList;
use crate::payload::PayloadKind;
use crate::region::Region;
use crate::{Format, Result, bundle};

/// An ELF, COFF or PE file. What is damaged is left out and listed.
pub(crate) struct HostFile<'data> {
    /// Those with bytes in the file, in file order.
    pub(crate) sections: Vec<Section<'data>>,
    pub(crate) memory: Memory<'data>,
    pub(crate) damage: ErrorList,
}

#[derive(Clone, Copy)]
pub(crate) struct Section<'data> {
    pub(crate) name: &'data [u8],
    pub(crate) kind: SectionKind<'data>,
    /// In an object, which has no addresses yet, the offset stands in.
    address: u64,
    offset: u64,
    size: u64,
}

/// What a section holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SectionKind<'data> {
    /// A run of OffloadBinaries.
    Offloading,
    /// A run of bundles.
    Bundles,
    /// The bundle entry with this ID, or images that are registered one by one.
    Entry(&'data [u8]),
    /// A run of CUDA fatbins.
    Fatbins {
        is_relocatable: bool,
    },
    /// The address and size of each registered image.
    ImageTable,
    /// The symbols that each bundle entry defines.
    SymbolList,
    /// The names of the kernels and variables that OpenMP's code refers to.
    EntryNames,
    /// GCC's own IR of the code to offload.
    GccOffloadIr,
    /// The symbols of an object that is in GCC's own IR.
    GccSymbols,
    /// Any other data that the program loads.
    Data,
    Other,
}

/// The format of `bytes`, if they start like a host file.
pub(crate) fn format_of(bytes: &[u8]) -> Option<Format> {
    let format = elf::format_of(bytes).or_else(|| coff::format_of(bytes))?;
    (PayloadKind::of(bytes) == PayloadKind::Unknown).then_some(format)
}

impl<'data> HostFile<'data> {
    pub(crate) fn parse(file: Region<'data>, format: Format) -> Self {
        let mut host =
            Self { sections: Vec::new(), memory: Memory::new(file), damage: ErrorList::default() };
        let result = match format {
            Format::ElfObject => elf::read_object(&mut host, file),
            Format::ElfLinked => elf::read_linked(&mut host, file),
            Format::CoffObject => coff::read_object(&mut host, file),
            _ => coff::read_linked(&mut host, file),
        };
        host.note(result);
        host.sections.retain(|section| section.size > 0);
        host.sections.sort_by_key(|section| section.offset);
        host
    }

    fn note(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.damage.add(|| error);
        }
    }

    /// The sections of data that the program loads, by name; its segments if it has no sections.
    pub(crate) fn data(&self) -> Vec<(Option<&'data [u8]>, Region<'data>)> {
        if self.sections.is_empty() {
            return self.memory.segments().iter().map(|segment| (None, segment.bytes)).collect();
        }
        let data = self.sections.iter().filter(|section| section.kind == SectionKind::Data);
        data.map(|section| (Some(section.name), section.remains(self.memory.file))).collect()
    }

    /// The first section of this kind.
    pub(crate) fn section(&self, kind: SectionKind<'_>) -> Option<Section<'data>> {
        self.sections.iter().copied().find(|section| section.kind == kind)
    }
}

impl<'data> Section<'data> {
    pub(crate) fn contents(&self, file: Region<'data>) -> Result<Region<'data>> {
        let name = String::from_utf8_lossy(self.name);
        file.slice(self.offset, self.size, format_args!("section {name:?}"))
    }

    /// As much of it as `file` still has.
    pub(crate) fn remains(&self, file: Region<'data>) -> Region<'data> {
        file.tail(self.offset).head(self.size)
    }
}

impl<'data> SectionKind<'data> {
    /// PE files keep only the first eight bytes of a name.
    pub(crate) fn of(name: &'data [u8], is_loaded_data: bool) -> Self {
        if let Some(id) = name.strip_prefix(bundle::MAGIC.as_bytes()) {
            return Self::Entry(id);
        }
        match name {
            _ if name.starts_with(b".llvm.offloading") => Self::Offloading,
            b".llvm.of" | b".sycl_fatbin" | b".sycl_fa" => Self::Offloading,
            b".hip_fatbin" | b".hip_fat" => Self::Bundles,
            b".nv_fatbin" | b".nv_fatb" => Self::Fatbins { is_relocatable: false },
            b"__nv_relfatbin" | b"__nv_rel" => Self::Fatbins { is_relocatable: true },
            _ if name.starts_with(b".gnu.offload_lto_") => Self::GccOffloadIr,
            _ if name.starts_with(b".gnu.lto_.symtab") => Self::GccSymbols,
            b".llvm.rodata.offloading" => Self::EntryNames,
            b".tgtimg" => Self::ImageTable,
            b".tgtsym" => Self::SymbolList,
            b"__CLANG_" | b".eh_frame" | b".gcc_except_table" | b".pdata" => Self::Other,
            _ if is_loaded_data => Self::Data,
            _ => Self::Other,
        }
    }

    /// Whether its device code awaits the device link; `None` if it frames no device code.
    pub(crate) fn holds_unlinked_code(self, is_in_object: bool) -> Option<bool> {
        match self {
            Self::Entry(id) if id.starts_with(b"host-") => None,
            Self::Entry(_) | Self::Offloading => Some(is_in_object),
            Self::Fatbins { is_relocatable } => Some(is_relocatable),
            Self::Bundles => Some(false),
            _ => None,
        }
    }
}

/// The kernels in a [symbol list](SectionKind::SymbolList), each after the ID of its bundle entry.
///
/// The list has other functions too, which only their names tell from kernels.
pub(crate) fn listed_kernels(list: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    list.split(|&byte| byte == 0).filter_map(|line| {
        // An ID may hold an IP version, such as `12.60.7`.
        let dot = line.windows(2).position(|pair| pair[0] == b'.' && !pair[1].is_ascii_digit())?;
        let symbol = &line[dot + 1..];
        crate::names::is_sycl_kernel(str::from_utf8(symbol).ok()?).then_some((&line[..dot], symbol))
    })
}
