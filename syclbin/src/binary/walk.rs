//! Builds the index: recognises each container, descends into it, and keeps within the limits.

use std::mem;
use std::sync::{OnceLock, PoisonError};

use foldhash::{HashMap, HashSet};

use super::index::{ContainerRecord, Description, Index, Span, WRITTEN_TEXT};
#[cfg(feature = "host")]
use super::walk_host::host_reader_for;
use super::{Format, ImageId, foreign};
use crate::bundle::Form;
use crate::payload::{PayloadKind, is_host_bitcode};
use crate::properties::TextWriter;
use crate::region::Region;
use crate::{Budget, Error, ErrorKind, Limits, Result, offload, sycl};

/// Compressed metadata costs an entry for each this many bytes, as decoding it takes far more memory.
const METADATA_PER_ENTRY: u64 = 64;

pub(super) fn index(bytes: &[u8], limits: Limits) -> Index {
    let (file, nesting) = (Region::new(bytes), Nesting::default());
    let mut walker = Walker::continuing(Index {
        limits,
        streams: vec![Vec::new(); WRITTEN_TEXT],
        budget: Budget::new(file, limits).into(),
        ..Index::default()
    });
    walker.run(reader_for(file).unwrap_or(bare_payload), file, &nesting);
    walker.finish()
}

