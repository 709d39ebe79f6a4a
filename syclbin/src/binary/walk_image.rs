//! Indexes images, and tells those that point at the same bytes.

use std::collections::hash_map::Entry;
use std::sync::OnceLock;

use super::index::{Description, ImageRecord, PayloadRecord, Span};
use super::walk::{Nesting, Walker};
use super::{Format, ImageId};
use crate::Result;
use crate::compression::Codec;
use crate::payload::{self, PayloadKind};
use crate::region::Region;

impl Walker {
    /// Records device code that is a whole file or archive member.
    pub(super) fn bare_image(&mut self, mut code: Region<'_>, outer: &Nesting) -> Result<()> {
        let nesting = self.enter(Format::Payload, code, outer)?;
        // A copy of a program's `.nv_fatbin` section is a run of fatbins.
        while let Ok(fatbin) = payload::first_fatbin(code) {
            let rest = self.skip_padding(code.tail(fatbin.len()))?;
            if PayloadKind::of(rest.bytes) != PayloadKind::CudaFatbin {
                break;
            }
            self.image(fatbin, &nesting)?;
            code = rest;
        }
        self.image(code, &nesting)
    }

    /// Records an uncompressed image.
    pub(super) fn image(&mut self, stored: Region<'_>, nesting: &Nesting) -> Result<()> {
        self.stored_image(stored, None, stored.len(), nesting)
    }

    /// Records an image whose code has `size` bytes once it is expanded.
    pub(super) fn stored_image(
        &mut self,
        stored: Region<'_>,
        codec: Option<Codec>,
        size: u64,
        nesting: &Nesting,
    ) -> Result<()> {
        self.count(stored)?;
        let span = Span::of(stored, nesting.stream);
        let known = self.payloads.get(&span).copied();
        if codec.is_some() && known.is_none() {
            self.budget.count_expansion(size, stored)?;
        }
        let (id, description) = (self.next_id(), nesting.description.clone());
        let repeats = known.and_then(|payload| self.find_twin(payload, &description, id));
        if repeats.is_none() {
            let metadata = description.properties.size
                + description.filing.map_or(0, |filing| filing.metadata.size);
            self.spend_metadata(metadata as u64, stored, nesting)?;
            self.spend(if known.is_some() { 0 } else { stored.len() }, stored)?;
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
        let container = nesting.container.unwrap_or_default();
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
                self.index.sharers += 1;
                None
            }
        }
    }

    /// Hands out an image's number. Call it for a damaged image too, so that later ones keep theirs.
    pub(super) fn next_id(&mut self) -> ImageId {
        self.index.ids += 1;
        ImageId(self.index.ids - 1)
    }

    /// Makes room for `images` more, a number that the size of a checked table bounds.
    pub(super) fn reserve(&mut self, images: usize) {
        self.index.images.reserve(images);
        self.index.payloads.reserve(images);
        self.payloads.reserve(images);
    }
}
