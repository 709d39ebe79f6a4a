//! Builds the index: recognises each container, descends into it, and keeps within the limits.

use std::collections::hash_map::Entry;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::index::{
    ContainerRecord, Description, ImageRecord, Index, PayloadRecord, Span, WRITTEN_TEXT,
};
#[cfg(feature = "host")]
use super::walk_host::host_reader_for;
use super::{Format, ImageId, foreign};
use crate::bundle::Form;
use crate::compression::Codec;
use crate::payload::{PayloadKind, is_host_bitcode};
use crate::properties::TextWriter;
use crate::region::Region;
use crate::{Error, ErrorKind, Limits, Result, offload, sycl};

/// Work that each byte of input pays for, before [`Limits::reused_size`] is drawn on.
const WORK_PER_BYTE: u64 = 16;
/// The work of visiting one header, in bytes: about what its records take in memory.
pub(super) const VISIT: u64 = 256;

pub(super) fn index(bytes: &[u8], limits: Limits) -> Index {
    let mut walker = Walker { allowance: Some(limits.reused_size()), ..Walker::default() };
    walker.index.limits = limits;
    walker.index.streams.resize(WRITTEN_TEXT, Vec::new());
    let (file, scope) = (Region::new(bytes), Scope::default());
    walker.earn(file.len());
    match reader_for(file) {
        Some(read) => walker.run(read, file, &scope),
        None => walker.run(bare_payload, file, &scope),
    }
    walker.index
}

