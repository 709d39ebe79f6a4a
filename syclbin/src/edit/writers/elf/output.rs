//! Gives everything its place in the new file, and streams that.

use std::io::{self, Read, Write};
use std::ops::Range;

use object::{LittleEndian as LE, elf, pod};

use super::check::Changes;
use super::entries::{PAGE, RawSegment, Segment};
use super::headers::{Headers, table_size};
use super::holes::{Hole, merge};
use super::{Editor, WORD, refusal};
use crate::edit::Result;
use crate::emit::Contents;

/// A file that is laid out.
pub(crate) struct Output<'a> {
    /// What is kept of the old file.
    old: &'a [u8],
    /// Ranges of the old file that become zeros, and those that go. Both are sorted.
    zeroed: Vec<Range<u64>>,
    cuts: Vec<Range<u64>>,
    /// Sorted, by the offset that they would have without the cuts.
    overlays: Vec<(u64, Contents<'a>)>,
    pub(crate) changes: Changes,
}

impl<'a> Editor<'a> {
    /// Until the headers are written, an offset is one in the old file, or behind its end.
    pub(super) fn lay_out(mut self, holes: &[Hole], in_the_way: &[usize]) -> Result<Output<'a>> {
        let names = self.old.names_index();
        let end_of = |has_names: bool| {
            let kept =
                self.old.sections.iter().enumerate().filter(|&(it, _)| has_names || it != names);
            let sections = kept.map(|(_, section)| section.offsets());
            let all = sections.chain(self.old.segments.iter().map(Segment::offsets));
            all.filter(|offsets| !offsets.is_empty()).map(|it| it.end).max().unwrap_or_default()
        };
        let [with_names, without_names] = [true, false].map(end_of);
        // Cuts are whole pages, so a segment that starts where the old file ends needs no padding.
        self.move_away(in_the_way, if self.added.is_empty() { with_names % PAGE } else { 0 })?;
        let filler = self.fill_gap();
        let has_new_names = !self.new_names.is_empty();
        let old_end = if has_new_names { without_names } else { with_names };
        let mut end = self.place_added(old_end);
        let mut overlays = Vec::new();
        if has_new_names {
            let added = Contents::of(std::mem::take(&mut self.new_names));
            let all = Contents::joined(vec![Contents::of(self.old.names), added]);
            (self.sections[names].offset, self.sections[names].size) = (end, all.size());
            overlays.push((end, all));
            end = self.sections[names].offsets().end;
        }
        let displaced = filler.filter(|&filler| self.list_first(filler));
        let mut cuts = Vec::from_iter(holes.iter().map(|hole| hole.cut.clone()));
        cuts.sort_unstable_by_key(|cut| cut.start);
        overlays.extend(self.headers(end.next_multiple_of(WORD), &cuts));

