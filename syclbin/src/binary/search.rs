//! Adds to an index the device code that no table registers.

use std::ops::Range;

use super::index::{ContainerRecord, Index};
use super::walk::{Nesting, Walker};
use super::{Format, ImageId};
use crate::Result;
use crate::host::{self, HostFile, embedded};
use crate::region::Region;

pub(super) fn extend(mut index: Index, bytes: &[u8]) -> Index {
    if index.first_unregistered.is_some() {
        return index;
    }
    index.first_unregistered = Some(ImageId(index.ids));
    let is_host = |format| {
        matches!(format, Format::ElfObject | Format::ElfLinked | Format::CoffObject | Format::Pe)
    };
    let records = index.containers.iter().enumerate();
    let hosts: Vec<_> = records
        .filter(|(_, record)| is_host(record.format) && record.span.stream == 0)
        .map(|(position, record)| (position, record.span))
        .collect();
    if hosts.is_empty() {
        return index;
    }
    let known = Known::of(&index);
    let mut walker = Walker::continuing(index);
    for (position, span) in hosts {
        let container = Some(position);
        let depth = walker.index.ancestry(container).count() as u32;
        let nesting = Nesting { container, depth, ..Nesting::default() };
        let file = Region::new(bytes).tail(span.start as u64).head(span.size as u64);
        let result = walker.search(file, &known, &nesting);
        walker.note(result, &nesting);
    }
    walker.finish()
}

impl Walker {
    fn search(&mut self, file: Region<'_>, known: &Known, outer: &Nesting) -> Result<()> {
        let Some(format) = host::format_of(file.bytes) else { return Ok(()) };
        self.spend(file.len(), file)?;
        // Sections may overlap, but no byte is searched twice.
        let mut searched = 0;
        for (name, data) in HostFile::parse(file, format).data() {
            let mut section = None;
            let fresh = data.tail(usize::saturating_sub(searched, data.start) as u64);
            searched = searched.max(data.range().end);
            for mut rest in known.gaps(fresh) {
                while let Some(code) = embedded::find(rest, &mut self.budget)? {
                    if let (None, Some(name)) = (&section, name) {
                        section = Some(self.enter(Format::Section, data, &outer.naming(name))?);
                    }
                    self.descend(code, section.as_ref().unwrap_or(outer))?;
                    rest = rest.tail((code.range().end - rest.start) as u64);
                }
            }
        }
        Ok(())
    }
}

/// The parts of the file that the index has as device code: sorted, and apart from one another.
struct Known(Vec<Range<usize>>);

impl Known {
    fn of(index: &Index) -> Self {
        let is_for_devices = |format| {
            use Format::*;
            matches!(format, Syclbin | OffloadBinary | Bundle | CompressedBundle | CompressedImage)
        };
        // A container may also lie around the host file, as a bundle does around an object.
        let in_host = |record: &&ContainerRecord| {
            index.ancestry(record.parent).any(|outer| outer.format == Format::Section)
        };
        let containers = index.containers.iter().filter(|record| is_for_devices(record.format));
        let spans = containers.filter(in_host).map(|record| record.span);
        let spans = spans.chain(index.payloads.iter().map(|payload| payload.stored));
        let mut ranges: Vec<Range<usize>> = spans
            .filter(|span| span.stream == 0)
            .map(|span| span.start..span.start + span.size)
            .collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = kept.end.max(if touches { next.end } else { 0 });
            touches
        });
        Self(ranges)
    }

    /// The parts of `data` that are not known.
    fn gaps<'data>(&self, data: Region<'data>) -> impl Iterator<Item = Region<'data>> {
        let Range { mut start, end } = data.range();
        let first = self.0.partition_point(|known| known.end <= start);
        let inside = self.0[first..].iter().take_while(move |known| known.start < end).cloned();
        inside.chain(std::iter::once(end..end)).map(move |known| {
            let size = known.start.saturating_sub(start);
            let gap = data.tail((start - data.start) as u64).head(size as u64);
            start = known.end;
            gap
        })
    }
}
