//! ELF objects, executables and libraries.

use object::read::elf::FileHeader;
use object::{Endianness, LittleEndian as LE, elf, pod};

use super::memory::{self, Pointer, Segment};
use super::{HostFile, Section, SectionKind};
use crate::elf::{Elf, Identity};
use crate::region::Region;
use crate::{ErrorKind, Format, Result};

const SHT_LLVM_OFFLOADING: u32 = 0x6fff_4c0b;
/// On every machine, the relocation of this type does nothing.
const R_NONE: u64 = 0;

pub(super) fn format_of(bytes: &[u8]) -> Option<Format> {
    let is_object = Identity::of(bytes)?.file_type == elf::ET_REL.0;
    Some(if is_object { Format::ElfObject } else { Format::ElfLinked })
}

pub(super) fn read_object<'data>(host: &mut HostFile<'data>, file: Region<'data>) -> Result<()> {
    let elf = Elf::parse(file)?;
    host.sections.extend(sections(&elf).map(|found| Section { address: found.offset, ..found }));
    if has_descriptor_layout(file) && host.section(SectionKind::ImageTable).is_some() {
        let pointers = object_pointers(host, &elf)?;
        host.memory.map_object(pointers);
    }
    Ok(())
}

/// Images are found through the program headers, so they outlive the section table.
pub(super) fn read_linked<'data>(host: &mut HostFile<'data>, file: Region<'data>) -> Result<()> {
    match Elf::parse(file) {
        Ok(elf) => host.sections.extend(sections(&elf)),
        Err(error) => host.damage.add(|| error),
    }
    if !has_descriptor_layout(file) {
        return Ok(());
    }
    let headers = elf::FileHeader64::<LE>::parse(file.bytes)
        .and_then(|header| header.program_headers(LE, file.bytes))
        .map_err(|error| file.damaged(0, "the ELF program headers", error))?;
    let of_type = |kind| headers.iter().filter(move |header| header.p_type.get(LE) == kind);
    let range =
        |header: &elf::ProgramHeader64<LE>| (header.p_offset.get(LE), header.p_filesz.get(LE));
    let remains = |(offset, size)| file.tail(offset).head(size);
    host.memory.map(
        of_type(elf::PT_LOAD).map(|header| Segment {
            address: header.p_vaddr.get(LE),
            bytes: remains(range(header)),
        }),
    );
    if let Some(dynamic) = of_type(elf::PT_DYNAMIC).next_back() {
        let dynamic = remains(range(dynamic));
        relocate(host, dynamic)?;
        let is_movable = Identity::of(file.bytes).is_some_and(|it| it.file_type == elf::ET_DYN.0);
        if is_movable && !has_text_relocations(dynamic) {
            let read_only =
                of_type(elf::PT_LOAD).filter(|header| header.p_flags.get(LE).0 & elf::PF_W.0 == 0);
            host.memory.mark_constant(read_only.map(|header| {
                let start = header.p_vaddr.get(LE);
                start..start.saturating_add(header.p_filesz.get(LE))
            }));
        }
    }
    if !host.damage.errors().is_empty() {
        return Ok(());
    }
    let mut stored = of_type(elf::PT_LOAD).map(range).filter(|&(_, size)| size > 0);
    stored.try_for_each(|(offset, size)| file.slice(offset, size, "a segment").map(drop))
}

fn has_descriptor_layout(file: Region<'_>) -> bool {
    Identity::of(file.bytes).is_some_and(|elf| elf.is_64 && elf.endian == Endianness::Little)
}

fn sections<'data>(elf: &Elf<'data>) -> impl Iterator<Item = Section<'data>> {
    elf.sections.iter().filter(|section| section.kind != elf::SHT_NOBITS.0).map(|section| {
        let is_loaded_data = section.kind == elf::SHT_PROGBITS.0
            && section.placement.flags & (elf::SHF_ALLOC.0 | elf::SHF_EXECINSTR.0)
                == elf::SHF_ALLOC.0;
        let kind = match section.kind {
            SHT_LLVM_OFFLOADING => SectionKind::Offloading,
            _ => SectionKind::of(section.name, is_loaded_data),
        };
        let crate::elf::Section { name, offset, size, placement, .. } = *section;
        Section { name, kind, address: placement.address, offset, size }
    })
}

