//! COFF objects, and the PE executables and libraries that are linked from them.

use object::read::coff::{CoffHeader, Symbol};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader};
use object::{FileKind, LittleEndian as LE, SymbolIndex, pe};

use super::memory::{Pointer, Segment};
use super::{HostFile, Section, SectionKind};
use crate::region::Region;
use crate::{Format, Result};

const SYMBOL_SIZE: u64 = 18;
const BIG_SYMBOL_SIZE: u64 = 20;

pub(super) fn format_of(bytes: &[u8]) -> Option<Format> {
    match FileKind::parse(bytes).ok()? {
        // Two bytes of magic are little, but an object also has no optional header.
        FileKind::Coff if bytes.get(16..18)? == [0, 0] => Some(Format::CoffObject),
        FileKind::CoffBig => Some(Format::CoffObject),
        FileKind::Pe32 | FileKind::Pe64 => Some(Format::Pe),
        _ => None,
    }
}

pub(super) fn read_object<'data>(host: &mut HostFile<'data>, file: Region<'data>) -> Result<()> {
    match FileKind::parse(file.bytes) {
        Ok(FileKind::CoffBig) => object::<pe::AnonObjectHeaderBigobj>(host, file),
        _ => object::<pe::ImageFileHeader>(host, file),
    }
}

pub(super) fn read_linked<'data>(host: &mut HostFile<'data>, file: Region<'data>) -> Result<()> {
    match FileKind::parse(file.bytes) {
        Ok(FileKind::Pe32) => linked::<pe::ImageNtHeaders32>(host, file),
        _ => linked::<pe::ImageNtHeaders64>(host, file),
    }
}

fn object<'data, H: CoffHeader>(host: &mut HostFile<'data>, file: Region<'data>) -> Result<()> {
    let damaged = |error| file.damaged(0, "the COFF headers", error);
    let mut offset = 0;
    let header = H::parse(file.bytes, &mut offset).map_err(damaged)?;
    let table = header.sections(file.bytes, offset).map_err(damaged)?;
    let strings = strings(header, file);
    for entry in table.iter() {
        let (offset, size) = entry.coff_file_range().unwrap_or_default();
        let name = name(host, entry, strings)?;
        host.sections.push(section(entry, name, offset.into(), (offset, size)));
    }
    if host.section(SectionKind::ImageTable).is_none() {
        return Ok(());
    }
    let symbols = header.symbols(file.bytes).map_err(damaged)?;
    let mut pointers = Vec::new();
    for (entry, section) in table.iter().zip(&host.sections) {
        let relocations = entry.coff_relocations(file.bytes).map_err(damaged)?;
        host.memory.budget.visit(file.head(size_of_val(relocations) as u64))?;
        pointers.extend(relocations.iter().filter_map(|relocation| {
            let index = SymbolIndex(relocation.symbol_table_index.get(LE) as usize);
            let symbol = symbols.symbol(index).ok()?;
            let home = host.sections.get(symbol.section()?.0.checked_sub(1)?)?;
            let address = section.offset + u64::from(relocation.virtual_address.get(LE));
            let addend = u64::from_le_bytes(*file.tail(address).bytes.first_chunk()?);
            let value = addend.wrapping_add(home.offset + u64::from(symbol.value()));
            Some(Pointer { address, value })
        }));
    }
    host.memory.map_object(pointers);
    Ok(())
}

/// Pointers are stored whole, for the preferred base address, so no relocation is needed.
fn linked<'data, H: ImageNtHeaders>(host: &mut HostFile<'data>, file: Region<'data>) -> Result<()> {
    let damaged = |error| file.damaged(0, "the PE headers", error);
    let mut offset =
        pe::ImageDosHeader::parse(file.bytes).map_err(damaged)?.nt_headers_offset().into();
    let (headers, _) = H::parse(file.bytes, &mut offset).map_err(damaged)?;
    let base = headers.optional_header().image_base();
    let strings = strings(headers.file_header(), file);
    for entry in headers.sections(file.bytes, offset).map_err(damaged)?.iter() {
        let address = base.wrapping_add(entry.virtual_address.get(LE).into());
        // Stripping may take the long names away.
        let name = name(host, entry, strings).unwrap_or(entry.raw_name());
        host.sections.push(section(entry, name, address, entry.pe_file_range()));
    }
    let mut stored = host.sections.iter().filter(|section| section.size > 0);
    if headers.is_type_64() {
        let segment =
            |found: &Section<'data>| Segment { address: found.address, bytes: found.remains(file) };
        host.memory.map(stored.clone().map(segment));
    }
    stored.try_for_each(|section| section.contents(file).map(drop))
}

/// The table of long names, which follows the symbols.
fn strings<'data, H: CoffHeader>(header: &H, file: Region<'data>) -> Region<'data> {
    let symbol_size = if H::is_type_bigobj() { BIG_SYMBOL_SIZE } else { SYMBOL_SIZE };
    match u64::from(header.pointer_to_symbol_table()) {
        0 => file.head(0),
        symbols => file.tail(symbols + u64::from(header.number_of_symbols()) * symbol_size),
    }
}

fn name<'data>(
    host: &mut HostFile<'data>,
    entry: &'data pe::ImageSectionHeader,
    strings: Region<'data>,
) -> Result<&'data [u8]> {
    match entry.name_offset() {
        Ok(Some(offset)) => host.memory.budget.c_string(strings, offset.into(), "a section name"),
        _ => Ok(entry.raw_name()),
    }
}

fn section<'data>(
    entry: &pe::ImageSectionHeader,
    name: &'data [u8],
    address: u64,
    (offset, size): (u32, u32),
) -> Section<'data> {
    let flags = entry.characteristics.get(LE);
    let is_loaded_data = flags.contains(pe::IMAGE_SCN_CNT_INITIALIZED_DATA)
        && !flags.contains(pe::IMAGE_SCN_MEM_DISCARDABLE);
    let kind = SectionKind::of(name, is_loaded_data);
    Section { name, kind, address, offset: offset.into(), size: size.into() }
}
