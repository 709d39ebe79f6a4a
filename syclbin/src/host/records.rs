//! The tables that point at a program's device code, word for word, for writing them again.

use std::ops::Range;

use super::memory::WORD;
use super::{HostFile, SectionKind, TYPE_NUMBER, entry_layout};
use crate::{Budget, Result};

/// The value of a record's format byte for a zstd frame. The compiler leaves it 0 otherwise.
const COMPRESSED: u64 = 4;
const FORMAT_SHIFT: u32 = 24;

/// A `sycl_device_binaries_struct`.
pub(crate) struct Descriptor {
    pub(crate) address: u64,
    /// Where its records lie.
    pub(crate) array: Range<u64>,
    pub(crate) records: Vec<ImageRecord>,
}

/// A `sycl_device_binary_struct`: a header, and then only pointers.
#[derive(Clone)]
pub(crate) struct ImageRecord(Vec<u64>);

impl Descriptor {
    /// The most records that it can count.
    pub(crate) const MOST_RECORDS: usize = u16::MAX as usize;

    /// Its first word: version 1, and the number of records.
    pub(crate) fn header(count: usize) -> u64 {
        1 | (count as u64) << 16
    }
}

impl ImageRecord {
    /// Where its pairs of pointers start, counted from the end.
    pub(super) const CODE: usize = 6;
    pub(super) const ENTRIES: usize = 4;
    pub(super) const PROPERTY_SETS: usize = 2;

    pub(crate) fn header(&self) -> u64 {
        self.0[0]
    }

    pub(crate) fn pointers(&self) -> &[u64] {
        &self.0[1..]
    }

    pub(super) fn pair(words: &[u64], from_end: usize) -> Range<u64> {
        words[words.len() - from_end]..words[words.len() - from_end + 1]
    }

    fn set_pair(&mut self, from_end: usize, range: Range<u64>) {
        let first = self.0.len() - from_end;
        (self.0[first], self.0[first + 1]) = (range.start, range.end);
    }

    pub(crate) fn code(&self) -> Range<u64> {
        Self::pair(&self.0, Self::CODE)
    }

    pub(crate) fn set_code(&mut self, code: Range<u64>) {
        self.set_pair(Self::CODE, code);
    }

    /// Says that its code is of another format than it was, which the runtime is to find out.
    pub(crate) fn set_format(&mut self, is_compressed: bool) {
        let format = if is_compressed { COMPRESSED } else { 0 };
        self.0[0] = self.0[0] & !(0xff << FORMAT_SHIFT) | format << FORMAT_SHIFT;
    }

    pub(crate) fn set_target(&mut self, name: u64) {
        self.0[1] = name;
    }

    pub(crate) fn entries(&self) -> Range<u64> {
        Self::pair(&self.0, Self::ENTRIES)
    }

    pub(crate) fn set_entries(&mut self, entries: Range<u64>) {
        self.set_pair(Self::ENTRIES, entries);
    }

    pub(crate) fn property_sets(&self) -> Range<u64> {
        Self::pair(&self.0, Self::PROPERTY_SETS)
    }

    pub(crate) fn set_property_sets(&mut self, sets: Range<u64>) {
        self.set_pair(Self::PROPERTY_SETS, sets);
    }
}

impl<'data> HostFile<'data> {
    pub(crate) fn descriptors(&mut self, budget: &Budget) -> Result<Vec<Descriptor>> {
        let mut all = Vec::new();
        self.each_descriptor(budget, |_, address, array, table, length| {
            let records = table.records(length)?.map(|(_, words)| ImageRecord(words.to_vec()));
            all.push(Descriptor { address, array, records: records.collect() });
            Ok(())
        })?;
        Ok(all)
    }

    /// Where a record's strings, tables and values start: all that it leads to besides its code.
    pub(crate) fn descriptions(&mut self, record: &ImageRecord) -> Result<Vec<u64>> {
        let start = |table: &Range<u64>| (!table.is_empty()).then_some(table.start);
        let mut all = record.0[1..4].to_vec();
        all.extend([record.entries(), record.property_sets()].iter().filter_map(start));
        let entries = self.words(&record.entries())?;
        let (length, name) = entry_layout(&entries);
        all.extend(entries.chunks_exact(length).map(|entry| entry[name]));
        for &[name, first, end] in self.words(&record.property_sets())?.as_chunks().0 {
            all.extend(start(&(first..end)).into_iter().chain([name]));
            for &[key, value, kind, _] in self.words(&(first..end))?.as_chunks().0 {
                all.extend((kind as u32 != TYPE_NUMBER).then_some(value).into_iter().chain([key]));
            }
        }
        Ok(all)
    }

    /// The words at these addresses, with their pointers filled in.
    pub(crate) fn words(&mut self, range: &Range<u64>) -> Result<Vec<u64>> {
        Ok(self.memory.table(range, self.memory.file, "a table")?.words)
    }

    pub(crate) fn string(&mut self, address: u64) -> Result<&'data [u8]> {
        self.memory.string(address, self.memory.file, "a name")
    }

    /// Where the addresses and sizes of its images are listed for tools, as pairs of words.
    pub(crate) fn image_table(&self) -> Option<Range<u64>> {
        let section = self.section(SectionKind::ImageTable)?;
        Some(section.address..section.address + section.size / (2 * WORD) * 2 * WORD)
    }
}
