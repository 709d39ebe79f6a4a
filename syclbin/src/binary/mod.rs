//! The one way through every container: a file's bytes, an index of them, and image views.

mod admission;
mod container;
mod expansion;
mod foreign;
mod image;
mod index;
mod interface;
mod labels;
#[cfg(feature = "host")]
mod search;
mod walk;
#[cfg(feature = "host")]
mod walk_bitcode;
mod walk_bundle;
#[cfg(feature = "host")]
mod walk_host;
mod walk_image;
mod walk_offload;

use std::fmt;

pub use container::{Container, Format};
pub use image::{Image, ImageId};
use index::{Index, Span};
pub use labels::Labels;
pub(crate) use walk::is_offload_container;

use crate::region::Region;
use crate::sycl::State;
use crate::{Error, Limits, Release, Result};

/// A file of any supported format, seen as a flat list of [`Image`]s.
///
/// It holds the bytes, which may be borrowed, owned, shared or mapped, and never copies them.
/// Opening reads headers only: properties and code are decoded when an image is asked for them.
pub struct Binary<'data> {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync + 'data>,
    index: Index,
}

impl<'data> Binary<'data> {
    /// Opens a file within the default [`Limits`], and fails if any of its headers is damaged.
    pub fn open(bytes: impl AsRef<[u8]> + Send + Sync + 'data) -> Result<Self> {
        Self::salvage(bytes, Limits::default()).intact()
    }

    /// Opens whatever can be reached. What cannot is listed as [`damage`](Self::damage).
    pub fn salvage(bytes: impl AsRef<[u8]> + Send + Sync + 'data, limits: Limits) -> Self {
        let index = walk::index(bytes.as_ref(), limits);
        Self { bytes: Box::new(bytes), index }
    }

    /// Adds the device code that lies among a program's data with no table to
    /// [register](Image::is_registered) it. Those images come last, so the others keep their IDs.
    ///
    /// This reads all of the program's data, which opening does not.
    #[cfg(feature = "host")]
    #[must_use]
    pub fn search(self) -> Self {
        let index = search::extend(self.index, (*self.bytes).as_ref());
        Self { index, ..self }
    }

    /// The file itself, or its first damage.
    pub fn intact(self) -> Result<Self> {
        match self.damage().first() {
            Some(error) => Err(error.clone()),
            None => Ok(self),
        }
    }

    /// What was wrong in the headers, in file order: the first 1,000 errors, and then one that
    /// says so.
    pub fn damage(&self) -> &[Error] {
        self.index.damage.errors()
    }

    /// The limits that it was opened within.
    pub fn limits(&self) -> Limits {
        self.index.limits
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// The outermost format, where a SYCLBIN in its envelope counts as a SYCLBIN. `None` for a
    /// file that is not device code.
    pub fn format(&self) -> Option<Format> {
        let mut containers = self.containers();
        match (containers.next()?.format(), containers.next()) {
            (Format::OffloadBinary, Some(inner)) if inner.format() == Format::Syclbin => {
                Some(Format::Syclbin)
            }
            (outer, _) => Some(outer),
        }
    }

    /// The state of the file's first SYCLBIN. Other formats have none.
    pub fn state(&self) -> Result<Option<State>> {
        let first = self.containers().find(|container| container.format() == Format::Syclbin);
        first.map_or(Ok(None), |container| container.state())
    }

    /// The oneAPI release whose form the file has, if it shows one. Where several share that form,
    /// it is the oldest.
    pub fn release(&self) -> Option<Release> {
        let stated = self.containers().find_map(|container| container.release());
        stated.or_else(|| self.distinct_images().find_map(|image| image.known_release()))
    }

    /// Every image in file order, and then any that a search has added.
    pub fn images(&self) -> impl ExactSizeIterator<Item = Image<'_>> + Clone {
        self.index.images.iter().map(|record| Image::new(self, record))
    }

    /// Every image that is not a [repeat](Image::repeats). Work on these is linear in the file's size.
    pub fn distinct_images(&self) -> impl Iterator<Item = Image<'_>> + Clone {
        self.images().filter(|image| image.repeats().is_none())
    }

    /// The image with this ID.
    pub fn image(&self, id: ImageId) -> Option<Image<'_>> {
        let images = &self.index.images;
        // Only damaged images leave gaps among the IDs.
        let record = images
            .get(id.0)
            .filter(|record| record.id == id)
            .or_else(|| images.get(images.binary_search_by_key(&id, |record| record.id).ok()?))?;
        Some(Image::new(self, record))
    }

    /// Every container, each before those inside it.
    pub fn containers(&self) -> impl ExactSizeIterator<Item = Container<'_>> {
        (0..self.index.containers.len()).map(|position| Container::new(self, position))
    }

    fn region(&self, span: Span) -> Region<'_> {
        let stream = match span.stream.checked_sub(1) {
            Some(own) => &self.index.streams[own],
            None => self.bytes(),
        };
        // A mapped file's `as_ref` gives the same bytes each time; an odd one must not panic.
        Region::new(stream).tail(span.start as u64).head(span.size as u64)
    }
}

impl fmt::Debug for Binary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binary")
            .field("format", &self.format())
            .field("size", &self.bytes().len())
            .field("images", &self.images().len())
            .finish_non_exhaustive()
    }
}
