//! Images that are all at hand.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use super::Images;
use crate::fit::{self, Delivery, Fit, Unfit};
use crate::interface::{Interface, SymbolKind};
use crate::target::Profile;

/// The images of one file or draft, each known by its position. Only what linking looks for is
/// indexed: exports and sets of virtual functions.
pub struct List<'a> {
    images: Vec<Arc<Interface<'a>>>,
    holders: HashMap<(SymbolKind, Box<str>), Vec<usize>>,
    delivery: Delivery<'static>,
}

impl<'a> List<'a> {
    /// Images that reach a driver in this way. Those [of a library](Interface::is_in_library) do
    /// so as Intel's runtime delivers them.
    pub fn new(
        images: impl IntoIterator<Item = impl Into<Arc<Interface<'a>>>>,
        delivery: Delivery<'static>,
    ) -> Self {
        let images = Vec::from_iter(images.into_iter().map(Into::<Arc<Interface<'a>>>::into));
        let mut holders: HashMap<_, Vec<usize>> = HashMap::default();
        for (position, image) in images.iter().enumerate() {
            for kind in [SymbolKind::Export, SymbolKind::VirtualSet] {
                for name in image.names(kind) {
                    let known = holders.entry((kind, name.into())).or_default();
                    known.extend((known.last() != Some(&position)).then_some(position));
                }
            }
        }
        Self { images, holders, delivery }
    }

    /// All of them.
    pub fn images(&self) -> &[Arc<Interface<'a>>] {
        &self.images
    }

    /// Whether any of them exports a name or has a set of virtual functions.
    pub(crate) fn can_link(&self) -> bool {
        !self.holders.is_empty()
    }
}

impl fmt::Debug for List<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("List").field("images", &self.images.len()).finish_non_exhaustive()
    }
}

impl<'a> Images<'a> for &List<'a> {
    type Image = usize;

    fn holders(&self, kind: SymbolKind, name: &str) -> Vec<usize> {
        self.holders.get(&(kind, name.into())).cloned().unwrap_or_default()
    }

    fn interface(&self, &image: &usize) -> Arc<Interface<'a>> {
        Arc::clone(&self.images[image])
    }

    fn fit(&self, _: &usize, interface: &Interface<'a>, device: &Profile) -> Result<Fit, Unfit> {
        let is_as_stored = self.is_linked_by_intel(interface);
        fit::fit(interface, device, if is_as_stored { Delivery::AsStored } else { self.delivery })
    }

    fn is_linked_by_intel(&self, interface: &Interface<'a>) -> bool {
        interface.is_in_library()
    }
}