        let mut touched = self.freed.clone();
        for (address, contents) in std::mem::take(&mut self.writes) {
            let range = address..address + contents.size();
            let offset = self.old.loads().chain(&self.added).find_map(|it| it.offset_of(&range));
            let outside = || refusal(format!("it does not hold its table at {address:#x}"));
            overlays.push((offset.ok_or_else(outside)?, contents));
            touched.push(range);
        }
        overlays.sort_by_key(|&(offset, _)| offset);
        let mut taken = Vec::from_iter(overlays.iter().map(|(at, it)| *at..at + it.size()));
        taken.extend(cuts.iter().cloned());
        taken.sort_unstable_by_key(|range| range.start);
        if !taken.is_sorted_by(|first, second| first.end <= second.start) {
            return Err(refusal("its tables of device code overlap"));
        }
        let in_file = |freed: &Range<u64>| {
            self.old.offset_of(freed).map(|start| start..start + (freed.end - freed.start))
        };
        let mut zeroed = Vec::from_iter(self.freed.iter().filter_map(in_file));
        merge(&mut zeroed);
        merge(&mut touched);
        let (old, changes) = (&self.old.file[..old_end as usize], Changes { touched, displaced });
        Ok(Output { old, zeroed, cuts, overlays, changes })
    }

    /// Gives the new segments and all within them offsets from `start` on, and returns their end.
    fn place_added(&mut self, start: u64) -> u64 {
        let mut end = start;
        for segment in &mut self.added {
            segment.offset = end + segment.address.wrapping_sub(end) % PAGE;
            end = segment.offsets().end;
        }
        let offset_of = |range: Range<u64>| self.added.iter().find_map(|it| it.offset_of(&range));
        for section in self.sections.iter_mut().filter(|section| section.is_loaded()) {
            section.offset = offset_of(section.addresses()).unwrap_or(section.offset);
        }
        for segment in self.segments.iter_mut().filter(|segment| !segment.is_load()) {
            segment.offset = offset_of(segment.addresses()).unwrap_or(segment.offset);
        }
        end
    }

    /// The ELF header with the program headers, and the section headers at `table`.
    fn headers(&self, table: u64, cuts: &[Range<u64>]) -> [(u64, Contents<'a>); 2] {
        let after_cuts = |offset: u64| {
            offset
                - cuts.iter().map(|cut| offset.clamp(cut.start, cut.end) - cut.start).sum::<u64>()
        };
        let mut segments = self.segments.clone();
        let behind = segments.iter().rposition(Segment::is_load).map_or(0, |last| last + 1);
        segments.splice(behind..behind, self.added.iter().copied());
        let (count, base) = (segments.len(), self.old.loads().next().map_or(0, |it| it.address));
        for segment in &mut segments {
            segment.offset = after_cuts(segment.offset);
            if segment.kind() == elf::PT_PHDR {
                (segment.address, segment.offset) = (base + Headers::SIZE, Headers::SIZE);
                segment.set_size(table_size::<RawSegment>(count));
            }
        }
        let sections = Vec::from_iter(self.sections.iter().copied().map(|mut section| {
            section.offset = after_cuts(section.offset);
            section.raw()
        }));
        let mut header = self.old.header;
        header.e_phoff.set(LE, Headers::SIZE);
        header.e_phnum.set(LE, count as u16);
        header.e_shoff.set(LE, after_cuts(table));
        header.e_shnum.set(LE, sections.len() as u16);
        let segments = Vec::from_iter(segments.iter().map(Segment::raw));
        let start = [pod::bytes_of(&header), pod::bytes_of_slice(&segments)].concat();
        [(0, Contents::of(start)), (table, Contents::of(pod::bytes_of_slice(&sections).to_vec()))]
    }
}

impl Output<'_> {
    pub(crate) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let mut done = 0;
        for (offset, contents) in &self.overlays {
            for (kept, _) in split(done..*offset, &self.cuts).filter(|(_, is_cut)| !is_cut) {
                self.copy(kept, out)?;
            }
            contents.write_to(out)?;
            done = offset + contents.size();
        }
        Ok(())
    }

    fn copy(&self, range: Range<u64>, out: &mut impl Write) -> io::Result<()> {
        for (Range { start, end }, is_zeroed) in split(range, &self.zeroed) {
            let rest = self.old.get(start as usize..).filter(|_| !is_zeroed).unwrap_or_default();
            let bytes = rest.get(..(end - start) as usize).unwrap_or(rest);
            out.write_all(bytes)?;
            io::copy(&mut io::repeat(0).take(end - start - bytes.len() as u64), out)?;
        }
        Ok(())
    }
}

/// The parts of a range, each with whether it lies in one of the sorted ranges that are `marked`.
pub(super) fn split(
    range: Range<u64>,
    marked: &[Range<u64>],
) -> impl Iterator<Item = (Range<u64>, bool)> {
    let Range { mut start, end } = range;
    let first = marked.partition_point(|mark| mark.end <= start);
    let inside = marked[first..].iter().take_while(move |mark| mark.start < end).cloned();
    let parts = inside.chain(Some(end..end)).flat_map(move |mark| {
        let mark = mark.start.max(start)..mark.end.min(end);
        [(std::mem::replace(&mut start, mark.end)..mark.start, false), (mark, true)]
    });
    parts.filter(|(part, _)| !part.is_empty())
}