/// The value of a tag in the dynamic section. Of several, a loader takes the last.
fn tagged(dynamic: Region<'_>, wanted: elf::DynamicTag) -> Option<u64> {
    let mut words = memory::words(dynamic.bytes);
    let entries = std::iter::from_fn(|| words.next().zip(words.next()));
    entries
        .take_while(|&(tag, _)| tag != 0)
        .filter(|&(tag, _)| tag as i64 == wanted.0)
        .last()
        .map(|(_, value)| value)
}

/// Whether the loader writes pointers into segments that are otherwise read-only.
fn has_text_relocations(dynamic: Region<'_>) -> bool {
    tagged(dynamic, elf::DT_TEXTREL).is_some()
        || tagged(dynamic, elf::DT_FLAGS).is_some_and(|flags| flags & elf::DF_TEXTREL.0 != 0)
}

/// Applies the relocations that name no symbol. Packed ones (RELR) keep their values in place.
fn relocate(host: &mut HostFile<'_>, dynamic: Region<'_>) -> Result<()> {
    let value = |tag| tagged(dynamic, tag).unwrap_or(0);
    let range = value(elf::DT_RELA)..value(elf::DT_RELA).wrapping_add(value(elf::DT_RELASZ));
    let table = host.memory.range(&range, dynamic, "the relocations")?;
    let is_relative =
        |entry: &&elf::Rela64<LE>| entry.r_sym(LE, false) == 0 && entry.r_info.get(LE) != R_NONE;
    let relative = relocations(table)?.iter().filter(is_relative);
    let pointers = relative.map(|entry| Pointer {
        address: entry.r_offset.get(LE),
        value: entry.r_addend.get(LE) as u64,
    });
    host.memory.relocate(pointers.collect());
    Ok(())
}

/// Where the pointers in an object's data would lead, were each section loaded at its offset.
fn object_pointers(host: &mut HostFile<'_>, elf: &Elf<'_>) -> Result<Vec<Pointer>> {
    let symbols = elf.of_kind(elf::SHT_SYMTAB.0)?.unwrap_or_default();
    let symbols = pod::slice_from_all_bytes::<elf::Sym64<LE>>(symbols.bytes).unwrap_or_default();
    // A symbol has no room for the index of a section past the 65,280th.
    let far_sections =
        elf.of_kind(elf::SHT_SYMTAB_SHNDX.0)?.unwrap_or_default().bytes.as_chunks().0;
    let start_of = |section: usize| elf.sections.get(section).map(|section| section.offset);
    let mut pointers = Vec::new();
    for table in elf.sections.iter().filter(|section| section.kind == elf::SHT_RELA.0) {
        let entries = relocations(host.memory.budget.visit(elf.contents(table)?)?)?;
        pointers.extend(entries.iter().filter_map(|entry| {
            let index = entry.r_sym(LE, false) as usize;
            let symbol = symbols.get(index)?;
            let section = match symbol.st_shndx.get(LE) {
                elf::SHN_XINDEX => u32::from_le_bytes(*far_sections.get(index)?) as usize,
                near => near.0.into(),
            };
            let place = start_of(section)?.checked_add(symbol.st_value.get(LE))?;
            Some(Pointer {
                address: start_of(table.placement.relocated as usize)?
                    .checked_add(entry.r_offset.get(LE))?,
                value: place.checked_add_signed(entry.r_addend.get(LE))?,
            })
        }));
    }
    Ok(pointers)
}

fn relocations(table: Region<'_>) -> Result<&[elf::Rela64<LE>]> {
    pod::slice_from_all_bytes(table.bytes)
        .map_err(|()| table.error(ErrorKind::Malformed, 0, "the last relocation is not whole"))
}
