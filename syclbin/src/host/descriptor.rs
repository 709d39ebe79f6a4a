//! Finds the images that a program registers with the SYCL runtime when it starts.
//!
//! Stripping removes the symbols of the descriptors, so they are recognised by their shape.

use std::ops::Range;

use foldhash::HashSet;

use super::memory::{self, Memory, Segment, Table, WORD};
use super::{HostFile, ImageRecord, SectionKind};
use crate::compression::{self, ZSTD_MAGIC};
use crate::region::Region;
use crate::{Budget, ErrorKind, Release, Result};

/// SYCL's number among the offload kinds, in Intel's compilers and in upstream clang.
const KIND_INTEL: u8 = 4;
const KIND_UPSTREAM: u8 = 8;
/// Words in an image record. Version 3 dropped a pair of pointers.
const LONG_RECORD: usize = 12;
const SHORT_RECORD: usize = 10;
const LONGEST_TARGET: u64 = 128;

/// An image in a program's memory.
pub(crate) struct Registration<'data> {
    pub(crate) code: Result<Region<'data>>,
    /// Where it starts in the file, even if its end is damaged. Past the file if that is not known.
    pub(crate) offset: usize,
    /// Absent if only the table of images lists it.
    pub(crate) record: Option<Record<'data>>,
}

/// The pointers of a `sycl_device_binary_struct`.
pub(crate) struct Record<'data> {
    pub(super) stored: Region<'data>,
    pub(crate) release: Option<Release>,
    /// The target, the compile options and the link options.
    pub(super) strings: [u64; 3],
    code: Range<u64>,
    pub(super) entries: Range<u64>,
    pub(super) property_sets: Range<u64>,
}

/// What the first word of an image record says.
#[derive(Clone, Copy)]
struct Layout {
    length: usize,
    release: Option<Release>,
}

impl Layout {
    fn of(word: u64) -> Option<Self> {
        let (length, release) = match word.to_le_bytes() {
            [1 | 2, 0, KIND_INTEL, _, 0, 0, 0, 0] => (LONG_RECORD, Some(Release::V2025_3)),
            [3, 0, KIND_INTEL, _, 0, 0, 0, 0] => (SHORT_RECORD, Some(Release::V2026_0)),
            [1 | 2, 0, KIND_UPSTREAM, _, 0, 0, 0, 0] => (LONG_RECORD, None),
            [3, 0, KIND_UPSTREAM, _, 0, 0, 0, 0] => (SHORT_RECORD, None),
            _ => return None,
        };
        Some(Self { length, release })
    }
}

impl<'data> HostFile<'data> {
    /// The images in file order; those that the file does not hold come last.
    pub(crate) fn registrations(&mut self, budget: &Budget) -> Vec<Registration<'data>> {
        let mut found = Vec::new();
        let result =
            self.described(&mut found, budget).and_then(|()| self.only_listed(&mut found, budget));
        self.note(result);
        found.sort_by_key(|image| image.offset);
        found
    }

    fn described(&mut self, found: &mut Vec<Registration<'data>>, budget: &Budget) -> Result<()> {
        self.each_descriptor(budget, |memory, _, _, table, length| {
            let records = table.records(length)?;
            found.extend(records.map(|(at, words)| described(memory, at, words)));
            Ok(())
        })
    }

    /// Gives `visit` the address of each descriptor, and its records: their addresses, their words
    /// and the length of one.
    pub(super) fn each_descriptor(
        &mut self,
        budget: &Budget,
        mut visit: impl FnMut(&Memory<'data>, u64, Range<u64>, Table<'data>, usize) -> Result<()>,
    ) -> Result<()> {
        let mut total = 0;
        let mut segments = self.data_segments();
        // A descriptor has pointers, so most of a library's device code need not be read.
        segments.retain(|segment| self.memory.may_hold_pointers(segment));
        for Segment { address, bytes } in segments {
            let candidates = memory::words(self.memory.budget.visit(bytes)?.bytes).enumerate();
            // Version 1, then the number of images, then padding.
            for (index, word) in candidates.filter(|(_, word)| word & !0xffff_0000 == 1) {
                let offset = index as u64 * WORD;
                let (address, count) = (address.wrapping_add(offset), word >> 16);
                let Some((records, length)) = records_of(&self.memory, address, count) else {
                    let astray = self.memory.misaligned_in(address.wrapping_add(WORD));
                    if astray.is_some_and(|first| length_at(&self.memory, first).is_some()) {
                        let message = "a relocation starts inside a word of a descriptor";
                        self.damage.add(|| bytes.error(ErrorKind::Malformed, offset, message));
                    }
                    continue;
                };
                match self.memory.table(&records, bytes.tail(offset), "a descriptor's images") {
                    Ok(table) => {
                        total += count;
                        budget.admit_entries(total, table.stored)?;
                        visit(&self.memory, address, records, table, length)?;
                    }
                    Err(error) if error.kind() == ErrorKind::LimitExceeded => return Err(error),
                    Err(error) => self.damage.add(|| error),
                }
            }
        }
        Ok(())
    }

    /// Where descriptors may lie.
    fn data_segments(&self) -> Vec<Segment<'data>> {
        let segments = self.memory.segments();
        if self.sections.is_empty() || segments.is_empty() {
            let aligned = |segment: &Segment<'data>| {
                let skipped = segment.address.wrapping_neg() % WORD;
                let address = segment.address.wrapping_add(skipped);
                Segment { address, bytes: segment.bytes.tail(skipped) }
            };
            return segments.iter().map(aligned).collect();
        }
        let data = self.sections.iter().filter(|section| section.kind == SectionKind::Data);
        data.map(|section| Segment {
            address: section.address,
            bytes: section.remains(self.memory.file),
        })
        .collect()
    }

    /// Adds what the table of images has and no descriptor does, such as OpenMP's images.
    fn only_listed(&mut self, found: &mut Vec<Registration<'data>>, budget: &Budget) -> Result<()> {
        let Some(section) = self.section(SectionKind::ImageTable) else { return Ok(()) };
        let stored = section.remains(self.memory.file);
        if self.memory.segments().is_empty() {
            let message = "registered images are read only from 64-bit little-endian programs";
            let is_told = !self.damage.errors().is_empty();
            return if is_told {
                Ok(())
            } else {
                Err(stored.error(ErrorKind::Unsupported, 0, message))
            };
        }
        let records = found.iter().filter_map(|image| image.record.as_ref());
        let mut known: HashSet<u64> = records.map(|record| record.code.start).collect();
        let range = section.address..section.address.wrapping_add(section.size);
        let table = self.memory.table(&range, stored, "its table of images")?;
        let mut unplaced = None;
        for (at, pair) in table.records(2)? {
            let (address, size) = (pair[0], pair[1]);
            // Pruning leaves pairs of zeros.
            if address == 0 && size != 0 {
                unplaced.get_or_insert(at);
            }
            if address == 0 || !known.insert(address) {
                continue;
            }
            budget.admit_entries(found.len() as u64 + 1, at)?;
            let code = match self.memory.from(address) {
                // The table has the expanded size.
                Some(rest) if rest.bytes.starts_with(ZSTD_MAGIC) => {
                    let frame = compression::zstd_frame(rest);
                    self.memory.budget.visit(*frame.as_ref().unwrap_or(&rest))?;
                    frame
                }
                _ => self.memory.range(&(address..address.wrapping_add(size)), at, "an image"),
            };
            found.push(Registration {
                code,
                offset: offset_of(&self.memory, address),
                record: None,
            });
        }
        let message = "the table of images has a size but no address; \
                       its relocation is lost, or packed in Android's form, which is not read";
        unplaced.map_or(Ok(()), |at| Err(at.error(ErrorKind::Malformed, 0, message)))
    }
}