/// Walks one container.
pub(super) type Reader = fn(&mut Walker, Region<'_>, &Scope) -> Result<()>;

pub(super) fn reader_for(region: Region<'_>) -> Option<Reader> {
    offload_reader_for(region.bytes).or_else(|| host_reader_for(region.bytes))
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

fn bare_payload(walker: &mut Walker, file: Region<'_>, scope: &Scope) -> Result<()> {
    if PayloadKind::of(file.bytes) == PayloadKind::Unknown {
        return Err(foreign::refuse(file.bytes));
    }
    if is_host_bitcode(file)? {
        let message = "not device code: this is LLVM bitcode for the host";
        return Err(file.error(ErrorKind::UnknownFormat, 0, message));
    }
    walker.bare_image(file, scope)
}

/// Where the walk is, and what the containers so far have said.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) stream: usize,
    pub(super) container: Option<usize>,
    depth: u32,
    /// The name of the next container: an archive member or a section.
    pub(super) name: Option<String>,
    /// A container around here is known to be cut short, so missing bytes are no news.
    pub(super) cut: bool,
    pub(super) description: Description,
}

#[derive(Default)]
pub(super) struct Walker {
    pub(super) index: Index,
    /// Bytes of work left; `None` once it has run out.
    allowance: Option<u64>,
    next_id: usize,
    payloads: HashMap<Span, usize>,
    /// The images of payloads that more than one image points at.
    sharers: HashMap<(usize, Description), ImageId>,
    blobs: HashSet<Span>,
    /// What the compressed streams so far expand to.
    pub(super) expanded_size: u64,
    /// For each stream that has been expanded: its number, and how many bytes it was stored in.
    pub(super) expansions: HashMap<Span, (usize, u64)>,
}

impl Walker {
    pub(super) fn run(&mut self, read: Reader, region: Region<'_>, scope: &Scope) {
        let result = read(self, region, scope);
        self.note(result, scope);
    }

    /// Walks the container in `region`, or records it as an image if it is none.
    pub(super) fn descend(&mut self, region: Region<'_>, scope: &Scope) -> Result<()> {
        if self.descend_if_container(region, scope) { Ok(()) } else { self.image(region, scope) }
    }

    pub(super) fn descend_if_container(&mut self, region: Region<'_>, scope: &Scope) -> bool {
        if let Some(read) = offload_reader_for(region.bytes) {
            self.run(read, region, scope);
            return true;
        }
        let Some(read) = host_reader_for(region.bytes) else { return false };
        let found = |walker: &Self| (walker.next_id, walker.index.damage.len());
        let (before, containers) = (found(self), self.index.containers.len());
        self.run(read, region, scope);
        // With nothing inside, it is itself the code: OpenMP can offload to the host's processor.
        let is_container = found(self) != before;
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

    /// Gives the images in `scope` the property text that `write` makes, if it makes any.
    pub(super) fn describe<T>(
        &mut self,
        scope: &mut Scope,
        write: impl FnOnce(&mut TextWriter<'_>) -> Result<T>,
    ) -> Result<T> {
        let text = &mut self.index.streams[WRITTEN_TEXT - 1];
        let start = text.len();
        let result = write(&mut TextWriter(text)).inspect_err(|_| text.truncate(start));
        if text.len() > start {
            let size = text.len() - start;
            scope.description.properties = Span { stream: WRITTEN_TEXT, start, size };
        }
        result
    }

    /// Records a container, and returns the scope inside it.
    pub(super) fn enter(
        &mut self,
        format: Format,
        region: Region<'_>,
        outer: &Scope,
    ) -> Result<Scope> {
        self.spend(VISIT, region)?;
        let limit = self.index.limits.depth();
        if outer.depth >= limit {
            let message = format!("containers are nested deeper than the limit of {limit}");
            return Err(region.error(ErrorKind::LimitExceeded, 0, message));
        }
        let mut scope = Scope {
            container: Some(self.index.containers.len()),
            depth: outer.depth + 1,
            ..outer.clone()
        };
        self.index.containers.push(ContainerRecord {
            parent: outer.container,
            format,
            name: scope.name.take(),
            span: Span::of(region, outer.stream),
            release: scope.description.release.filter(|_| format == Format::Syclbin),
            state: OnceLock::new(),
        });
        Ok(scope)
    }

    /// Records device code that is a whole file or archive member.
    pub(super) fn bare_image(&mut self, code: Region<'_>, outer: &Scope) -> Result<()> {
        let scope = self.enter(Format::Payload, code, outer)?;
        self.image(code, &scope)
    }

    /// Records an uncompressed image.
    pub(super) fn image(&mut self, stored: Region<'_>, scope: &Scope) -> Result<()> {
        self.stored_image(stored, None, stored.len(), scope)
    }

    /// Records an image whose code has `size` bytes once it is expanded.
    pub(super) fn stored_image(
        &mut self,
        stored: Region<'_>,
        codec: Option<Codec>,
        size: u64,
        scope: &Scope,
    ) -> Result<()> {
        self.spend(VISIT, stored)?;
        let span = Span::of(stored, scope.stream);
        let known = self.payloads.get(&span).copied();
        if codec.is_some() && known.is_none() {
            self.count_expansion(size, stored)?;
        }
        let (id, description) = (self.next_id(), scope.description.clone());
        let repeats = known.and_then(|payload| self.find_twin(payload, &description, id));
        if repeats.is_none() {
            let metadata = description.properties.size
                + description.filing.map_or(0, |filing| filing.metadata.size);
            self.spend(metadata as u64 + if known.is_some() { 0 } else { stored.len() }, stored)?;
        }
        let payload = known.unwrap_or_else(|| {
            self.payloads.insert(span, self.index.payloads.len());
            self.index.payloads.push(PayloadRecord {
                stored: span,
                codec,
                size,
                first_image: self.index.images.len(),
                sharers: 0,
                cache: OnceLock::new(),
            });
            self.index.payloads.len() - 1
        });
        let container = scope.container.unwrap_or_default();
        self.index.images.push(ImageRecord { id, container, payload, description, repeats });
        Ok(())
    }

    /// An earlier image with this payload and description.
    fn find_twin(
        &mut self,
        payload: usize,
        description: &Description,
        id: ImageId,
    ) -> Option<ImageId> {
        let first = &self.index.images[self.index.payloads[payload].first_image];
        if first.description == *description {
            return Some(first.id);
        }
        match self.sharers.entry((payload, description.clone())) {
            Entry::Occupied(twin) => Some(*twin.get()),
            Entry::Vacant(place) => {
                place.insert(id);
                self.index.payloads[payload].sharers += 1;
                None
            }
        }
    }

    /// Hands out an image's number. Call it for a damaged image too, so that later ones keep theirs.
    pub(super) fn next_id(&mut self) -> ImageId {
        self.next_id += 1;
        ImageId(self.next_id - 1)
    }

    /// Makes room for `images` more, a number that the size of a checked table bounds.
    pub(super) fn reserve(&mut self, images: usize) {
        self.index.images.reserve(images);
        self.index.payloads.reserve(images);
        self.payloads.reserve(images);
    }

    /// Pays for a blob that belongs to no image, unless it is paid for.
    pub(super) fn spend_once(&mut self, blob: Region<'_>, scope: &Scope) -> Result<()> {
        if self.blobs.insert(Span::of(blob, scope.stream)) {
            self.spend(blob.len(), blob)
        } else {
            Ok(())
        }
    }

    /// Allows the work that `size` new bytes of input justify.
    pub(super) fn earn(&mut self, size: u64) {
        self.allowance =
            self.allowance.map(|left| left.saturating_add(size.saturating_mul(WORK_PER_BYTE)));
    }

    /// Counts work that readers of the index will do. This keeps them linear when headers overlap.
    pub(super) fn spend(&mut self, work: u64, at: Region<'_>) -> Result<()> {
        self.allowance = self.allowance.and_then(|left| left.checked_sub(work));
        if self.allowance.is_some() {
            return Ok(());
        }
        Err(self.index.limits.refuse_reuse(at))
    }

    /// Records a failure as damage, so that the walk can go on.
    pub(super) fn note<T>(&mut self, result: Result<T>, scope: &Scope) -> Option<T> {
        result.map_err(|error| self.record(error, scope)).ok()
    }

    fn record(&mut self, error: Error, scope: &Scope) {
        let follows_cut = scope.cut && error.kind() == ErrorKind::OutOfBounds;
        // Each container on the way out reports that the allowance has run out.
        let said = self.allowance.is_none()
            && self.index.damage.last().is_some_and(|last| last.message() == error.message());
        if !follows_cut && !said {
            self.index.damage.push(self.index.locate(error, scope.container));
        }
    }
}
