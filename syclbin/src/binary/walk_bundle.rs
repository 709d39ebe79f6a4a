//! Indexes offload bundles, plain or compressed.

use std::sync::Arc;

use super::walk::{Nesting, Walker};
use super::{Format, Labels};
use crate::bundle::{self, Bundle, BundleId, CompressedBundle, Form};
use crate::payload::is_host_bitcode;
use crate::region::Region;
use crate::{ErrorKind, Result};

impl Walker {
    /// Steps by the recorded sizes, as the magic can also occur inside a bundle.
    pub(super) fn bundle_run(&mut self, region: Region<'_>, outer: &Nesting) -> Result<()> {
        self.padded_run(region, |walker, rest| match Form::of(rest.bytes) {
            Some(Form::Compressed) => walker.compressed_bundle(rest, outer),
            Some(Form::Binary) => {
                walker.budget.admit_entries(bundle::entry_count(rest)?, rest)?;
                walker.bundle(Format::Bundle, rest, outer)
            }
            Some(Form::Text) => {
                walker.spend(rest.len(), rest)?;
                walker.bundle(Format::TextBundle, rest, outer)
            }
            None => Err(rest.error(ErrorKind::Malformed, 0, "expected an offload bundle's magic")),
        })
    }

    fn bundle(&mut self, format: Format, rest: Region<'_>, outer: &Nesting) -> Result<u64> {
        let bundle = Bundle::at(rest).inspect_err(|_| drop(self.spend(rest.len(), rest)))?;
        let entries = bundle.entries();
        self.budget.admit_entries(entries.len() as u64, rest)?;
        // Past an entry that is cut off, there is no telling where the next bundle starts.
        let is_whole = entries.iter().all(|entry| entry.contents().is_ok());
        let size = if is_whole { bundle.size() } else { rest.len() };
        let mut nesting = self.enter(format, rest.head(size), outer)?;
        // With `-flto`, the old offload model writes an object as a bundle with the host's bitcode.
        let host = entries.iter().find(|entry| entry.id().is_ok_and(|id| id.is_host()));
        if let Some(code) = host.and_then(|entry| entry.contents().ok()) {
            self.spend(code.len(), code)?;
            nesting.description.unlinked |= is_host_bitcode(code.bytes);
        }
        for entry in entries {
            self.bundle_entry(entry.raw_id(), entry.contents(), &nesting)?;
        }
        Ok(size)
    }

    /// Walks the code of one entry, unless it is the host's.
    pub(super) fn bundle_entry(
        &mut self,
        id: Region<'_>,
        code: Result<Region<'_>>,
        outer: &Nesting,
    ) -> Result<()> {
        self.count(id)?;
        self.spend_metadata(id.len(), id, outer)?;
        let id = bundle::parse_id(id);
        if id.as_ref().is_ok_and(BundleId::is_host) {
            self.note(code, outer);
            return Ok(());
        }
        let Some((id, code)) = self.note(id.and_then(|id| Ok((id, code?))), outer) else {
            self.next_id();
            return Ok(());
        };
        let mut nesting = outer.clone();
        nesting.description.labels =
            Some(Arc::new(Labels::of_bundle_entry(&id, &outer.description)));
        self.descend(code, &nesting)
    }

    fn compressed_bundle(&mut self, rest: Region<'_>, outer: &Nesting) -> Result<u64> {
        let compressed = CompressedBundle::at(rest)?;
        let stored = rest.head(compressed.size().unwrap_or(rest.len()));
        let nesting = self.enter(Format::CompressedBundle, stored, outer)?;
        let used =
            self.expand(stored, compressed.expanded_size(), &nesting, Self::bundle_run, || {
                compressed.expand_counting()
            });
        let size = self.note(used, &nesting).unwrap_or(stored.len());
        // Only now is the end of a version 1 stream known.
        self.index.containers[nesting.container.unwrap_or_default()].span.size = size as usize;
        Ok(size)
    }
}
