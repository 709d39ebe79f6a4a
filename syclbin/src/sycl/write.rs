//! Writes a SYCLBIN in the order that Intel's compiler uses.

use std::borrow::Cow;
use std::io::{self, Write};
use std::iter;

use foldhash::{HashMap, HashSet};

use super::layout::{Blob, FileHeader, ImageHeader, MAGIC, ModuleHeader, Run, VERSION};
use super::{List, State, envelope_of};
use crate::emit::{Contents, pad_to_8, put};
use crate::properties::sets;
use crate::region::Record;
use crate::{Release, offload};

/// Lays out modules as they are given. Equal input gives equal bytes.
///
/// Metadata is property text, from [`Properties::text`](crate::properties::Properties::text) or
/// [`PropertySets::to_text`](crate::properties::PropertySets::to_text). Borrowed bytes go
/// straight to the output and are never copied.
#[derive(Clone, Debug)]
pub struct SyclbinWriter<'data> {
    properties: Contents<'data>,
    modules: Vec<ModuleWriter<'data>>,
}

/// An abstract module of a [`SyclbinWriter`].
#[derive(Clone, Debug)]
pub struct ModuleWriter<'data> {
    properties: Contents<'data>,
    images: Vec<ImageDraft<'data>>,
}

#[derive(Clone, Debug)]
struct ImageDraft<'data> {
    list: List,
    properties: Contents<'data>,
    payload: Contents<'data>,
}

impl<'data> ModuleWriter<'data> {
    /// Appends an image to one of the module's lists.
    pub fn image(
        &mut self,
        list: List,
        properties: impl Into<Cow<'data, [u8]>>,
        payload: impl Into<Cow<'data, [u8]>>,
    ) -> &mut Self {
        self.push(list, Contents::of(properties), Contents::of(payload))
    }

    /// Images that are given clones of one deferred payload share its bytes in the file.
    pub(crate) fn push(
        &mut self,
        list: List,
        properties: Contents<'data>,
        payload: Contents<'data>,
    ) -> &mut Self {
        // Most modules hold one image, and there may be a great many modules.
        if self.images.is_empty() {
            self.images.reserve_exact(1);
        }
        self.images.push(ImageDraft { list, properties, payload });
        self
    }

    fn list(&self, list: List) -> impl Iterator<Item = &ImageDraft<'data>> {
        self.images.iter().filter(move |image| image.list == list)
    }
}

impl<'data> SyclbinWriter<'data> {
    /// A file whose global metadata is its state.
    pub fn new(state: State) -> Self {
        let text = format!("[{}]\nstate=1|{}\n", sets::GLOBAL_METADATA, state as u32);
        Self::with_properties(text.into_bytes())
    }

    /// A file with this global metadata, which must hold the state.
    pub fn with_properties(properties: impl Into<Cow<'data, [u8]>>) -> Self {
        Self { properties: Contents::of(properties), modules: Vec::new() }
    }

    /// Appends an abstract module.
    pub fn module(&mut self, properties: impl Into<Cow<'data, [u8]>>) -> &mut ModuleWriter<'data> {
        self.push(Contents::of(properties))
    }

    pub(crate) fn push(&mut self, properties: Contents<'data>) -> &mut ModuleWriter<'data> {
        self.modules.push_mut(ModuleWriter { properties, images: Vec::new() })
    }

    /// Writes the file in the envelope that `release` loads. Aspect numbers are left as given.
    pub fn write_for(&self, release: Release, mut out: impl Write) -> io::Result<()> {
        let header = self.header()?;
        let headers = (self.modules.len() + self.images().count()) as u64 * ImageHeader::SIZE;
        let tables =
            header.metadata_size.next_multiple_of(8) + header.binary_size.next_multiple_of(8);
        let (version, kind) = envelope_of(release);
        offload::envelope(version, kind, FileHeader::SIZE + headers + tables, &mut out)?;
        self.write(&header, out)
    }

    /// Writes the file with no envelope, a form that no oneAPI runtime loads.
    pub fn write_bare(&self, out: impl Write) -> io::Result<()> {
        self.write(&self.header()?, out)
    }

    fn write(&self, header: &FileHeader, mut out: impl Write) -> io::Result<()> {
        put(header, &mut out)?;
        self.write_header_tables(&mut out)?;
        self.metadata().try_for_each(|text| text.write_to(&mut out))?;
        pad_to_8(header.metadata_size, &mut out)?;
        self.payloads().try_for_each(|payload| payload.write_to(&mut out))?;
        pad_to_8(header.binary_size, &mut out)
    }

    fn list(&self, list: List) -> impl Iterator<Item = &ImageDraft<'data>> {
        self.modules.iter().flat_map(move |module| module.list(list))
    }

    fn images(&self) -> impl Iterator<Item = &ImageDraft<'data>> {
        self.list(List::Ir).chain(self.list(List::Native))
    }

    /// What the binary table holds.
    fn payloads(&self) -> impl Iterator<Item = &Contents<'data>> {
        let mut seen = HashSet::default();
        let payloads = self.images().map(|image| &image.payload);
        payloads.filter(move |payload| payload.identity().is_none_or(|shared| seen.insert(shared)))
    }

    fn metadata(&self) -> impl Iterator<Item = &Contents<'data>> {
        iter::once(&self.properties)
            .chain(self.modules.iter().map(|module| &module.properties))
            .chain(self.images().map(|image| &image.properties))
    }

    fn header(&self) -> io::Result<FileHeader> {
        let count = |count: usize| u32::try_from(count).map_err(io::Error::other);
        Ok(FileHeader {
            magic: MAGIC,
            version: VERSION,
            module_count: count(self.modules.len())?,
            image_counts: [
                count(self.list(List::Ir).count())?,
                count(self.list(List::Native).count())?,
            ],
            padding: 0,
            metadata_size: self.metadata().map(Contents::size).sum(),
            binary_size: self.payloads().map(Contents::size).sum(),
            global_metadata: Blob { offset: 0, size: self.properties.size() },
        })
    }

    fn write_header_tables(&self, out: &mut impl Write) -> io::Result<()> {
        let (mut metadata_end, mut binary_end) = (self.properties.size(), 0);
        let mut listed = [0; 2];
        for module in &self.modules {
            let images = List::ALL.map(|list| {
                let run =
                    Run { count: module.list(list).count() as u32, first: listed[list as usize] };
                listed[list as usize] += run.count;
                run
            });
            put(
                &ModuleHeader { metadata: append(&mut metadata_end, &module.properties), images },
                out,
            )?;
        }
        let mut placed = HashMap::default();
        self.images().try_for_each(|image| {
            let metadata = append(&mut metadata_end, &image.properties);
            let mut place = || append(&mut binary_end, &image.payload);
            let payload = match image.payload.identity() {
                Some(shared) => *placed.entry(shared).or_insert_with(place),
                None => place(),
            };
            put(&ImageHeader { metadata, payload }, out)
        })
    }
}

/// Places `bytes` at the `end` of a table.
fn append(end: &mut u64, bytes: &Contents<'_>) -> Blob {
    let blob = Blob { offset: *end, size: bytes.size() };
    *end += blob.size;
    blob
}
