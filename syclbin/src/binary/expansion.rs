//! Walks containers that must be expanded first, and counts what a file expands to.

use std::mem;

use super::index::Span;
use super::walk::{Reader, Scope, Walker};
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
        outer: &Scope,
        read: Reader,
        expand: impl FnOnce() -> Result<(Vec<u8>, u64)>,
    ) -> Result<u64> {
        let span = Span::of(stored, outer.stream);
        let (stream, used) = match self.expansions.get(&span) {
            Some(&known) => known,
            None => {
                self.count_expansion(size, stored)?;
                let expanded = expand();
                self.spend(expanded.as_ref().map_or(stored.len(), |(_, used)| *used), stored)?;
                let (bytes, used) = expanded?;
                self.earn(size);
                self.index.streams.push(bytes);
                self.index.origins.push(Span { size: used as usize, ..span });
                *self.expansions.entry(span).or_insert((self.index.streams.len(), used))
            }
        };
        let bytes = mem::take(&mut self.index.streams[stream - 1]);
        let mut scope = outer.clone();
        (scope.stream, scope.cut) = (stream, false);
        self.run(read, Region::new(&bytes), &scope);
        self.index.streams[stream - 1] = bytes;
        Ok(used)
    }

    /// Counts a stream of `size` expanded bytes against the limit, on its header's word.
    pub(super) fn count_expansion(&mut self, size: u64, stored: Region<'_>) -> Result<()> {
        let total = self.expanded_size.saturating_add(size);
        self.index.limits.admit_expansion(total, stored)?;
        self.expanded_size = total;
        Ok(())
    }
}
