//! Writes a SYCLBIN in the order that Intel's compiler uses.

use std::borrow::Cow;
use std::io::{self, Write};
use std::iter;

use super::layout::{Blob, FileHeader, ImageHeader, MAGIC, ModuleHeader, Run, VERSION};
use super::{List, State, envelope_of};
use crate::emit::{pad_to_8, put};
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
    properties: Cow<'data, [u8]>,
    modules: Vec<ModuleWriter<'data>>,
}

/// An abstract module of a [`SyclbinWriter`].
#[derive(Clone, Debug)]
pub struct ModuleWriter<'data> {
    properties: Cow<'data, [u8]>,
    images: Vec<ImageDraft<'data>>,
}

#[derive(Clone, Debug)]
struct ImageDraft<'data> {
    list: List,
    properties: Cow<'data, [u8]>,
    payload: Cow<'data, [u8]>,
}

impl<'data> ModuleWriter<'data> {
    /// Appends an image to one of the module's lists.
    pub fn image(
        &mut self,
        list: List,
        properties: impl Into<Cow<'data, [u8]>>,
        payload: impl Into<Cow<'data, [u8]>>,
    ) -> &mut Self {
        // Most modules hold one image, and there may be a great many modules.
        if self.images.is_empty() {
            self.images.reserve_exact(1);
        }
        self.images.push(ImageDraft {
            list,
            properties: properties.into(),
            payload: payload.into(),
        });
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
        Self { properties: properties.into(), modules: Vec::new() }
    }

    /// Appends an abstract module.
    pub fn module(&mut self, properties: impl Into<Cow<'data, [u8]>>) -> &mut ModuleWriter<'data> {
        self.modules.push_mut(ModuleWriter { properties: properties.into(), images: Vec::new() })
    }

    /// Writes the file in the envelope that `release` loads. Aspect numbers are left as given.
    pub fn write_for(&self, release: Release, mut out: impl Write) -> io::Result<()> {
        let header = self.header()?;
        let headers = (self.modules.len() + self.images().count()) as u64 * ImageHeader::SIZE;
        let tables =
            header.metadata_size.next_multiple_of(8) + header.binary_size.next_multiple_of(8);
        let (version, kind) = envelope_of(release);
        offload::envelope(version, kind, FileHeader::SIZE + headers + tables, &mut out)?;
        self.write_bare(out)
    }

    /// Writes the file with no envelope, a form that no oneAPI runtime loads.
    pub fn write_bare(&self, mut out: impl Write) -> io::Result<()> {
        let header = self.header()?;
        put(&header, &mut out)?;
        self.write_header_tables(&mut out)?;
        self.metadata().try_for_each(|text| out.write_all(text))?;
        pad_to_8(header.metadata_size, &mut out)?;
        self.images().try_for_each(|image| out.write_all(&image.payload))?;
        pad_to_8(header.binary_size, &mut out)
    }

    fn list(&self, list: List) -> impl Iterator<Item = &ImageDraft<'data>> {
        self.modules.iter().flat_map(move |module| module.list(list))
    }

    fn images(&self) -> impl Iterator<Item = &ImageDraft<'data>> {
        self.list(List::Ir).chain(self.list(List::Native))
    }

    fn metadata(&self) -> impl Iterator<Item = &[u8]> {
        iter::once(&*self.properties)
            .chain(self.modules.iter().map(|module| &*module.properties))
            .chain(self.images().map(|image| &*image.properties))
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
            metadata_size: self.metadata().map(|text| text.len() as u64).sum(),
            binary_size: self.images().map(|image| image.payload.len() as u64).sum(),
            global_metadata: Blob { offset: 0, size: self.properties.len() as u64 },
        })
    }

    fn write_header_tables(&self, out: &mut impl Write) -> io::Result<()> {
        let (mut metadata_end, mut binary_end) = (self.properties.len() as u64, 0);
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
        self.images().try_for_each(|image| {
            let metadata = append(&mut metadata_end, &image.properties);
            put(&ImageHeader { metadata, payload: append(&mut binary_end, &image.payload) }, out)
        })
    }
}

/// Places `bytes` at the `end` of a table.
fn append(end: &mut u64, bytes: &[u8]) -> Blob {
    let blob = Blob { offset: *end, size: bytes.len() as u64 };
    *end += blob.size;
    blob
}
