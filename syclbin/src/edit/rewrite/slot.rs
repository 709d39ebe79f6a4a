//! The places for code that a file's tables have, and what becomes of each.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::Range;

use foldhash::HashMap;

use crate::edit::Part;
use crate::edit::model::PartCode;
use crate::emit::Contents;
use crate::{Container, Format, Image, ImageId};

/// What one image record, bundle entry or fatbin record points at.
pub(super) struct Slot<'a> {
    pub(super) stored: &'a [u8],
    pub(super) images: Vec<Image<'a>>,
    /// Whether its images lie in a container of their own, which stays or goes as a whole.
    pub(super) is_nested: bool,
}

/// The parts that are to be written, by the image that each comes from.
pub(super) struct Kept<'r, 'a> {
    own: HashMap<ImageId, &'r Part<'a>>,
    built: HashMap<ImageId, Vec<&'r Part<'a>>>,
}

impl<'r, 'a> Kept<'r, 'a> {
    pub(super) fn of(parts: &'r [Part<'a>]) -> Self {
        let mut kept = Self { own: HashMap::default(), built: HashMap::default() };
        for (image, part) in parts.iter().filter_map(|part| Some((part.image()?.id(), part))) {
            match part.is_built() {
                true => kept.built.entry(image).or_default().push(part),
                false => drop(kept.own.insert(image, part)),
            }
        }
        kept
    }

    pub(super) fn part(&self, image: &Image<'_>) -> Option<&'r Part<'a>> {
        self.own.get(&image.repeats().unwrap_or(image.id())).copied()
    }

    /// The code that was built from an image, and is to lie beside it.
    pub(super) fn built_from(&self, image: &Image<'_>) -> &[&'r Part<'a>] {
        self.built.get(&image.id()).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Slot<'a> {
    /// Its image, unless it holds a container or nothing.
    pub(super) fn image(&self) -> Option<Image<'a>> {
        self.images.first().copied().filter(|_| !self.is_nested)
    }

    pub(super) fn stays(&self, kept: &Kept<'_, 'a>) -> bool {
        self.images.is_empty() || self.images.iter().any(|image| kept.part(image).is_some())
    }

    /// Its part, if that has other code than the file.
    pub(super) fn changed<'r>(&self, kept: &Kept<'r, 'a>) -> Option<&'r Part<'a>> {
        kept.part(&self.image()?).filter(|part| !matches!(part.code, PartCode::Image(_)))
    }

    /// Its new bytes, unless it goes.
    pub(super) fn contents<'r>(&self, kept: &Kept<'r, 'a>) -> Option<Contents<'r>> {
        let stored = || Contents::of(self.stored);
        self.stays(kept)
            .then(|| self.changed(kept).map_or_else(stored, |part| part.code.contents()))
    }
}

/// The containers around an image that lie inside `parent`, innermost first. Sections do not count.
pub(super) fn containers_within<'a>(
    image: &Image<'a>,
    parent: Container<'a>,
) -> impl Iterator<Item = Container<'a>> {
    let all = successors(Some(image.container()), Container::parent);
    let is_own_section =
        move |it: &Container<'a>| it.format() == Format::Section && it.parent() == Some(parent);
    all.take_while(move |it| *it != parent && !is_own_section(it))
}

pub(super) fn span(bytes: &[u8]) -> Range<usize> {
    bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()
}

/// A slot for each of the places in `parent` that are `stored`, with those of `images` that lie
/// there. Places with the same bytes get equal shares of their images, in order.
pub(super) fn slots<'a>(
    stored: impl IntoIterator<Item = &'a [u8]>,
    parent: Container<'a>,
    images: &[Image<'a>],
) -> Vec<Slot<'a>> {
    let empty = |stored| Slot { stored, images: Vec::new(), is_nested: false };
    let mut slots = Vec::from_iter(stored.into_iter().map(empty));
    let mut places = BTreeMap::<_, (Vec<usize>, Vec<Image<'a>>)>::new();
    for (index, slot) in slots.iter().enumerate() {
        places.entry((span(slot.stored).start, span(slot.stored).end)).or_default().0.push(index);
    }
    for image in images {
        let outermost = containers_within(image, parent).last();
        let own = span(outermost.map_or(image.stored(), |container| container.region().bytes));
        let place = match outermost {
            None => places.get_mut(&(own.start, own.end)),
            Some(_) => {
                let before = places.range_mut(..=(own.start, usize::MAX)).next_back();
                before.filter(|((_, end), _)| own.end <= *end).map(|(_, place)| place)
            }
        };
        place.into_iter().for_each(|(_, found)| found.push(*image));
    }
    for (indices, found) in places.into_values().filter(|(_, found)| !found.is_empty()) {
        for (&index, share) in indices.iter().zip(found.chunks(found.len().div_ceil(indices.len())))
        {
            slots[index].images = share.to_vec();
            slots[index].is_nested = containers_within(&share[0], parent).next().is_some();
        }
    }
    slots
}
