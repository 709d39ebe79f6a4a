//! Gives every byte of a file to one owner, however its parts overlap.

use std::ops::Range;

use foldhash::HashSet;

use crate::identical::Rereadable;
use crate::{Binary, Image};

pub(super) struct Layout<'a> {
    /// The first image of each payload, in the order of their bytes.
    images: Vec<Image<'a>>,
    /// The bytes of property text.
    pub(super) properties: u64,
    /// The bytes that are neither that nor code.
    pub(super) rest: u64,
}

impl<'a> Layout<'a> {
    pub(super) fn of(binary: &'a Binary<'_>) -> Self {
        let file = binary.bytes();
        let mut places = HashSet::default();
        let mut images: Vec<Image<'_>> =
            binary.distinct_images().filter(|image| places.insert(image.place())).collect();
        images.sort_by_key(|image| (image.footprint().start, image.footprint().end));

        let texts = binary.distinct_images().flat_map(|image| {
            [Some(image.property_text()), image.filing().map(|(_, labels)| labels)]
        });
        // Text that was expanded, or made from a host's tables, is not in the file.
        let in_file =
            texts.flatten().filter(|text| file.as_ptr_range().contains(&text.text().as_ptr()));
        let mut known: Vec<Range<usize>> = images.iter().map(Image::footprint).collect();
        let code: u64 = known.iter().cloned().map(unclaimed()).sum();
        known.extend(in_file.map(|text| text.region().range()));
        known.sort_unstable_by_key(|range| range.start);
        let known: u64 = known.into_iter().map(unclaimed()).sum();
        Self { images, properties: known - code, rest: file.len() as u64 - known }
    }

    /// The bytes of each payload or compressed container, and the images in them.
    pub(super) fn code(&self) -> impl Iterator<Item = (u64, &[Image<'a>])> {
        let mut claim = unclaimed();
        let groups = self.images.chunk_by(|one, other| one.footprint() == other.footprint());
        groups.map(move |images| (claim(images[0].footprint()), images))
    }
}

/// For ranges in the order of their starts, counts the bytes that no earlier one has.
fn unclaimed() -> impl FnMut(Range<usize>) -> u64 {
    let mut end = 0;
    move |range| {
        let start = range.start.max(end);
        end = end.max(range.end);
        end.saturating_sub(start) as u64
    }
}
