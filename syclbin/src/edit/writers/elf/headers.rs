//! The headers of a linked file, checked so that laying it out again cannot go wrong.

use std::ops::Range;

use object::read::elf::FileHeader;
use object::{LittleEndian as LE, elf, pod};

use super::entries::{PAGE, RawSection, Section, Segment};
use super::refusal;
use crate::edit::Result;
use crate::region::Region;

/// No address of x86-64 is higher, and sums of such numbers cannot overflow.
const HIGHEST: u64 = 1 << 47;
/// The size of a huge page, which is all that a linker has reason to ask for.
const LARGEST_ALIGNMENT: u64 = 2 << 20;
/// With more sections, the header keeps its numbers elsewhere. Some are left for new ones.
const MOST_SECTIONS: usize = 0xfe00;
/// One for each library that it needs, and a few dozen more.
const MOST_DYNAMIC_ENTRIES: usize = 4096;
/// What Linux has long allowed a program.
pub(super) const MOST_SEGMENTS: usize = 73;

/// The entries of the dynamic section that point at a table which may move.
pub(super) const TABLES: [elf::DynamicTag; 10] = [
    elf::DT_HASH,
    elf::DT_GNU_HASH,
    elf::DT_SYMTAB,
    elf::DT_STRTAB,
    elf::DT_VERSYM,
    elf::DT_VERDEF,
    elf::DT_VERNEED,
    elf::DT_RELA,
    elf::DT_JMPREL,
    elf::DT_RELR,
];
/// Those that give the size of such a table, and are read here.
const SIZES: [elf::DynamicTag; 4] =
    [elf::DT_STRSZ, elf::DT_RELASZ, elf::DT_PLTRELSZ, elf::DT_RELRSZ];

pub(super) type RawHeader = elf::FileHeader64<LE>;

/// A linked x86-64 ELF file.
pub(crate) struct Headers<'a> {
    pub(super) file: &'a [u8],
    pub(super) header: RawHeader,
    pub(super) segments: Vec<Segment>,
    pub(crate) sections: Vec<Section>,
    /// The sections that are loaded from the file, by address.
    by_address: Vec<usize>,
    pub(super) names: &'a [u8],
    pub(super) dynamic: Vec<DynamicEntry>,
}

pub(super) struct DynamicEntry {
    pub(super) tag: elf::DynamicTag,
    pub(super) value: u64,
    /// The address of the value.
    pub(super) place: u64,
}

impl<'a> Headers<'a> {
    pub(crate) fn parse(file: &'a [u8]) -> Result<Self> {
        let header = RawHeader::parse(file)
            .ok()
            .filter(|header| header.endian().is_ok() && header.e_machine.get(LE) == elf::EM_X86_64);
        let header = *header.ok_or_else(|| refusal("it is not for x86-64"))?;
        let damaged = |error| refusal(format!("its headers cannot be read: {error}"));
        let segments = header.program_headers(LE, file).map_err(damaged)?;
        let sections = header.section_headers(LE, file).map_err(damaged)?;
        require([elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type.get(LE)), "it is no program")?;
        require(!sections.is_empty(), "it has no table of sections")?;
        require(sections.len() <= MOST_SECTIONS, "it has too many sections")?;
        require(segments.len() <= MOST_SEGMENTS, "it has too many segments")?;
        let mut headers = Self {
            file,
            header,
            segments: segments.iter().map(Segment::of).collect(),
            sections: sections.iter().map(Section::of).collect(),
            by_address: Vec::new(),
            names: &[],
            dynamic: Vec::new(),
        };
        headers.check_numbers()?;
        headers.check_segments()?;
        headers.check_sections()?;
        let names = headers.sections.get(headers.names_index()).filter(|names| !names.is_loaded());
        let names = names.filter(|names| names.is_stored());
        headers.names = headers.stored(names.ok_or_else(|| refusal("its sections have no names"))?);
        let is_mapped = |(_, section): &(usize, &Section)| section.is_loaded() && section.size > 0;
        let mapped = headers.sections.iter().enumerate().filter(is_mapped);
        headers.by_address = mapped.map(|(index, _)| index).collect();
        headers.by_address.sort_by_key(|&index| headers.sections[index].address);
        headers.dynamic =
            headers.read_dynamic().ok_or_else(|| refusal("it is linked statically"))?;
        headers.check_dynamic()?;
        Ok(headers)
    }

    fn check_numbers(&self) -> Result<()> {
        let is_in_file = |offsets: Range<u64>| offsets.end <= self.file.len() as u64;
        let are_sane = |numbers: [u64; 4], alignment: u64| {
            numbers.iter().all(|&number| number < HIGHEST)
                && (alignment == 0 || alignment.is_power_of_two())
                && alignment <= LARGEST_ALIGNMENT
        };
        let segment = |it: &Segment| {
            are_sane([it.address, it.offset, it.file_size, it.memory_size], it.alignment())
                && (it.file_size == 0 || is_in_file(it.offsets()))
        };
        let section = |it: &Section| {
            are_sane([it.address, it.offset, it.size, 0], it.alignment)
                && (!it.is_stored() || is_in_file(it.offsets()))
        };
        let is_sane = self.segments.iter().all(segment) && self.sections.iter().all(section);
        require(is_sane, "a section or segment has an impossible place, size or alignment")
    }

