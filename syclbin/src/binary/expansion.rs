//! Walks containers that must be expanded first.

use std::mem;

use super::index::{Origin, Span};
use super::walk::{Nesting, Reader, Walker};
use crate::Result;
use crate::region::Region;

impl Walker {
    /// Walks the `size` bytes that `stored` expands to, and returns how much of `stored` they took.
    ///
    /// `expand` gives both. It runs once, however many headers point at the stream.
    pub(super) fn expand(
        &mut self,
        stored: Region<'_>,
        size: u64,
        outer: &Nesting,
        read: Reader,
        expand: impl FnOnce() -> Result<(Vec<u8>, u64)>,
    ) -> Result<u64> {
        let span = Span::of(stored, outer.stream);
        let (stream, used) = match self.expansions.get(&span) {
            Some(&known) => known,
            None => {
                self.budget.count_expansion(size, stored)?;
                let expanded = expand();
                self.spend(expanded.as_ref().map_or(stored.len(), |(_, used)| *used), stored)?;
                let (bytes, used) = expanded?;
                self.budget.add_expanded(size);
                let origin =
                    Origin { stored: Span { size: used as usize, ..span }, is_compressed: true };
                let stream = self.add_stream(bytes, origin);
                *self.expansions.entry(span).or_insert((stream, used))
            }
        };
        self.in_stream(stream, outer, |walker, bytes, nesting| walker.run(read, bytes, nesting));
        Ok(used)
    }

    /// Keeps `bytes`, and returns their number as a stream.
    pub(super) fn add_stream(&mut self, bytes: Vec<u8>, origin: Origin) -> usize {
        self.index.streams.push(bytes);
        self.index.origins.push(origin);
        self.index.streams.len()
    }

    /// Calls `walk` with the bytes of a stream, and the nesting inside it.
    pub(super) fn in_stream(
        &mut self,
        stream: usize,
        outer: &Nesting,
        walk: impl FnOnce(&mut Self, Region<'_>, &Nesting),
    ) {
        let bytes = mem::take(&mut self.index.streams[stream - 1]);
        walk(self, Region::new(&bytes), &Nesting { stream, cut: false, ..outer.clone() });
        self.index.streams[stream - 1] = bytes;
    }
}
