//! The device code of a linked ELF file: which of it can move, and the tables that point at it.

mod compress;
mod write;

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::bundles::StoredBundle;
use super::pools::Pools;
use super::slot::{self, Slot};
use crate::edit::Result;
use crate::edit::writers::elf::{Headers, WORD, refusal};
use crate::host::{Descriptor, HostFile};
use crate::payload::PayloadKind;
use crate::region::Region;
use crate::{Binary, Budget, Container, Format, Image};

/// How the symbols behind `sycl::build`, `sycl::compile` and `sycl::link` start.
const BUNDLE_BUILDERS: [&str; 3] = [
    "_ZN4sycl3_V16detail10build_impl",
    "_ZN4sycl3_V16detail12compile_impl",
    "_ZN4sycl3_V16detail9link_impl",
];

pub(super) struct Library<'a> {
    binary: &'a Binary<'a>,
    file: Headers<'a>,
    /// With the slot of each record whose code can move.
    descriptors: Vec<(Descriptor, Vec<Option<Slot<'a>>>)>,
    /// The fatbins and bundles that can move.
    fatbins: Vec<Fatbin<'a>>,
    pools: Pools,
}

/// What is handed to CUDA's or HIP's runtime.
struct Fatbin<'a> {
    addresses: Range<u64>,
    /// The addresses of the pointers to it.
    pointers: Vec<u64>,
    code: FatbinCode<'a>,
}

enum FatbinCode<'a> {
    Cuda(Slot<'a>),
    Hip(StoredBundle<'a>),
}

/// The images in one place of the file, and the container that they lie in there.
type Piece<'a> = (Option<Container<'a>>, Vec<Image<'a>>);

impl<'a> Library<'a> {
    pub(super) fn of(binary: &'a Binary<'a>) -> Result<Self> {
        let file = Headers::parse(binary.bytes())?;
        let root = binary.containers().next().expect("a linked file is a container");
        let mut host = host_of(binary);
        let budget = Budget::new(Region::new(binary.bytes()), binary.limits());
        let descriptors = host.descriptors(&budget)?;

        let records = descriptors.iter().flat_map(|descriptor| &descriptor.records);
        let stored = records.map(|record| file.memory(&record.code()).unwrap_or_default());
        let images = Vec::from_iter(binary.images());
        let mut slots = slot::slots(stored, root, &images).into_iter();
        let mut with_slots = |descriptor: Descriptor| {
            let own = slots.by_ref().take(descriptor.records.len());
            let own = own.map(|slot| Some(slot).filter(|slot| !slot.images.is_empty())).collect();
            (descriptor, own)
        };
        let descriptors = descriptors.into_iter().map(&mut with_slots).collect();

        let pieces = pieces(binary, &file, root);
        let mut pointers = HashMap::<u64, Vec<u64>>::default();
        host.fatbin_pointers()
            .into_iter()
            .for_each(|(at, to)| pointers.entry(to).or_default().push(at));
        let fatbins = pieces.iter().filter_map(|(&(start, end), piece)| {
            let pointers = pointers.remove(&start)?;
            Some(Fatbin { addresses: start..end, pointers, code: FatbinCode::of(piece)? })
        });
        let (fatbins, pools) = (fatbins.collect(), Pools::default());
        let mut library = Self { binary, file, descriptors, fatbins, pools };
        let all = Vec::from_iter(pieces.into_keys().map(|(start, end)| start..end));
        library.pin(&mut host, &all)?;
        library.pools = Pools::of(&library.file, &library.movable(), &all);
        Ok(library)
    }

    /// The addresses of the code that can move, sorted.
    fn movable(&self) -> Vec<Range<u64>> {
        let records = self.descriptors.iter().flat_map(|(it, slots)| it.records.iter().zip(slots));
        let images = records.filter(|(_, slot)| slot.is_some()).map(|(record, _)| record.code());
        let mut all =
            Vec::from_iter(images.chain(self.fatbins.iter().map(|it| it.addresses.clone())));
        all.sort_unstable_by_key(|range| (range.start, range.end));
        all.dedup();
        all
    }

    /// Leaves alone the code that anything but its own tables may refer to. `all` has the
    /// addresses of all device code, sorted.
    fn pin(&mut self, host: &mut HostFile<'_>, all: &[Range<u64>]) -> Result<()> {
        let movable = self.movable();
        let is_data =
            |range| self.file.section_at(range).is_some_and(|it| self.file.sections[it].is_data());
        if !all.is_sorted_by(|a, b| a.end <= b.start)
            || !movable.is_sorted_by(|a, b| a.end <= b.start)
        {
            return Err(refusal("its images overlap"));
        }
        let arrays = self.descriptors.iter().map(|(descriptor, _)| descriptor.array.clone());
        let pointers = self.fatbins.iter().flat_map(|it| &it.pointers).map(|&at| at..at + WORD);
        let tables = arrays.chain(pointers).chain(host.image_table());
        let tables = HashSet::from_iter(tables.flat_map(|table| table.step_by(WORD as usize)));
        let mut pinned = HashSet::from_iter(movable.iter().filter(|it| !is_data(it)).cloned());
        let around = |address: u64| {
            let range = movable.get(movable.partition_point(|range| range.end <= address))?;
            range.contains(&address).then(|| range.clone())
        };
        for reference in self.file.references()? {
            let is_foreign = reference.place.is_none_or(|place| !tables.contains(&place));
            pinned.extend(reference.place.and_then(around));
            pinned.extend(reference.target.filter(|_| is_foreign).and_then(around));
        }
        // Of a record's pointers, only those to its code follow that code when it moves.
        for record in self.descriptors.iter().flat_map(|(descriptor, _)| &descriptor.records) {
            for address in host.descriptions(record)?.into_iter().filter(|&it| it != 0) {
                if self.file.may_change(address) || tables.contains(&(address / WORD * WORD)) {
                    let why = format!("an image is described at {address:#x}, outside its data");
                    return Err(refusal(why));
                }
                pinned.extend(around(address));
            }
        }
        self.fatbins.retain(|fatbin| !pinned.contains(&fatbin.addresses));
        for (descriptor, slots) in &mut self.descriptors {
            for (record, slot) in descriptor.records.iter().zip(slots) {
                slot.take_if(|_| pinned.contains(&record.code()));
            }
        }
        Ok(())
    }

    /// The slots of its SYCL images.
    pub(super) fn registered(&self) -> impl Iterator<Item = &Slot<'a>> {
        self.descriptors.iter().flat_map(|(_, slots)| slots).flatten()
    }

    /// The slots of CUDA's fatbins. The program registers each, so none can go.
    pub(super) fn cuda_fatbins(&self) -> impl Iterator<Item = &Slot<'a>> {
        self.fatbins.iter().filter_map(|fatbin| match &fatbin.code {
            FatbinCode::Cuda(slot) => Some(slot),
            FatbinCode::Hip(_) => None,
        })
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = &Slot<'a>> {
        let bundles = self.fatbins.iter().filter_map(|fatbin| match &fatbin.code {
            FatbinCode::Cuda(_) => None,
            FatbinCode::Hip(bundle) => Some(bundle.slots()),
        });
        self.registered().chain(self.cuda_fatbins()).chain(bundles.flatten())
    }

    pub(super) fn file(&self) -> &Headers<'a> {
        &self.file
    }

    /// Whether its host code builds kernel bundles itself. Only SPIR-V can start such a bundle, and
    /// the file does not show which kernels it is for.
    pub(super) fn builds_bundles(&self) -> bool {
        BUNDLE_BUILDERS.into_iter().any(|builder| self.file.imports(builder))
    }

    /// Upstream clang has the same records, for a runtime that knows neither native code nor zstd.
    pub(super) fn is_for_intel_runtime(&self) -> bool {
        let mut images = self.registered().flat_map(|slot| &slot.images);
        images.any(|image| image.salvage_interface().is_in_library())
    }
}