/// The addresses and the length of the image records, if a descriptor is at `address`.
fn records_of(memory: &Memory<'_>, address: u64, count: u64) -> Option<(Range<u64>, usize)> {
    let [_, first, 0, 0] = memory.peek(address)? else { return None };
    let place = |index: u64, length: usize| first.wrapping_add(index * length as u64 * WORD);
    // Either end may vouch for the descriptor, so that one damaged record does not hide it.
    let ends = [0, count.checked_sub(1)?];
    let fits =
        |length| ends.iter().any(|&end| length_at(memory, place(end, length)) == Some(length));
    let length = [LONG_RECORD, SHORT_RECORD].into_iter().find(|&length| fits(length))?;
    Some((first..place(count, length), length))
}

/// The length of the image record at `address`, if there is one.
fn length_at(memory: &Memory<'_>, address: u64) -> Option<usize> {
    let [header, target] = memory.peek(address)?;
    let layout = Layout::of(header)?;
    is_target(memory, target).then_some(layout.length)
}

/// Whether the string at `address` can be a target's name.
fn is_target(memory: &Memory<'_>, address: u64) -> bool {
    let name = memory.from(address).and_then(|it| it.head(LONGEST_TARGET).c_string(0, "").ok());
    name.is_some_and(|name| !name.is_empty() && name.iter().all(u8::is_ascii_graphic))
}

fn described<'data>(
    memory: &Memory<'data>,
    at: Region<'data>,
    words: &[u64],
) -> Registration<'data> {
    let layout = Layout::of(words[0]).filter(|layout| layout.length == words.len());
    let record = Record {
        stored: at,
        release: layout.and_then(|layout| layout.release),
        strings: [words[1], words[2], words[3]],
        code: ImageRecord::pair(words, ImageRecord::CODE),
        entries: ImageRecord::pair(words, ImageRecord::ENTRIES),
        property_sets: ImageRecord::pair(words, ImageRecord::PROPERTY_SETS),
    };
    let code = match layout {
        Some(_) if is_target(memory, words[1]) => memory.range(&record.code, at, "an image"),
        Some(_) => Err(at.error(ErrorKind::Malformed, WORD, "an image record names no target")),
        None => {
            let message = format!("an image record starts with {:#x}, unlike the others", words[0]);
            Err(at.error(ErrorKind::Malformed, 0, message))
        }
    };
    Registration { code, offset: offset_of(memory, record.code.start), record: Some(record) }
}

fn offset_of(memory: &Memory<'_>, address: u64) -> usize {
    memory.from(address).map_or(usize::MAX, |rest| rest.start)
}
