//! Writes OffloadBinaries, laid out as LLVM lays them out.

use std::borrow::Cow;
use std::io::{self, Write};
use std::slice;

use foldhash::HashMap;

use super::layout::{EntryHeader, Header, MAGIC, StringHeader};
use super::{ImageKind, OffloadKind, Version};
use crate::emit::{Contents, pad_to_8, put};
use crate::region::Record;

/// Collects entries and writes them: as one binary in version 2, as a run in version 1.
#[derive(Clone, Debug)]
pub struct OffloadWriter<'data> {
    version: Version,
    entries: Vec<EntryWriter<'data>>,
}

/// An entry for an [`OffloadWriter`].
#[derive(Clone, Debug)]
pub struct EntryWriter<'data> {
    image_kind: ImageKind,
    offload_kind: OffloadKind,
    flags: u32,
    strings: Vec<(Vec<u8>, Vec<u8>)>,
    image: Contents<'data>,
}

impl<'data> EntryWriter<'data> {
    /// An entry with no flags and no strings. A borrowed image is never copied.
    pub fn new(
        image_kind: ImageKind,
        offload_kind: OffloadKind,
        image: impl Into<Cow<'data, [u8]>>,
    ) -> Self {
        Self::of(image_kind, offload_kind, Contents::of(image))
    }

    pub(crate) fn of(
        image_kind: ImageKind,
        offload_kind: OffloadKind,
        image: Contents<'data>,
    ) -> Self {
        Self { image_kind, offload_kind, flags: 0, strings: Vec::new(), image }
    }

    /// Sets the flag bits.
    #[must_use]
    pub fn flags(self, flags: u32) -> Self {
        Self { flags, ..self }
    }

    /// Appends a string, such as `triple` or `arch`.
    #[must_use]
    pub fn string(mut self, key: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Self {
        self.strings.push((key.into(), value.into()));
        self
    }
}

impl<'data> OffloadWriter<'data> {
    /// A writer with no entries.
    pub fn new(version: Version) -> Self {
        Self { version, entries: Vec::new() }
    }

    /// Appends an entry.
    pub fn entry(&mut self, entry: EntryWriter<'data>) -> &mut Self {
        self.entries.push(entry);
        self
    }

    /// Writes the entries. Equal input gives equal bytes.
    ///
    /// # Errors
    /// Those of `out`; and `InvalidInput`, before anything is written, for a NUL in a key or in
    /// a version 1 value.
    pub fn write_to(&self, mut out: impl Write) -> io::Result<()> {
        for (key, value) in self.entries.iter().flat_map(|entry| &entry.strings) {
            if key.contains(&0) || (self.version == Version::V1 && value.contains(&0)) {
                let message = format!("the string \"{}\" holds a NUL", key.escape_ascii());
                return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
            }
        }
        match self.version {
            Version::V1 => {
                self.entries.chunks(1).try_for_each(|one| self.write_binary(one, &mut out))
            }
            Version::V2 => self.write_binary(&self.entries, &mut out),
        }
    }

    fn write_binary(&self, entries: &[EntryWriter<'_>], out: &mut impl Write) -> io::Result<()> {
        let sizes: Vec<u64> = entries.iter().map(|entry| entry.image.size()).collect();
        write_head(self.version, entries, &sizes, out)?;
        entries.iter().try_for_each(|entry| entry.image.write_to(out))?;
        pad_to_8(sizes.iter().sum(), out)
    }
}

/// Writes what precedes a SYCLBIN of `size` bytes, a multiple of 8.
pub(crate) fn envelope(
    version: Version,
    kind: ImageKind,
    size: u64,
    out: &mut impl Write,
) -> io::Result<()> {
    let entry = EntryWriter::new(kind, OffloadKind::SYCL, &[]);
    write_head(version, slice::from_ref(&entry), &[size], out)
}

/// Writes everything up to the first image.
fn write_head(
    version: Version,
    entries: &[EntryWriter<'_>],
    image_sizes: &[u64],
    out: &mut impl Write,
) -> io::Result<()> {
    let strings = || entries.iter().flat_map(|entry| &entry.strings);
    // Intel's runtime, the one writer of version 2 envelopes, leaves out an empty string table.
    let has_table = version == Version::V1 || strings().next().is_some();
    let table = StringTable::new(strings().flat_map(|(key, value)| [&key[..], &value[..]]));
    let table_bytes: &[u8] = if has_table { &table.bytes } else { &[] };

    let mut strings_offset = Header::SIZE + entries.len() as u64 * EntryHeader::SIZE;
    let table_offset = strings_offset + strings().count() as u64 * version.string_header_size();
    let table_end = table_offset + table_bytes.len() as u64;
    let mut image_offset = table_end.next_multiple_of(8);

    let header = Header {
        magic: MAGIC,
        version: version.number(),
        size: (image_offset + image_sizes.iter().sum::<u64>()).next_multiple_of(8),
        entries_offset: Header::SIZE,
        entries: if version == Version::V1 { EntryHeader::SIZE } else { entries.len() as u64 },
    };
    put(&header, out)?;
    for (entry, &image_size) in entries.iter().zip(image_sizes) {
        let header = EntryHeader {
            image_kind: entry.image_kind.0,
            offload_kind: entry.offload_kind.0,
            flags: entry.flags,
            strings_offset: if has_table { strings_offset } else { 0 },
            string_count: entry.strings.len() as u64,
            image_offset,
            image_size,
        };
        put(&header, out)?;
        strings_offset += header.string_count * version.string_header_size();
        image_offset += image_size;
    }
    for (key, value) in strings() {
        let place = |string: &[u8]| table_offset + table.offsets[string];
        put(&StringHeader { key_offset: place(key), value_offset: place(value) }, out)?;
        if version == Version::V2 {
            put(&(value.len() as u64), out)?;
        }
    }
    out.write_all(table_bytes)?;
    pad_to_8(table_end, out)
}

/// NUL-terminated strings, where one that ends another is stored inside it.
struct StringTable<'a> {
    bytes: Vec<u8>,
    offsets: HashMap<&'a [u8], u64>,
}

impl<'a> StringTable<'a> {
    fn new(strings: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut strings: Vec<&[u8]> = strings.collect();
        strings.sort_unstable_by(|a, b| b.iter().rev().cmp(a.iter().rev()));
        let mut table = Self { bytes: vec![0], offsets: HashMap::default() };
        let mut previous: &[u8] = &[];
        for string in strings {
            if !previous.ends_with(string) {
                table.bytes.extend_from_slice(string);
                table.bytes.push(0);
                previous = string;
            }
            table.offsets.insert(string, (table.bytes.len() - string.len() - 1) as u64);
        }
        table
    }
}
