//! Places a library's new code, and points its tables there.

use foldhash::{HashMap, HashSet};

use super::{FatbinCode, Library, host_of};
use crate::compression::{self, Codec, ZSTD_MAGIC};
use crate::edit::rewrite::pools::Item;
use crate::edit::rewrite::slot::{Kept, Slot};
use crate::edit::writers::elf::{Editor, Output, Word};
use crate::edit::writers::registrations::{self, Tables};
use crate::edit::{Part, Result};
use crate::emit::Contents;
use crate::host::{HostFile, ImageRecord};
use crate::identical::Rereadable;
use crate::target::Triple;

/// A record of the new file.
struct Entry<'r, 'a> {
    record: ImageRecord,
    /// The index of its item, unless its code stays where it is.
    item: Option<usize>,
    /// Its part, if that was built beside the record's own image.
    built: Option<&'r Part<'a>>,
}

/// The code of the new file.
#[derive(Default)]
struct Items<'r> {
    all: Vec<Item<'r>>,
    /// For each, its size once expanded, and whether it is compressed.
    expanded: Vec<(u64, bool)>,
    /// Records that shared their code go on sharing it.
    by_source: HashMap<((usize, usize), bool), usize>,
}

impl<'a> Library<'a> {
    pub(crate) fn lay_out<'r>(
        &'r self,
        kept: &Kept<'r, 'a>,
        compresses: bool,
    ) -> Result<Output<'r>> {
        let (mut editor, mut items) = (Editor::new(&self.file)?, Items::default());
        let (mut entries, plain) =
            (Vec::new(), compresses.then(|| self.incompressible(kept)).transpose()?);
        for (descriptor, slots) in &self.descriptors {
            let mut own = Vec::new();
            for (record, slot) in descriptor.records.iter().zip(slots) {
                match slot {
                    Some(slot) => {
                        let image = slot.image().zip(plain.as_ref());
                        let compresses = image.is_some_and(|(it, plain)| !plain.contains(&it.id()));
                        items.add_slot(record, slot, kept, compresses, &mut own)?;
                    }
                    None => own.push(Entry { record: record.clone(), item: None, built: None }),
                }
            }
            entries.push(own);
        }
        let first_fatbin = items.all.len();
        for fatbin in &self.fatbins {
            let contents = match &fatbin.code {
                FatbinCode::Cuda(slot) => slot.contents(kept).expect("pruning only empties it"),
                FatbinCode::Hip(bundle) => bundle.contents(kept)?,
            };
            items.all.push(Item {
                contents,
                origin: Some(fatbin.addresses.start),
                may_leave: false,
            });
        }
        let sizes = Vec::from_iter(items.all.iter().map(|item| item.contents.size()));
        let addresses = self.pools.fill(&self.file, &mut editor, items.all)?;

        for (fatbin, &address) in self.fatbins.iter().zip(&addresses[first_fatbin..]) {
            for &place in &fatbin.pointers {
                editor.write_words(place, &[Word::Pointer(address)])?;
            }
        }
        let (mut host, mut tables) = (host_of(self.binary), Tables::new(&editor));
        for ((descriptor, _), entries) in self.descriptors.iter().zip(entries) {
            let mut records = Vec::new();
            for Entry { mut record, item, built } in entries {
                item.inspect(|&item| {
                    record.set_code(addresses[item]..addresses[item] + sizes[item])
                });
                built.map(|part| relabel(&mut record, part, &mut host, &mut tables)).transpose()?;
                records.push(record);
            }
            tables.describe(&mut editor, descriptor, &records)?;
        }
        tables.finish(&mut editor)?;

        if let Some(table) = host.image_table() {
            let moved = HashSet::from_iter(self.movable().into_iter().map(|range| range.start));
            let mut listed = host.words(&table)?.as_chunks().0.to_vec();
            listed.retain(|&[address, _]| address != 0 && !moved.contains(&address));
            listed.extend(addresses.iter().zip(items.expanded).map(|(&at, (size, _))| [at, size]));
            registrations::list_images(&mut editor, &self.file, table, &listed)?;
        }
        editor.finish()
    }
}

