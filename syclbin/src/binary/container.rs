//! The containers that a file's images lie in.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::Binary;
use super::index::ContainerRecord;
use crate::bundle::{Bundle, CompressedBundle};
use crate::offload::OffloadBinary;
use crate::region::Region;
use crate::sycl::{State, Syclbin};
use crate::{Error, Release, Result};

/// A format that holds device code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A SYCLBIN.
    Syclbin,
    /// An LLVM OffloadBinary.
    OffloadBinary,
    /// A binary bundle of `clang-offload-bundler`.
    Bundle,
    /// A bundle of source, assembly or IR text.
    TextBundle,
    /// A bundle in a zlib or zstd stream.
    CompressedBundle,
    /// A registered image that is a zstd stream with a container inside.
    CompressedImage,
    /// A static library.
    Archive,
    /// An ELF object file.
    ElfObject,
    /// An ELF executable or shared library.
    ElfLinked,
    /// A COFF object file.
    CoffObject,
    /// An object file in LLVM bitcode, as `-flto` makes it.
    BitcodeObject,
    /// A Windows executable or DLL.
    Pe,
    /// A section of an object, executable or library.
    Section,
    /// Device code with nothing around it.
    Payload,
}

impl Format {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        self.names().0
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Syclbin => ("syclbin", "SYCLBIN"),
            Self::OffloadBinary => ("offload-binary", "OffloadBinary"),
            Self::Bundle => ("bundle", "offload bundle"),
            Self::TextBundle => ("text-bundle", "text bundle"),
            Self::CompressedBundle => ("compressed-bundle", "compressed bundle"),
            Self::CompressedImage => ("compressed-image", "zstd-compressed image"),
            Self::Archive => ("archive", "archive"),
            Self::ElfObject => ("elf-object", "ELF object"),
            Self::ElfLinked => ("elf-linked", "linked ELF file"),
            Self::CoffObject => ("coff-object", "COFF object"),
            Self::BitcodeObject => ("bitcode-object", "bitcode object"),
            Self::Pe => ("pe", "PE file"),
            Self::Section => ("section", "section"),
            Self::Payload => ("payload", "bare device code"),
        }
    }
}

/// Its name in prose.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.names().1)
    }
}

/// One container in a [`Binary`]. It displays as its format and name.
#[derive(Clone, Copy)]
pub struct Container<'a> {
    binary: &'a Binary<'a>,
    position: usize,
}

impl<'a> Container<'a> {
    pub(super) fn new(binary: &'a Binary<'a>, position: usize) -> Self {
        Self { binary, position }
    }

    fn record(&self) -> &'a ContainerRecord {
        &self.binary.index.containers[self.position]
    }

    pub(crate) fn region(&self) -> Region<'a> {
        self.binary.region(self.record().span)
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.record().format
    }

    /// The name of the archive member or section that it is, cut after 1,024 bytes.
    pub fn name(&self) -> Option<&'a str> {
        self.record().name.as_deref()
    }

    /// The container around it.
    pub fn parent(&self) -> Option<Self> {
        self.record().parent.map(|position| Self { position, ..*self })
    }

    /// Where it starts: in the file, or in the expanded stream that holds it.
    pub fn offset(&self) -> u64 {
        self.record().span.start as u64
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.record().span.size as u64
    }

    /// Its headers, if it is a SYCLBIN. Parts of a damaged one fail when they are read.
    pub fn as_syclbin(&self) -> Option<Syclbin<'a>> {
        (self.format() == Format::Syclbin).then(|| Syclbin::salvage(self.region()).ok())?
    }

    /// Its headers, if it is an OffloadBinary. Parts of a damaged one fail when they are read.
    pub fn as_offload(&self) -> Option<OffloadBinary<'a>> {
        (self.format() == Format::OffloadBinary)
            .then(|| OffloadBinary::salvage(self.region()).ok())?
    }

    /// Its entries, if it is a binary or text bundle.
    pub fn as_bundle(&self) -> Option<Bundle<'a>> {
        matches!(self.format(), Format::Bundle | Format::TextBundle)
            .then(|| Bundle::at(self.region()).ok())?
    }

    /// Its header, if it is a compressed bundle.
    pub fn as_compressed_bundle(&self) -> Option<CompressedBundle<'a>> {
        (self.format() == Format::CompressedBundle)
            .then(|| CompressedBundle::at(self.region()).ok())?
    }

    /// The state of the SYCLBIN that it is or lies in.
    pub fn state(&self) -> Result<Option<State>> {
        if self.format() != Format::Syclbin {
            return self.parent().map_or(Ok(None), |parent| parent.state());
        }
        let read = || Syclbin::salvage(self.region())?.state();
        self.record().state.get_or_init(|| self.locate(read())).clone().map(Some)
    }

    /// The oneAPI release whose envelope it has, if it is a wrapped SYCLBIN.
    pub fn release(&self) -> Option<Release> {
        self.record().release
    }

    /// Adds the path down to this container to an error about its bytes.
    pub(crate) fn locate<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.located(error))
    }

    pub(crate) fn located(&self, error: Error) -> Error {
        self.binary.index.locate(error, Some(self.position))
    }
}

/// Two views are equal if they show the same container of the same [`Binary`].
impl PartialEq for Container<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.record(), other.record())
    }
}

impl Eq for Container<'_> {}

impl Hash for Container<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.position.hash(state);
    }
}

impl fmt::Display for Container<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.record().title())
    }
}

impl fmt::Debug for Container<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} at {}", self.offset())
    }
}
