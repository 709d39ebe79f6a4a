//! Writes the tables through which a program registers its SYCL images.
//!
//! A table stays where it is if it fits there. Otherwise it goes into a section of its own, with
//! the names and properties that are new.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::elf::{Editor, Headers, WORD, Word, refusal};
use crate::edit::Result;
use crate::host::{
    Descriptor, HostFile, ImageRecord, PROPERTY_SET, TYPE_BYTES, TYPE_NUMBER, entry_layout,
};
use crate::properties::{Property, PropertySets, Value, sets};

const SECTION: &str = ".sycl_tables";

/// The section of new tables, as it grows.
pub(crate) struct Tables {
    start: u64,
    words: Vec<Word>,
    data: HashMap<Vec<u8>, u64>,
}

impl Tables {
    /// No other section may be added before this one is [finished](Self::finish).
    pub(crate) fn new(editor: &Editor<'_>) -> Self {
        Self { start: editor.next_address(true), words: Vec::new(), data: HashMap::default() }
    }

    fn end(&self) -> u64 {
        self.start + self.words.len() as u64 * WORD
    }

    fn push(&mut self, words: impl IntoIterator<Item = Word>) -> Range<u64> {
        let start = self.end();
        self.words.extend(words);
        start..self.end()
    }

    /// The address of these bytes, with a NUL behind them.
    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> u64 {
        if let Some(&known) = self.data.get(bytes) {
            return known;
        }
        let mut padded = bytes.to_vec();
        padded.resize((bytes.len() + 1).next_multiple_of(WORD as usize), 0);
        let words = padded.as_chunks().0.iter().map(|&word| Word::Number(u64::from_le_bytes(word)));
        let address = self.push(words).start;
        self.data.insert(bytes.to_vec(), address);
        address
    }

    /// A table of the property sets `new`. It shares what has not changed with the table at
    /// `stored`, which was read as `old`.
    pub(crate) fn property_sets(
        &mut self,
        host: &mut HostFile<'_>,
        stored: Range<u64>,
        [old, new]: [&PropertySets<'_>; 2],
    ) -> Result<Range<u64>> {
        let pairs = |all: &PropertySets<'_>, set: &str| -> Vec<String> {
            all.set(set).map(|it| format!("{}={}", it.key(), it.value())).collect()
        };
        let is_changed = |set: &str| pairs(old, set) != pairs(new, set);
        // A record's entries name its kernels.
        let names = new.set_names().filter(|&set| set != sets::KERNEL_NAMES);
        let changed = Vec::from_iter(names.filter(|set| is_changed(set)));
        if changed.is_empty() && !old.set_names().any(is_changed) {
            return Ok(stored);
        }
        let mut table = Vec::new();
        for set in host.words(&stored)?.as_chunks::<PROPERTY_SET>().0 {
            if !is_changed(&String::from_utf8_lossy(host.string(set[0])?)) {
                table.extend(set.map(Word::Pointer));
            }
        }
        for set in changed.into_iter().filter(|set| new.set(set).next().is_some()) {
            let properties = Vec::from_iter(new.set(set).flat_map(|it| self.property(it)));
            let Range { start, end } = self.push(properties);
            table.extend([self.bytes(set.as_bytes()), start, end].map(Word::Pointer));
        }
        Ok(self.push(table))
    }

    /// The table of entries at `stored`, without those that name one of the `exports`.
    pub(crate) fn entries(
        &mut self,
        host: &mut HostFile<'_>,
        stored: Range<u64>,
        exports: &HashSet<&[u8]>,
    ) -> Result<Range<u64>> {
        if exports.is_empty() {
            return Ok(stored);
        }
        let (old, mut table) = (host.words(&stored)?, Vec::new());
        let (length, name) = entry_layout(&old);
        for entry in old.chunks_exact(length) {
            if !exports.contains(host.string(entry[name])?) {
                let first = table.len();
                table.extend(entry.iter().copied().map(Word::Number));
                table[first + name] = Word::Pointer(entry[name]);
            }
        }
        Ok(self.push(table))
    }

    fn property(&mut self, property: &Property<'_>) -> [Word; 4] {
        let (value, kind, size) = match property.value() {
            Value::Number(number) => (0, TYPE_NUMBER, u64::from(*number)),
            Value::Bytes(array) => {
                let stored =
                    Vec::from_iter(array.bits().to_le_bytes().into_iter().chain(array.bytes()));
                (self.bytes(&stored), TYPE_BYTES, stored.len() as u64)
            }
        };
        let name = self.bytes(property.key().as_bytes());
        [Word::Pointer(name), Word::Pointer(value), Word::Number(kind.into()), Word::Number(size)]
    }

    /// Gives a descriptor these records.
    pub(crate) fn describe(
        &mut self,
        editor: &mut Editor<'_>,
        descriptor: &Descriptor,
        records: &[ImageRecord],
    ) -> Result<()> {
        if records.len() > Descriptor::MOST_RECORDS {
            let most = Descriptor::MOST_RECORDS;
            return Err(refusal(format!("one of its tables would have over {most} images")));
        }
        let words = Vec::from_iter(records.iter().flat_map(|record| {
            let pointers = record.pointers().iter().copied().map(Word::Pointer);
            [Word::Number(record.header())].into_iter().chain(pointers)
        }));
        let Range { mut start, end } = descriptor.array;
        let size = words.len() as u64 * WORD;
        if start + size <= end && editor.can_hold(start, &words) {
            editor.write_words(start, &words)?;
            editor.erase_words(start + size..end)?;
        } else {
            editor.erase_words(start..end)?;
            start = self.push(words).start;
        }
        let header = [Word::Number(Descriptor::header(records.len())), Word::Pointer(start)];
        editor.write_words(descriptor.address, &header)
    }

    pub(crate) fn finish(self, editor: &mut Editor<'_>) -> Result<()> {
        if self.words.is_empty() {
            return Ok(());
        }
        let address = editor.add_section(SECTION, self.end() - self.start, true);
        editor.write_words(address, &self.words)
    }
}

/// Replaces the list of images that tools read, which lies at `table`. Each is an address and the
/// size of its code once that is expanded.
pub(crate) fn list_images(
    editor: &mut Editor<'_>,
    file: &Headers<'_>,
    table: Range<u64>,
    images: &[[u64; 2]],
) -> Result<()> {
    let words = images.iter().flat_map(|&[start, size]| [Word::Pointer(start), Word::Number(size)]);
    let words = Vec::from_iter(words);
    let size = words.len() as u64 * WORD;
    let section = file.section_at(&table).filter(|&it| file.sections[it].is_data());
    let section = section.ok_or_else(|| refusal("its list of images is not loaded data"))?;
    if table.start + size <= table.end && editor.can_hold(table.start, &words) {
        editor.write_words(table.start, &words)?;
        return editor.erase_words(table.start + size..table.end);
    }
    editor.erase_words(table)?;
    let address = editor.move_section(section, size);
    editor.write_words(address, &words)
}
