//! Makes room for more program headers.
//!
//! They have to stay behind the ELF header: GNU strip silently breaks a file that has them
//! elsewhere. So the first sections move, which only the loader reads.

use std::ops::Range;

use object::elf;

use super::entries::{RawSegment, Section};
use super::headers::{Headers, MOST_SEGMENTS, TABLES, overlap, table_size};
use super::holes::Hole;
use super::{Editor, refusal};
use crate::edit::Result;
use crate::emit::Contents;

/// The sections that only the headers and the dynamic section point at.
const MOVABLE: [elf::SectionType; 11] = [
    elf::SHT_DYNAMIC,
    elf::SHT_NOTE,
    elf::SHT_HASH,
    elf::SHT_GNU_HASH,
    elf::SHT_DYNSYM,
    elf::SHT_STRTAB,
    elf::SHT_GNU_VERSYM,
    elf::SHT_GNU_VERDEF,
    elf::SHT_GNU_VERNEED,
    elf::SHT_RELA,
    elf::SHT_RELR,
];

/// The sections that move may need a writable segment and another.
pub(super) const SPARE_SEGMENTS: usize = 2;

/// A linker puts no more than a few sections into the room that all headers could need.
const MOST_MOVED: usize = 128;

impl Editor<'_> {
    /// The sections that lie where the program headers will. If moving them would cost more than
    /// the holes gain, there are none, and only the holes that need no header stay.
    pub(super) fn sections_in_the_way(&self, holes: &mut Vec<Hole>) -> Result<Vec<usize>> {
        let sections = self.in_the_way(holes.iter().filter(|hole| hole.splits).count());
        let gain: u64 = holes.iter().filter(|hole| hole.splits).map(Hole::gain).sum();
        let cost = |sections: &Vec<usize>| -> u64 {
            sections.iter().map(|&index| self.sections[index].size + Section::ALIGNMENT).sum()
        };
        if gain == 0 || sections.as_ref().is_ok_and(|sections| cost(sections) < gain) {
            return sections;
        }
        holes.retain(|hole| !hole.splits);
        self.in_the_way(0)
    }

    fn in_the_way(&self, splits: usize) -> Result<Vec<usize>> {
        let count = self.segments.len() + self.added.len() + splits;
        let room = |count: usize| 0..Headers::SIZE + table_size::<RawSegment>(count);
        let is_stored = |section: &Section| {
            !section.offsets().is_empty() && (self.is_in_place(section) || !section.is_loaded())
        };
        let mut all =
            Vec::from_iter((0..self.sections.len()).filter(|&it| is_stored(&self.sections[it])));
        all.sort_by_key(|&index| self.sections[index].offset);
        let first = self.old.loads().next().expect("it was checked");
        let needed = room(count + self.old.filler().map_or(0, |_| self.headers_for_patchelf())).end;
        if all.first().is_none_or(|&index| self.sections[index].offset >= needed)
            && needed <= first.file_size
        {
            return Ok(Vec::new());
        }
        let mut end = room(count + SPARE_SEGMENTS + self.headers_for_patchelf()).end;
        let mut moved = Vec::new();
        for index in all {
            let section = &self.sections[index];
            let is_alone = matches!(moved[..], [only] if self.is_interpreter(only));
            if section.offset >= end && !is_alone {
                break;
            }
            let is_movable = MOVABLE.contains(&section.kind()) || self.is_interpreter(index);
            if !section.is_loaded() || !is_movable || moved.len() == MOST_MOVED {
                return Err(refusal("there is no room for more program headers"));
            }
            // Notes that share a segment move together.
            let others =
                self.segments.iter().filter(|it| !it.is_load() && it.kind() != elf::PT_PHDR);
            let around = others.filter(|it| overlap(&it.offsets(), &section.offsets()));
            end = around.map(|segment| segment.offsets().end).fold(end, u64::max);
            moved.push(index);
        }
        if count + SPARE_SEGMENTS > MOST_SEGMENTS || end > first.file_size {
            return Err(refusal("there is no room for more program headers"));
        }
        // llvm-strip 14 misaligns a segment that starts with the interpreter's name.
        moved.sort_by_key(|&index| {
            (!self.sections[index].is_writable(), self.is_interpreter(index))
        });
        Ok(moved)
    }

    fn is_interpreter(&self, index: usize) -> bool {
        let mut interpreters = self.segments.iter().filter(|it| it.kind() == elf::PT_INTERP);
        interpreters.any(|segment| segment.address == self.sections[index].address)
    }

    /// Moves sections behind all others, with whatever points at them. A new segment starts at
    /// `page_offset` in its page.
    pub(super) fn move_away(&mut self, sections: &[usize], page_offset: u64) -> Result<()> {
        let mut moves: Vec<(Range<u64>, u64)> = Vec::new();
        for &index in sections {
            let old = self.sections[index].addresses();
            // The relocations may have been written again.
            let contents = self.writes.remove(&old.start);
            let stored = || Contents::of(self.old.stored(&self.sections[index]));
            let contents = contents.unwrap_or_else(stored);
            self.free(old.clone());
            let address = self.place_last(index, page_offset);
            self.write(address, contents);
            moves.push((old, address));
        }
        let moved = |address: u64| {
            let (old, new) = moves.iter().find(|(old, _)| old.contains(&address))?;
            Some(new + (address - old.start))
        };
        for entry in self.old.dynamic.iter().filter(|entry| TABLES.contains(&entry.tag)) {
            moved(entry.value).inspect(|&address| self.set_dynamic(entry.tag, address));
        }
        // The dynamic section is among the first once patchelf has been at a program.
        for (old, new) in moves
            .iter()
            .filter(|(old, _)| self.old.dynamic.iter().any(|it| old.contains(&it.place)))
        {
            let mut bytes = self.old.memory(old).unwrap_or_default().to_vec();
            for (place, value) in self.writes.extract_if(old.clone(), |_, _| true) {
                let room = bytes.iter_mut().skip((place - old.start) as usize);
                room.zip(value.bytes()?.iter()).for_each(|(byte, new)| *byte = *new);
            }
            self.write(*new, Contents::of(bytes));
        }
        let others =
            self.segments.iter_mut().filter(|it| !it.is_load() && it.kind() != elf::PT_PHDR);
        for segment in others.filter(|segment| segment.memory_size > 0) {
            let last = segment.memory_size - 1;
            match [segment.address, segment.address + last].map(moved) {
                [Some(start), Some(end)] if start + last == end => segment.address = start,
                [None, None] => {}
                _ => return Err(refusal("its notes cannot be moved in one piece")),
            }
        }
        Ok(())
    }
}
