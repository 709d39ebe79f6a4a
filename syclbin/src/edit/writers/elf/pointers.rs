//! The words that the loader relocates, and changes to them.

use std::collections::BTreeMap;
use std::ops::Range;

use object::read::elf::RelrIterator;
use object::{I64, LittleEndian as LE, U64, elf, pod};

use super::headers::{Headers, RawHeader};
use super::{WORD, refusal};
use crate::edit::Result;

pub(super) type Rela = elf::Rela64<LE>;

/// A pointer that the loader makes.
pub(crate) struct Reference {
    /// Where it is stored. An exported symbol has no such place.
    pub(crate) place: Option<u64>,
    /// Where it leads, unless that is up to a symbol.
    pub(crate) target: Option<u64>,
}

pub(super) struct Pointers<'a> {
    is_fixed: bool,
    table: &'a [Rela],
    /// The addresses of packed relocations (RELR), whose targets are stored in place. Sorted.
    packed: Vec<u64>,
    /// The addresses of relocations that are not relative. Sorted.
    symbolic: Vec<u64>,
    /// The addresses of all relocations. Sorted.
    places: Vec<u64>,
    /// New targets by address, with 0 for a word that is no pointer.
    changes: BTreeMap<u64, u64>,
}

fn is_relative(entry: &Rela) -> bool {
    entry.r_type(LE, false) == elf::R_X86_64_RELATIVE
}

impl<'a> Pointers<'a> {
    pub(super) fn read(file: &Headers<'a>) -> Result<Self> {
        let table = file.entries::<Rela>(file.relocations())?;
        // No linker writes one. The loader would apply it, and the reader has not.
        if table.iter().any(|entry| is_relative(entry) && entry.r_sym(LE, false) != 0) {
            return Err(refusal("a relative relocation names a symbol"));
        }
        let symbolic = table.iter().filter(|entry| !is_relative(entry));
        let mut symbolic = Vec::from_iter(symbolic.map(|entry| entry.r_offset.get(LE)));
        let mut packed = file.packed_relocations()?;
        packed.sort_unstable();
        symbolic.sort_unstable();
        let mut places = Vec::from_iter(table.iter().map(|entry| entry.r_offset.get(LE)));
        places.extend(&packed);
        places.sort_unstable();
        let (is_fixed, changes) = (file.is_fixed(), BTreeMap::new());
        Ok(Self { is_fixed, table, packed, symbolic, places, changes })
    }

    pub(super) fn is_packed(&self, address: u64) -> bool {
        self.packed.binary_search(&address).is_ok()
    }

    pub(super) fn set(&mut self, address: u64, target: u64) -> Result<()> {
        if self.symbolic.binary_search(&address).is_ok() {
            return Err(refusal(format!("its table at {address:#x} refers to a symbol")));
        }
        // The loader would write such a relocation over a part of the new word.
        let first = self.places.partition_point(|place| place.saturating_add(WORD) <= address);
        let mut overlapping = self.places[first..].iter().take_while(|&&it| it < address + WORD);
        if overlapping.any(|&place| place != address) {
            return Err(refusal(format!("a relocation lies across its table at {address:#x}")));
        }
        if !self.is_fixed && !self.is_packed(address) {
            self.changes.insert(address, target);
        }
        Ok(())
    }

    /// The new table, and how many relative entries it starts with. `None` if it is as it was.
    pub(super) fn rebuild(&mut self) -> Option<(Vec<u8>, u64)> {
        let relative = |(place, target): (u64, u64)| {
            (target != 0).then(|| Rela {
                r_offset: U64::new(LE, place),
                r_info: U64::new(LE, elf::R_X86_64_RELATIVE.0.into()),
                r_addend: I64::new(LE, target as i64),
            })
        };
        let mut unmatched = self.changes.clone();
        let updated = self.table.iter().filter_map(|entry| {
            let place = entry.r_offset.get(LE);
            unmatched.remove(&place);
            self.changes.get(&place).map_or(Some(*entry), |&target| relative((place, target)))
        });
        let mut table = Vec::from_iter(updated);
        // The loader takes the relative entries first, without looking at their type.
        table.splice(..0, unmatched.into_iter().filter_map(relative));
        let (bytes, count) =
            (pod::bytes_of_slice(&table), table.iter().take_while(|it| is_relative(it)));
        (bytes != pod::bytes_of_slice(self.table)).then(|| (bytes.to_vec(), count.count() as u64))
    }
}

impl<'a> Headers<'a> {
    pub(super) fn entries<T: pod::Pod>(&self, range: Range<u64>) -> Result<&'a [T]> {
        let bytes = if range.is_empty() { Some(&[][..]) } else { self.memory(&range) };
        let entries = bytes.and_then(|bytes| pod::slice_from_all_bytes(bytes).ok());
        entries.ok_or_else(|| refusal(format!("its table at {:#x} is not whole", range.start)))
    }

    pub(super) fn packed_relocations(&self) -> Result<Vec<u64>> {
        let table = self.entries(self.table(elf::DT_RELR, elf::DT_RELRSZ))?;
        // One entry stands for up to 63 words, each of which a sound file holds.
        let most = self.file.len() / WORD as usize;
        let all = Vec::from_iter(RelrIterator::<RawHeader>::new(LE, table).take(most + 1));
        (all.len() <= most).then_some(all).ok_or_else(|| refusal("it has too many relocations"))
    }

    /// Every pointer that the loader makes into the file's own memory, or stores there.
    pub(crate) fn references(&self) -> Result<impl Iterator<Item = Reference>> {
        let plain = self.entries::<Rela>(self.relocations())?.iter().map(|entry| Reference {
            place: Some(entry.r_offset.get(LE)),
            target: is_relative(entry).then(|| entry.r_addend.get(LE) as u64),
        });
        let packed = self.packed_relocations()?.into_iter().map(|place| {
            let stored = self.memory(&(place..place.saturating_add(WORD)));
            let target = stored.and_then(|word| word.try_into().ok()).map(u64::from_le_bytes);
            Reference { place: Some(place), target }
        });
        let is_address = |symbol: &&elf::Sym64<LE>| {
            symbol.st_shndx.get(LE) != elf::SHN_UNDEF && symbol.st_type() != elf::STT_TLS
        };
        let exported = self.dynamic_symbols().filter(is_address);
        let exported =
            exported.map(|it| Reference { place: None, target: Some(it.st_value.get(LE)) });
        Ok(plain.chain(packed).chain(exported))
    }
}
