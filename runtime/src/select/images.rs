//! An inventory as the library's linker sees it.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use foldhash::HashMap;
use syclbin::fit::{self, Delivery, Fit, Unfit};
use syclbin::interface::{Interface, SymbolKind};
use syclbin::link::Images;
use syclbin::target::Profile;

use super::Inventory;
use crate::{CodeFile, DeviceInfo, ImageRef, LinkMode};

/// After asking this many files for names, one table of all their names pays.
const ASKED_BEFORE_TABLE: usize = 4096;

pub(super) struct InventoryImages<'a> {
    pub(super) inventory: &'a Inventory,
    pub(super) device: &'a DeviceInfo,
    /// Whether Intel's runtime loads the libraries, and not this crate.
    is_shipped: bool,
    asked: Cell<usize>,
    /// The files that have each export and each set of virtual functions.
    by_name: OnceCell<HashMap<&'a str, Vec<&'a CodeFile>>>,
}

const LINKED_BY: [SymbolKind; 2] = [SymbolKind::Export, SymbolKind::VirtualSet];

impl<'a> InventoryImages<'a> {
    pub(super) fn new(inventory: &'a Inventory, device: &'a DeviceInfo, is_shipped: bool) -> Self {
        Self { inventory, device, is_shipped, asked: Cell::new(0), by_name: OnceCell::new() }
    }

    fn by_name(&self) -> &HashMap<&'a str, Vec<&'a CodeFile>> {
        self.by_name.get_or_init(|| {
            let mut table: HashMap<&str, Vec<&CodeFile>> = HashMap::default();
            for file in &self.inventory.files {
                for name in LINKED_BY.into_iter().flat_map(|kind| file.names(kind)) {
                    let files = table.entry(name).or_default();
                    files.extend((files.last() != Some(&file)).then_some(file));
                }
            }
            table
        })
    }
}

impl Images<'static> for InventoryImages<'_> {
    type Image = ImageRef;

    fn holders(&self, kind: SymbolKind, name: &str) -> Vec<ImageRef> {
        self.asked.update(|asked| asked + self.inventory.files.len());
        if self.asked.get() < ASKED_BEFORE_TABLE || !LINKED_BY.contains(&kind) {
            return self.inventory.holders(kind, name);
        }
        let files = self.by_name().get(name).into_iter().flatten();
        files.flat_map(|file| file.holders(kind, name)).collect()
    }

    fn interface(&self, image: &ImageRef) -> Arc<Interface<'static>> {
        image.interface()
    }

    fn fit(
        &self,
        image: &ImageRef,
        interface: &Interface<'static>,
        device: &Profile,
    ) -> Result<Fit, Unfit> {
        let runs = |member: usize| {
            let code = || image.image().payload().ok()?.members().ok()?.get(member)?.bytes().ok();
            self.device.probe.as_ref().zip(code()).is_some_and(|(probe, code)| probe.0(&code))
        };
        let delivery = match self.device.probe {
            Some(_) if device.arch.is_none() => Delivery::Probed(&runs),
            _ if self.is_linked_by_intel(interface) => Delivery::AsStored,
            _ => Delivery::Checked,
        };
        let fit = fit::fit(interface, device, delivery)?;
        if self.inventory.constants.rule_out(interface) {
            return Err(Unfit::OtherConstants);
        }
        Ok(fit)
    }

    fn file(&self, image: &ImageRef) -> usize {
        image.identity().0
    }

    fn stored<'s>(&self, image: &'s ImageRef) -> [&'s [u8]; 2] {
        [image.image().stored(), image.image().property_text().text()]
    }

    fn code<'s>(&self, image: &'s ImageRef) -> Option<&'s [u8]> {
        image.code().ok()
    }

    fn links_fast(&self) -> bool {
        self.inventory.link_mode == LinkMode::Fast
    }

    fn is_linked_by_intel(&self, interface: &Interface<'static>) -> bool {
        self.is_shipped && interface.is_in_library()
    }

    fn is_in_source(&self, name: &str) -> bool {
        self.inventory.source_of(name).is_some()
    }
}