/// Walks one container.
pub(super) type Reader = fn(&mut Walker, Region<'_>, &Nesting) -> Result<()>;

pub(super) fn reader_for(region: Region<'_>) -> Option<Reader> {
    offload_reader_for(region.bytes).or_else(|| host_reader_for(region.bytes))
}

/// Whether these bytes would be read as a container, were they stored as an image.
pub(crate) fn is_offload_container(bytes: &[u8]) -> bool {
    offload_reader_for(bytes).is_some()
}

/// The formats that exist only to hold device code.
fn offload_reader_for(bytes: &[u8]) -> Option<Reader> {
    match *bytes.first_chunk()? {
        offload::MAGIC => Some(Walker::offload_run),
        sycl::MAGIC => Some(Walker::syclbin_run),
        _ => Form::of(bytes).and(Some(Walker::bundle_run)),
    }
}

#[cfg(not(feature = "host"))]
fn host_reader_for(_: &[u8]) -> Option<Reader> {
    None
}

fn bare_payload(walker: &mut Walker, file: Region<'_>, nesting: &Nesting) -> Result<()> {
    if PayloadKind::of(file.bytes) == PayloadKind::Unknown {
        return Err(foreign::refuse(file.bytes));
    }
    if is_host_bitcode(file.bytes) {
        let message = "LLVM bitcode for the host needs the `host` feature";
        return Err(file.error(ErrorKind::Unsupported, 0, message));
    }
    walker.bare_image(file, nesting)
}

/// Where the walk is, and what the containers so far have said.
#[derive(Clone, Default)]
pub(super) struct Nesting {
    pub(super) stream: usize,
    pub(super) container: Option<usize>,
    pub(super) depth: u32,
    /// The name of the next container: an archive member or a section.
    pub(super) name: Option<String>,
    /// A container around here is known to be cut short, so missing bytes are no news.
    pub(super) cut: bool,
    pub(super) description: Description,
}

#[derive(Default)]
pub(super) struct Walker {
    pub(super) index: Index,
    pub(super) budget: Budget,
    pub(super) payloads: HashMap<Span, usize>,
    /// The images of payloads that more than one image points at.
    pub(super) sharers: HashMap<(usize, Description), ImageId>,
    blobs: HashSet<Span>,
    /// For each stream that has been expanded: its number, and how many bytes it was stored in.
    pub(super) expansions: HashMap<Span, (usize, u64)>,
}

impl Walker {
    /// Takes over `index` and its budget.
    pub(super) fn continuing(mut index: Index) -> Self {
        let budget = mem::take(&mut index.budget).into_inner();
        Self { index, budget: budget.unwrap_or_else(PoisonError::into_inner), ..Self::default() }
    }

    pub(super) fn finish(self) -> Index {
        Index { budget: self.budget.into(), ..self.index }
    }

    /// How many images and errors there are so far.
    pub(super) fn found(&self) -> (usize, usize) {
        (self.index.ids, self.index.damage.errors().len())
    }

    pub(super) fn run(&mut self, read: Reader, region: Region<'_>, nesting: &Nesting) {
        let result = read(self, region, nesting);
        self.note(result, nesting);
    }

    /// Walks the container in `region`, or records it as an image if it is none.
    pub(super) fn descend(&mut self, region: Region<'_>, nesting: &Nesting) -> Result<()> {
        if self.descend_if_container(region, nesting) {
            Ok(())
        } else {
            self.image(region, nesting)
        }
    }

    pub(super) fn descend_if_container(&mut self, region: Region<'_>, nesting: &Nesting) -> bool {
        if let Some(read) = offload_reader_for(region.bytes) {
            self.run(read, region, nesting);
            return true;
        }
        // Telling what it is may take reading it, which a repeat does not pay for.
        if self.payloads.contains_key(&Span::of(region, nesting.stream)) {
            return false;
        }
        let Some(read) = host_reader_for(region.bytes) else { return false };
        let (before, containers) = (self.found(), self.index.containers.len());
        self.run(read, region, nesting);
        // With nothing inside, it is itself the code: OpenMP can offload to the host's processor.
        let is_container = self.found() != before;
        if !is_container {
            self.index.containers.truncate(containers);
        }
        is_container
    }

    /// Walks records that follow one another after zeros. `read` returns the size of each.
    pub(super) fn padded_run(
        &mut self,
        mut rest: Region<'_>,
        mut read: impl FnMut(&mut Self, Region<'_>) -> Result<u64>,
    ) -> Result<()> {
        loop {
            let size = read(self, rest)?;
            rest = self.skip_padding(rest.tail(size))?;
            if rest.bytes.is_empty() {
                return Ok(());
            }
        }
    }

    pub(super) fn skip_padding<'data>(&mut self, region: Region<'data>) -> Result<Region<'data>> {
        let rest = region.after_zeros();
        self.spend(region.len() - rest.len(), region).map(|()| rest)
    }

    /// Gives the images in `nesting` the property text that `write` makes, if it makes any.
    pub(super) fn describe<T>(
        &mut self,
        nesting: &mut Nesting,
        write: impl FnOnce(&mut TextWriter<'_>) -> Result<T>,
    ) -> Result<T> {
        let text = &mut self.index.streams[WRITTEN_TEXT - 1];
        let start = text.len();
        let result = write(&mut TextWriter(text)).inspect_err(|_| text.truncate(start));
        if text.len() > start {
            let size = text.len() - start;
            nesting.description.properties = Span { stream: WRITTEN_TEXT, start, size };
        }
        result
    }

    /// Records a container, and returns the nesting inside it.
    pub(super) fn enter(
        &mut self,
        format: Format,
        region: Region<'_>,
        outer: &Nesting,
    ) -> Result<Nesting> {
        self.count(region)?;
        if outer.depth >= self.index.limits.depth() {
            return Err(self.index.limits.refuse_depth(region));
        }
        let mut nesting = Nesting {
            container: Some(self.index.containers.len()),
            depth: outer.depth + 1,
            ..outer.clone()
        };
        self.index.containers.push(ContainerRecord {
            parent: outer.container,
            format,
            name: nesting.name.take(),
            span: Span::of(region, outer.stream),
            release: nesting.description.release.filter(|_| format == Format::Syclbin),
            state: OnceLock::new(),
        });
        Ok(nesting)
    }

    /// Pays for a blob that belongs to no image, unless it is paid for.
    pub(super) fn spend_once(&mut self, blob: Region<'_>, nesting: &Nesting) -> Result<()> {
        if self.blobs.insert(Span::of(blob, nesting.stream)) {
            self.spend_metadata(blob.len(), blob, nesting)
        } else {
            Ok(())
        }
    }

    /// Counts bytes that readers of the index will read. This keeps them linear when headers overlap.
    pub(super) fn spend(&mut self, size: u64, at: Region<'_>) -> Result<()> {
        self.budget.read(size, at)
    }

    /// Counts metadata in `nesting` that readers of the index will decode.
    pub(super) fn spend_metadata(
        &mut self,
        size: u64,
        at: Region<'_>,
        nesting: &Nesting,
    ) -> Result<()> {
        if nesting.stream != 0 {
            self.budget.count_entries(size / METADATA_PER_ENTRY, at)?;
        }
        self.spend(size, at)
    }

    /// Counts one container, image or entry of a table.
    pub(super) fn count(&mut self, at: Region<'_>) -> Result<()> {
        self.budget.count_entries(1, at)
    }

    /// Records a failure as damage, so that the walk can go on.
    pub(super) fn note<T>(&mut self, result: Result<T>, nesting: &Nesting) -> Option<T> {
        result.map_err(|error| self.record(error, nesting)).ok()
    }

    fn record(&mut self, error: Error, nesting: &Nesting) {
        let follows_cut = nesting.cut && error.kind() == ErrorKind::OutOfBounds;
        // Each container on the way out reports that the budget has run out.
        let said = error.kind() == ErrorKind::LimitExceeded
            && self
                .index
                .damage
                .errors()
                .last()
                .is_some_and(|last| last.message() == error.message());
        if !follows_cut && !said {
            let mut damage = mem::take(&mut self.index.damage);
            damage.add(|| self.index.locate(error, nesting.container));
            self.index.damage = damage;
        }
    }
}
