//! Images that are all at hand.

use std::sync::Arc;

use foldhash::HashMap;

use super::Images;
use crate::fit::{self, Delivery, Fit, Unfit};
use crate::interface::{Interface, SymbolKind};
use crate::target::Profile;

/// The images of one file or draft, each known by its position. Only what linking looks for is
/// indexed: exports and sets of virtual functions.
pub(crate) struct List<'a> {
    images: Vec<Arc<Interface<'a>>>,
    holders: HashMap<(SymbolKind, Box<str>), Vec<usize>>,
    delivery: Delivery<'static>,
}

impl<'a> List<'a> {
    pub(crate) fn new(
        images: impl IntoIterator<Item = Interface<'a>>,
        delivery: Delivery<'static>,
    ) -> Self {
        let images = Vec::from_iter(images.into_iter().map(Arc::new));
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

    pub(crate) fn images(&self) -> &[Arc<Interface<'a>>] {
        &self.images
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
        fit::fit(interface, device, self.delivery)
    }

    fn is_linked_by_intel(&self, interface: &Interface<'a>) -> bool {
        matches!(self.delivery, Delivery::AsStored) && interface.is_from_compiler
    }
}
