//! Borrowing views of an OffloadBinary.

use std::iter;

use super::layout::{EntryHeader, Header, MAGIC, StringHeader};
use super::{ImageKind, OffloadKind, Version};
use crate::region::{Record, Region};
use crate::{Error, ErrorKind, Result};

/// One OffloadBinary. A file or section may hold a [run](Self::parse_run) of them.
#[derive(Clone, Copy, Debug)]
pub struct OffloadBinary<'data> {
    /// Shorter than `size` if the file was cut.
    region: Region<'data>,
    size: u64,
    version: Version,
    entries: Region<'data>,
}

/// An image with its kinds and strings.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'data> {
    binary: Region<'data>,
    version: Version,
    header: EntryHeader,
    offset: usize,
    strings: Region<'data>,
    image: Region<'data>,
}

impl<'data> OffloadBinary<'data> {
    /// Reads the binary at the start of `bytes` and checks its entries. Allocates nothing.
    pub fn parse(bytes: &'data [u8]) -> Result<Self> {
        Self::salvage(Region::new(bytes))?.checked()
    }

    /// Reads binaries that follow one another, until the end or the first error.
    pub fn parse_run(bytes: &'data [u8]) -> impl Iterator<Item = Result<Self>> {
        Self::salvage_run(Region::new(bytes)).map(|binary| binary?.checked())
    }

    fn checked(self) -> Result<Self> {
        self.check_size()?;
        self.entries().try_for_each(|entry| entry.map(drop))?;
        Ok(self)
    }

    /// Reads the header alone, so that what is left of a damaged binary stays reachable.
    pub(crate) fn salvage(input: Region<'data>) -> Result<Self> {
        if !input.may_start_with(&MAGIC) {
            return Err(input.error(ErrorKind::Malformed, 0, "expected an OffloadBinary's magic"));
        }
        let header: Header = input.read(0, "the OffloadBinary header")?;
        let (version, count) = match header.version {
            1 if header.entries < EntryHeader::SIZE => {
                let message = format!("an entry takes 40 bytes, not {}", header.entries);
                return Err(input.error(ErrorKind::Malformed, 24, message));
            }
            1 => (Version::V1, 1),
            2 => (Version::V2, header.entries),
            other => return Err(unsupported_version(input, other)),
        };
        if header.size < Header::SIZE {
            let message = format!("a size of {} bytes leaves no room for the header", header.size);
            return Err(input.error(ErrorKind::Malformed, 8, message));
        }
        if header.entries_offset < Header::SIZE {
            return Err(input.error(ErrorKind::Malformed, 16, "the entries overlap the header"));
        }
        let region = input.head(header.size);
        let entries = region.table::<EntryHeader>(header.entries_offset, count, "entries")?;
        Ok(Self { region, size: header.size, version, entries })
    }

    pub(crate) fn salvage_run(input: Region<'data>) -> impl Iterator<Item = Result<Self>> {
        let mut rest = Some(input);
        iter::from_fn(move || {
            let here = rest.take()?;
            let binary = Self::salvage(here);
            if let Ok(binary) = &binary {
                rest = Some(here.tail(binary.size).after_zeros()).filter(|rest| rest.len() > 0);
            }
            Some(binary)
        })
    }

    pub(crate) fn check_size(&self) -> Result<()> {
        if self.region.len() == self.size {
            return Ok(());
        }
        let (size, found) = (self.size, self.region.len());
        let message =
            format!("truncated: the OffloadBinary has {size} bytes, but ends after {found}");
        Err(self.region.error(ErrorKind::OutOfBounds, found, message))
    }

