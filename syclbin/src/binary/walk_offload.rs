//! Indexes OffloadBinaries and the SYCLBINs inside them.

use std::sync::Arc;

use super::index::{Description, Filing, Span};
use super::walk::{Nesting, Walker};
use super::{Format, Labels};
use crate::budget::Budget;
use crate::offload::{Entry, OffloadBinary, Version};
use crate::region::Region;
use crate::sycl::{self, List, Module, ModuleImage, Syclbin};
use crate::{ErrorKind, Result};

/// What a string costs beside its text: about what a reader keeps of it.
const STRING_COST: usize = 64;

impl Walker {
    pub(super) fn offload_run(&mut self, region: Region<'_>, outer: &Nesting) -> Result<()> {
        for binary in OffloadBinary::salvage_run(region) {
            let binary = binary?;
            self.budget.admit_entries(binary.entries().len() as u64, binary.region())?;
            let mut nesting = self.enter(Format::OffloadBinary, binary.region(), outer)?;
            nesting.cut |= self.note(binary.check_size(), &nesting).is_none();
            for entry in binary.entries() {
                self.count(binary.region())?;
                match entry.and_then(|entry| self.entry(&entry, binary.version(), &nesting)) {
                    Ok(()) => {}
                    // Every entry of a draft format would say the same.
                    Err(error) if error.kind() == ErrorKind::Unsupported => return Err(error),
                    damaged => {
                        self.note(damaged, &nesting);
                        self.next_id();
                    }
                }
            }
        }
        Ok(())
    }

    fn entry(&mut self, entry: &Entry<'_>, version: Version, outer: &Nesting) -> Result<()> {
        let image = entry.image_region();
        for string in entry.strings() {
            let (key, value) = string.inspect_err(|_| drop(self.spend(entry.reach(), image)))?;
            self.spend_metadata((STRING_COST + key.len() + value.len()) as u64, image, outer)?;
        }
        sycl::refuse_proposals(entry)?;
        let mut nesting = outer.clone();
        nesting.description.labels = Some(Arc::new(Labels::of_entry(entry)?));
        if let Some(symbols) = entry.string_region("symbols")? {
            let names = kernel_names(symbols)?;
            self.describe(&mut nesting, |text| text.kernel_names(names, symbols))?;
        }
        if image.bytes.starts_with(&sycl::MAGIC) {
            nesting.description.release = sycl::release_of(version, entry.image_kind());
        }
        if entry.is_metadata() || self.descend_if_container(image, &nesting) || !entry.is_whole() {
            return Ok(());
        }
        self.image(image, &nesting)
    }

    pub(super) fn syclbin_run(&mut self, mut region: Region<'_>, outer: &Nesting) -> Result<()> {
        loop {
            let file = Syclbin::salvage(region)?;
            let (own, rest) = file.split();
            self.syclbin(&file, own, outer)?;
            if rest.bytes.iter().all(|&byte| byte == 0) {
                return Ok(());
            }
            region = rest;
        }
    }

    fn syclbin(&mut self, file: &Syclbin<'_>, region: Region<'_>, outer: &Nesting) -> Result<()> {
        let images: usize = List::ALL.iter().map(|&list| file.image_count(list) as usize).sum();
        self.budget.admit_entries((file.modules().len() + images) as u64, region)?;
        let mut nesting = self.enter(Format::Syclbin, region, outer)?;
        nesting.description =
            Description { release: nesting.description.release, ..Description::default() };
        nesting.cut |= self.note(file.check_size(), &nesting).is_none();
        if let Some(global) = self.note(file.properties(), &nesting) {
            self.spend_metadata(global.region().len(), region, outer)?;
        }
        self.reserve(images);
        for module in file.modules() {
            self.count(region)?;
            if let Some(module) = self.note(module, &nesting) {
                self.module(&module, &mut nesting)?;
            }
        }
        Ok(())
    }

    fn module(&mut self, module: &Module<'_>, nesting: &mut Nesting) -> Result<()> {
        let properties = self.note(module.properties(), nesting).map(|text| text.region());
        if let Some(text) = properties {
            nesting.description.properties = Span::of(text, nesting.stream);
            if List::ALL.iter().all(|&list| module.images(list).len() == 0) {
                self.spend_once(text, nesting)?;
            }
        }
        for list in List::ALL {
            for image in module.images(list) {
                let parts = self.note(image.and_then(|image| parts(&image)), nesting);
                let (Some(_), Some((metadata, payload))) = (properties, parts) else {
                    self.count(module.header())?;
                    self.next_id();
                    continue;
                };
                nesting.description.filing =
                    Some(Filing { list, metadata: Span::of(metadata, nesting.stream) });
                // AMD code comes in a bundle. IR does not, and opening need not touch its pages.
                match list {
                    List::Ir => self.image(payload, nesting)?,
                    List::Native => {
                        self.spend(0, payload)?;
                        self.descend(payload, nesting)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// The names in upstream clang's `symbols` string: lines, or a count and a table of ranges.
fn kernel_names(symbols: Region<'_>) -> Result<Vec<&[u8]>> {
    const WHAT: &str = "the list of symbols";
    if !symbols.bytes.contains(&0) {
        let lines = symbols.bytes.split(|&byte| byte == b'\n');
        return Ok(lines.filter(|line| !line.is_empty()).collect());
    }
    let field = |index: u64| symbols.read::<u32>(index * 4, WHAT).map(u64::from);
    let mut budget = Budget::of(symbols);
    let name =
        |index| budget.visit(symbols.slice(field(2 * index + 1)?, field(2 * index + 2)?, WHAT)?);
    (0..field(0)?).map(name).map(|name| Ok(name?.bytes)).collect()
}

/// An image's metadata and payload.
fn parts<'data>(image: &ModuleImage<'data>) -> Result<(Region<'data>, Region<'data>)> {
    Ok((image.properties()?.region(), image.payload_region()?))
}