impl<'r> Items<'r> {
    /// Adds what stays of a record, and what was built from it.
    fn add_slot<'a>(
        &mut self,
        record: &ImageRecord,
        slot: &Slot<'a>,
        kept: &Kept<'r, 'a>,
        compresses: bool,
        entries: &mut Vec<Entry<'r, 'a>>,
    ) -> Result<()> {
        let was_compressed = slot.stored.starts_with(ZSTD_MAGIC);
        let own = slot.image().and_then(|image| kept.part(&image));
        let compresses = compresses || was_compressed;
        let origin = Some(record.code().start);
        let mut record = record.clone();
        match own.filter(|_| slot.changed(kept).is_some() || compresses != was_compressed) {
            Some(part) => {
                let item = self.add_part(part, origin, compresses)?;
                let mut record = record.clone();
                record.set_format(self.expanded[item].1);
                entries.push(Entry { record, item: Some(item), built: None });
            }
            None if slot.stays(kept) => {
                let item = Some(self.add_stored(slot.stored, origin)?);
                entries.push(Entry { record: record.clone(), item, built: None });
            }
            None => {}
        }
        for &part in slot.image().iter().flat_map(|image| kept.built_from(image)) {
            let item = self.add_part(part, None, compresses)?;
            record.set_format(self.expanded[item].1);
            entries.push(Entry { record: record.clone(), item: Some(item), built: Some(part) });
        }
        Ok(())
    }

    fn add_stored(&mut self, stored: &'r [u8], origin: Option<u64>) -> Result<usize> {
        let is_compressed = stored.starts_with(ZSTD_MAGIC);
        let source = Some((stored.as_ptr().addr(), stored.len()));
        self.add(source.map(|it| (it, false)), origin, || {
            let region = crate::region::Region::new(stored);
            let size = if is_compressed { compression::zstd_size(region)? } else { region.len() };
            Ok((Contents::of(stored), size, is_compressed))
        })
    }

    fn add_part(
        &mut self,
        part: &'r Part<'_>,
        origin: Option<u64>,
        compresses: bool,
    ) -> Result<usize> {
        self.add((&part.code).place().map(|it| (it, compresses)), origin, || {
            let (plain, size) = (part.code.contents(), part.code.size());
            if !compresses {
                return Ok((plain, size, false));
            }
            let source = plain.clone();
            let small =
                Contents::remade(move || compression::compress(Codec::Zstd, &source.bytes()?))?;
            Ok(if small.size() < size { (small, size, true) } else { (plain, size, false) })
        })
    }

    fn add(
        &mut self,
        source: Option<((usize, usize), bool)>,
        origin: Option<u64>,
        make: impl FnOnce() -> Result<(Contents<'r>, u64, bool)>,
    ) -> Result<usize> {
        if let Some(&known) = source.and_then(|source| self.by_source.get(&source)) {
            return Ok(known);
        }
        let (contents, size, is_compressed) = make()?;
        self.by_source.extend(source.map(|source| (source, self.all.len())));
        self.all.push(Item { contents, origin, may_leave: true });
        self.expanded.push((size, is_compressed));
        Ok(self.all.len() - 1)
    }
}

/// Gives the copy of a record the target, properties and entries of the code that was built.
fn relabel(
    record: &mut ImageRecord,
    built: &Part<'_>,
    host: &mut HostFile<'_>,
    tables: &mut Tables,
) -> Result<()> {
    let old = built.image().expect("it was found by its image").properties()?;
    record.set_target(tables.bytes(Triple::new(built.target()).short().as_bytes()));
    let sets = tables.property_sets(host, record.property_sets(), [&old, &built.properties()])?;
    record.set_property_sets(sets);
    // Only the IR goes on exporting, and an entry that is no export would count as a kernel.
    let exports = old.exports().map(str::as_bytes).collect();
    record.set_entries(tables.entries(host, record.entries(), &exports)?);
    Ok(())
}