    pub(crate) fn region(&self) -> Region<'data> {
        self.region
    }

    /// The format's version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The size that the header states, padding included.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The entries in file order.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Result<Entry<'data>>> + use<'data> {
        let binary = *self;
        (0..(self.entries.len() / EntryHeader::SIZE) as usize).map(move |index| binary.entry(index))
    }

    fn entry(&self, index: usize) -> Result<Entry<'data>> {
        let at = self.entries.tail(index as u64 * EntryHeader::SIZE);
        let header: EntryHeader = at.read(0, "an entry")?;
        let size = header.string_count.saturating_mul(self.version.string_header_size());
        let strings = match size {
            0 => Region::default(),
            _ => {
                self.region.slice_for(at, header.strings_offset, size, "the entry's string list")?
            }
        };
        // What is left of the image of a cut binary may still be worth reading.
        let end = header.image_offset.checked_add(header.image_size);
        let image = if end.is_some_and(|end| end <= self.size) {
            self.region.tail(header.image_offset).head(header.image_size)
        } else {
            self.region.slice_for(
                at,
                header.image_offset,
                header.image_size,
                "the entry's image",
            )?
        };
        Ok(Entry {
            binary: self.region,
            version: self.version,
            header,
            offset: at.start,
            strings,
            image,
        })
    }
}

fn unsupported_version(input: Region<'_>, version: u32) -> Error {
    let message = format!("OffloadBinary version {version} is not supported; 1 and 2 are");
    input.error(ErrorKind::Unsupported, 4, message)
}

impl<'data> Entry<'data> {
    /// What the entry claims its image to be.
    pub fn image_kind(&self) -> ImageKind {
        ImageKind(self.header.image_kind)
    }

    /// The programming model that produced it.
    pub fn offload_kind(&self) -> OffloadKind {
        OffloadKind(self.header.offload_kind)
    }

    /// All flag bits, known or not.
    pub fn flags(&self) -> u32 {
        self.header.flags
    }

    /// Whether it is flagged as carrying strings and no image.
    pub fn is_metadata(&self) -> bool {
        self.version == Version::V2 && self.header.flags & 1 != 0
    }

    /// The image, at any alignment. It may be another container.
    pub fn image(&self) -> &'data [u8] {
        self.image.bytes
    }

    /// Keys and values in file order.
    pub fn strings(&self) -> impl Iterator<Item = Result<(&'data [u8], &'data [u8])>> + use<'data> {
        let entry = *self;
        self.string_headers().map(move |at| {
            let header: StringHeader = at.read(0, "a string entry")?;
            Ok((entry.binary.c_string(header.key_offset, "a string's key")?, entry.value(at)?))
        })
    }

    /// The value of `key`. As in LLVM, the last of several wins.
    pub fn string(&self, key: &str) -> Result<Option<&'data [u8]>> {
        Ok(self.string_region(key)?.map(|value| value.bytes))
    }

    pub(crate) fn string_region(&self, key: &str) -> Result<Option<Region<'data>>> {
        for at in self.string_headers().rev() {
            let header: StringHeader = at.read(0, "a string entry")?;
            let after = self.binary.tail(header.key_offset).bytes.strip_prefix(key.as_bytes());
            if after.is_some_and(|after| after.starts_with(&[0])) {
                let size = self.value(at)?.len() as u64;
                return Ok(Some(self.binary.tail(header.value_offset).head(size)));
            }
        }
        Ok(None)
    }

    fn string_headers(&self) -> impl DoubleEndedIterator<Item = Region<'data>> + use<'data> {
        let (strings, size) = (self.strings, self.version.string_header_size());
        (0..self.header.string_count).map(move |index| strings.tail(index * size))
    }

    fn value(&self, at: Region<'data>) -> Result<&'data [u8]> {
        let StringHeader { value_offset, .. } = at.read(0, "a string entry")?;
        match self.version {
            Version::V1 => self.binary.c_string(value_offset, "a string's value"),
            Version::V2 => {
                let size: u64 = at.read(StringHeader::SIZE, "a string entry")?;
                Ok(self.binary.slice_for(at, value_offset, size, "a string's value")?.bytes)
            }
        }
    }

    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    /// The most bytes that looking for the end of one string can pass over.
    pub(crate) fn reach(&self) -> u64 {
        self.binary.len()
    }

    pub(crate) fn image_region(&self) -> Region<'data> {
        self.image
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.image.len() == self.header.image_size
    }
}