    fn check_segments(&self) -> Result<()> {
        let loads = Vec::from_iter(self.loads());
        let maps_header = |first: &&Segment| first.offset == 0 && first.file_size >= Self::SIZE;
        require(loads.first().is_some_and(maps_header), "it does not load its own header")?;
        let is_sound =
            |it: &&Segment| it.address % PAGE == it.offset % PAGE && it.file_size <= it.memory_size;
        let are_apart = loads.is_sorted_by(|a, b| a.addresses().end <= b.address)
            && are_apart(loads.iter().map(|segment| segment.offsets()));
        require(loads.iter().all(is_sound) && are_apart, "its segments overlap or are misaligned")
    }

    fn check_sections(&self) -> Result<()> {
        // patchelf 0.14 leaves sections that go on in the next segment.
        let is_mapped = |it: &Section| {
            let offset =
                |skipped: u64| self.offset_of(&(it.address + skipped..it.address + skipped + 1));
            [0, it.size - 1].into_iter().all(|skipped| offset(skipped) == Some(it.offset + skipped))
        };
        let mut loaded = self.sections.iter().filter(|it| it.is_loaded() && it.size > 0);
        require(loaded.all(is_mapped), "a section does not lie where its segment does")?;
        // The layout would take such a section for padding.
        let is_unmarked = |it: &Section| {
            !it.is_loaded() && self.loads().any(|load| overlap(&load.offsets(), &it.offsets()))
        };
        if let Some(index) = self.sections.iter().position(is_unmarked) {
            return Err(refusal(format!("section {index} is loaded, but not marked so")));
        }
        let stored = self.sections.iter().map(Section::offsets);
        require(are_apart(stored.chain(Some(0..Self::SIZE))), "its sections overlap")?;
        let table = self.header.e_shoff.get(LE) + table_size::<RawSection>(self.sections.len());
        let ends = self.sections.iter().map(|section| section.offsets().end);
        let end = ends.chain(self.loads().map(|it| it.offsets().end)).fold(table, u64::max);
        // Whatever reads such data finds it by its place in the file.
        let rest = self.file.get(end as usize..).unwrap_or_default();
        require(rest.iter().all(|&byte| byte == 0), "other data follows it, such as a signature")
    }

    fn check_dynamic(&self) -> Result<()> {
        require(self.dynamic.len() <= MOST_DYNAMIC_ENTRIES, "its dynamic section is too long")?;
        let segments = self.segments.iter().filter(|it| it.kind() == elf::PT_DYNAMIC);
        require(segments.count() == 1, "it has several dynamic segments")?;
        let is_single = |&tag: &_| self.dynamic.iter().filter(|it| it.tag == tag).count() <= 1;
        require(
            TABLES.iter().chain(&SIZES).all(is_single),
            "its dynamic section names a table twice",
        )?;
        let tables = [
            (self.relocations(), elf::SHT_RELA),
            (self.table(elf::DT_JMPREL, elf::DT_PLTRELSZ), elf::SHT_RELA),
            (self.table(elf::DT_RELR, elf::DT_RELRSZ), elf::SHT_RELR),
        ];
        let is_in_section = |(table, kind): &(Range<u64>, _)| {
            table.is_empty()
                || self.section_at(table).is_some_and(|it| self.sections[it].kind() == *kind)
        };
        let are_sound =
            tables.iter().all(is_in_section) && are_apart(tables.into_iter().map(|it| it.0));
        require(are_sound, "its tables of relocations overlap, or lie outside their sections")
    }

    fn read_dynamic(&self) -> Option<Vec<DynamicEntry>> {
        let segment = self.segments.iter().find(|segment| segment.kind() == elf::PT_DYNAMIC)?;
        let bytes = self.memory(&(segment.address..segment.address + segment.file_size))?;
        let size = size_of::<elf::Dyn64<LE>>();
        let (entries, _) =
            pod::slice_from_bytes::<elf::Dyn64<LE>>(bytes, bytes.len() / size).ok()?;
        let places = (segment.address + super::WORD..).step_by(size);
        let entries = entries.iter().zip(places).map(|(entry, place)| DynamicEntry {
            tag: entry.d_tag.get(LE),
            value: entry.d_val.get(LE),
            place,
        });
        Some(entries.take_while(|entry| entry.tag != elf::DT_NULL).collect())
    }

    /// That of the ELF header.
    pub(super) const SIZE: u64 = size_of::<RawHeader>() as u64;

    pub(super) fn loads(&self) -> impl Iterator<Item = &Segment> + Clone {
        self.segments.iter().filter(|segment| segment.is_load())
    }

    pub(super) fn names_index(&self) -> usize {
        self.header.e_shstrndx.get(LE).0.into()
    }