impl<'a> FatbinCode<'a> {
    fn of((container, images): &Piece<'a>) -> Option<Self> {
        match (container, &images[..]) {
            (Some(bundle), _) => StoredBundle::of(*bundle, images).map(Self::Hip),
            (None, [image]) if image.kind() == Ok(PayloadKind::CudaFatbin) => {
                Some(Self::Cuda(Slot {
                    stored: image.stored(),
                    images: images.clone(),
                    is_nested: false,
                }))
            }
            _ => None,
        }
    }
}

fn host_of<'a>(binary: &'a Binary<'a>) -> HostFile<'a> {
    HostFile::parse(Region::new(binary.bytes()), Format::ElfLinked)
}

/// All the device code that is loaded, by its first and last address.
fn pieces<'a>(
    binary: &'a Binary<'a>,
    file: &Headers<'_>,
    root: Container<'a>,
) -> BTreeMap<(u64, u64), Piece<'a>> {
    let addresses = |offset: u64, size: u64| {
        file.address_of(offset).filter(|_| size > 0).map(|start| (start, start + size))
    };
    let mut pieces = BTreeMap::<_, Piece<'a>>::new();
    // A bundle may have no images left.
    for container in binary.containers().filter(|it| it.format() != Format::Section) {
        let is_section =
            |it: Container<'_>| it.format() == Format::Section && it.parent() == Some(root);
        if container.parent().is_some_and(|parent| parent == root || is_section(parent)) {
            let place = addresses(container.offset(), container.size());
            pieces.extend(place.map(|place| (place, (Some(container), Vec::new()))));
        }
    }
    for image in binary.images() {
        let place = match slot::containers_within(&image, root).last() {
            Some(container) => addresses(container.offset(), container.size()),
            None => addresses(image.offset(), image.stored().len() as u64),
        };
        place.into_iter().for_each(|place| pieces.entry(place).or_default().1.push(image));
    }
    pieces
}
