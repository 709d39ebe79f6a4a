//! What opening a file records. It holds ranges, not references, so it can live beside the bytes.

use std::sync::{Arc, Mutex, OnceLock};

use super::{Format, ImageId, Labels};
use crate::compression::Codec;
use crate::error::ErrorList;
use crate::interface::MemberInfo;
use crate::payload::PayloadKind;
use crate::region::Region;
use crate::sycl::{List, State};
use crate::target::Arch;
use crate::{Budget, Error, Limits, Release, Result};

#[derive(Default)]
pub(super) struct Index {
    pub(super) limits: Limits,
    pub(super) containers: Vec<ContainerRecord>,
    pub(super) images: Vec<ImageRecord>,
    /// One for each distinct range, however many images point at it.
    pub(super) payloads: Vec<PayloadRecord>,
    /// Bytes that are not in the file as such. Stream `n` of a [`Span`] is `streams[n - 1]`.
    pub(super) streams: Vec<Vec<u8>>,
    /// What each stream after [`WRITTEN_TEXT`] was made from.
    pub(super) origins: Vec<Origin>,
    pub(super) damage: ErrorList,
    /// What the walk has left, for the code that is read later.
    pub(super) budget: Mutex<Budget>,
    /// The stream and start of each fatbin that CUDA's device link made.
    pub(super) device_links: foldhash::HashSet<(usize, usize)>,
    /// The sum of the payloads' sharers.
    pub(super) sharers: usize,
    /// How many IDs are taken, those of damaged images included.
    pub(super) ids: usize,
    /// The first ID that the search for unregistered code could give, once it has run.
    pub(super) first_unregistered: Option<ImageId>,
}

pub(super) struct Origin {
    pub(super) stored: Span,
    /// Otherwise the bytes only lay between byte boundaries, in bitcode.
    pub(super) is_compressed: bool,
}

/// The stream of property text that was written for metadata in other forms.
pub(super) const WRITTEN_TEXT: usize = 1;

/// A range of the file (stream 0) or of one of the index's own streams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Span {
    pub(super) stream: usize,
    pub(super) start: usize,
    pub(super) size: usize,
}

impl Span {
    pub(super) fn of(region: Region<'_>, stream: usize) -> Self {
        Self { stream, start: region.start, size: region.bytes.len() }
    }
}

pub(super) struct ContainerRecord {
    pub(super) parent: Option<usize>,
    pub(super) format: Format,
    /// What the parent calls it: an archive member or a section.
    pub(super) name: Option<String>,
    pub(super) span: Span,
    pub(super) release: Option<Release>,
    pub(super) state: OnceLock<Result<State>>,
}

pub(super) struct ImageRecord {
    pub(super) id: ImageId,
    pub(super) container: usize,
    pub(super) payload: usize,
    pub(super) description: Description,
    pub(super) repeats: Option<ImageId>,
}

/// What the containers around an image say of it. Inner ones override outer ones.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Description {
    /// Property text.
    pub(super) properties: Span,
    pub(super) filing: Option<Filing>,
    /// Labels that are not in a SYCLBIN's image metadata.
    pub(super) labels: Option<Arc<Labels>>,
    pub(super) release: Option<Release>,
    /// In an object file, waiting for the device link.
    pub(super) unlinked: bool,
}

/// How a SYCLBIN lists an image.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Filing {
    pub(super) list: List,
    pub(super) metadata: Span,
}

pub(super) struct PayloadRecord {
    pub(super) stored: Span,
    pub(super) codec: Option<Codec>,
    /// Once expanded.
    pub(super) size: u64,
    /// The position of its first image.
    pub(super) first_image: usize,
    /// How many more images point at it without being repeats.
    pub(super) sharers: usize,
    /// Boxed, as most payloads of a large file are never looked at.
    pub(super) cache: OnceLock<Box<PayloadCache>>,
}

#[derive(Default)]
pub(super) struct PayloadCache {
    /// Whether the budget has paid for reading it.
    pub(super) admitted: OnceLock<Result<()>>,
    pub(super) expanded: OnceLock<Result<Vec<u8>>>,
    pub(super) identity: OnceLock<Result<Identified>>,
    pub(super) members: OnceLock<Arc<[MemberInfo]>>,
    /// The bytes that the names of its symbols take.
    pub(super) names_size: OnceLock<usize>,
}

/// What a payload's own headers say.
pub(super) struct Identified {
    pub(super) kind: PayloadKind,
    pub(super) archs: Result<Vec<Arch>>,
}

impl Index {
    /// What the stream of `span` was made from, and so on out to the file.
    pub(super) fn origins_of(&self, span: Span) -> impl Iterator<Item = &Origin> {
        let origin = |span: Span| self.origins.get(span.stream.checked_sub(WRITTEN_TEXT + 1)?);
        std::iter::successors(origin(span), move |inner| origin(inner.stored))
    }

    /// Whether `span` lies in a stream that was stored compressed.
    pub(super) fn is_compressed(&self, span: Span) -> bool {
        self.origins_of(span).any(|origin| origin.is_compressed)
    }

    /// Adds to `error` the path down to `container`.
    pub(super) fn locate(&self, mut error: Error, container: Option<usize>) -> Error {
        for record in self.ancestry(container) {
            error = error.within(record.title());
        }
        error
    }

    /// A container and those around it, innermost first.
    pub(super) fn ancestry(
        &self,
        container: Option<usize>,
    ) -> impl Iterator<Item = &ContainerRecord> {
        let record = |position: Option<usize>| self.containers.get(position?);
        std::iter::successors(record(container), move |inner| record(inner.parent))
    }
}

impl ContainerRecord {
    pub(super) fn title(&self) -> String {
        match &self.name {
            Some(name) => format!("{} {name:?}", self.format),
            None => self.format.to_string(),
        }
    }
}