    pub(super) fn name(&self, index: usize) -> &'a str {
        name_at(self.names, self.sections[index].raw().sh_name.get(LE).into()).unwrap_or_default()
    }

    /// The index of the section with the lowest address.
    pub(super) fn first_loaded(&self) -> Option<usize> {
        self.by_address.first().copied()
    }

    /// Whether it is always loaded at its own addresses, so that pointers need no relocation.
    pub(super) fn is_fixed(&self) -> bool {
        self.header.e_type.get(LE) == elf::ET_EXEC
    }

    pub(super) fn offset_of(&self, range: &Range<u64>) -> Option<u64> {
        self.loads().find_map(|segment| segment.offset_of(range))
    }

    /// The address of a byte of the file, if it is loaded.
    pub(crate) fn address_of(&self, offset: u64) -> Option<u64> {
        let segment = self.loads().find(|segment| segment.offsets().contains(&offset))?;
        Some(segment.address + (offset - segment.offset))
    }

    /// The bytes that are loaded at these addresses, before relocation.
    pub(crate) fn memory(&self, range: &Range<u64>) -> Option<&'a [u8]> {
        let size = range.end.checked_sub(range.start)?;
        self.file.get(self.offset_of(range)? as usize..)?.get(..size as usize)
    }

    pub(super) fn stored(&self, section: &Section) -> &'a [u8] {
        let Range { start, end } = section.offsets();
        self.file.get(start as usize..end as usize).unwrap_or_default()
    }

    /// The index of the section that holds all of a range of addresses.
    pub(crate) fn section_at(&self, range: &Range<u64>) -> Option<usize> {
        let after = self.by_address.partition_point(|&it| self.sections[it].address <= range.start);
        let index = self.by_address[after.checked_sub(1)?];
        (range.end <= self.sections[index].addresses().end).then_some(index)
    }

    /// Whether any edit may change a byte, as it belongs to a header, a table of the loader or
    /// padding.
    pub(crate) fn may_change(&self, address: u64) -> bool {
        let byte = address..address.saturating_add(1);
        let section = self.section_at(&byte).filter(|&index| Some(index) != self.filler());
        self.offset_of(&byte).is_some()
            && section.is_none_or(|index| self.sections[index].kind() != elf::SHT_PROGBITS)
    }

    fn value(&self, tag: elf::DynamicTag) -> u64 {
        self.dynamic.iter().find(|entry| entry.tag == tag).map_or(0, |entry| entry.value)
    }

    /// The addresses of a table that the dynamic section names.
    pub(super) fn table(&self, start: elf::DynamicTag, size: elf::DynamicTag) -> Range<u64> {
        self.value(start)..self.value(start).saturating_add(self.value(size))
    }

    pub(super) fn relocations(&self) -> Range<u64> {
        self.table(elf::DT_RELA, elf::DT_RELASZ)
    }

    /// The names of the libraries that it needs.
    pub(crate) fn needed_libraries(&self) -> impl Iterator<Item = &'a str> {
        let strings = self.dynamic_strings();
        let needed = self.dynamic.iter().filter(|entry| entry.tag == elf::DT_NEEDED);
        needed.filter_map(|entry| name_at(strings, entry.value))
    }

    /// Whether it needs a symbol from those whose name starts with `prefix`.
    pub(crate) fn imports(&self, prefix: &str) -> bool {
        let strings = self.dynamic_strings();
        let undefined = self.dynamic_symbols().filter(|it| it.st_shndx.get(LE) == elf::SHN_UNDEF);
        let mut names = undefined.filter_map(|it| strings.get(it.st_name.get(LE) as usize..));
        names.any(|name| name.starts_with(prefix.as_bytes()))
    }

    fn dynamic_strings(&self) -> &'a [u8] {
        self.memory(&self.table(elf::DT_STRTAB, elf::DT_STRSZ)).unwrap_or_default()
    }

    pub(super) fn dynamic_symbols(&self) -> impl Iterator<Item = &'a elf::Sym64<LE>> {
        let tables = self.sections.iter().filter(|section| section.kind() == elf::SHT_DYNSYM);
        tables.flat_map(|table| pod::slice_from_all_bytes(self.stored(table)).unwrap_or_default())
    }
}

pub(super) fn table_size<T>(count: usize) -> u64 {
    (count * size_of::<T>()) as u64
}

pub(super) fn overlap(first: &Range<u64>, second: &Range<u64>) -> bool {
    first.start.max(second.start) < first.end.min(second.end)
}

fn are_apart(ranges: impl Iterator<Item = Range<u64>>) -> bool {
    let mut ranges = Vec::from_iter(ranges.filter(|range| !range.is_empty()));
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.is_sorted_by(|first, second| first.end <= second.start)
}

/// The string at an offset, if it is no longer than a file's name.
fn name_at(strings: &[u8], offset: u64) -> Option<&str> {
    str::from_utf8(Region::new(strings).tail(offset).head(256).c_string(0, "a name").ok()?).ok()
}

fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(refusal(otherwise)) }
}
