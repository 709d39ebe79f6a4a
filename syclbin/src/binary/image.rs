//! The view of one piece of device code, whatever holds it.

use std::borrow::Cow;
use std::fmt;
use std::num::ParseIntError;
use std::ops::Range;
use std::str::FromStr;

use super::index::{Identified, ImageRecord, PayloadCache, PayloadRecord};
use super::{Binary, Container, Labels};
use crate::compression::{self, Codec};
use crate::payload::{Payload, PayloadKind};
use crate::properties::{Properties, Property, PropertySets, Requirements, sets};
use crate::region::Region;
use crate::sycl::{List, State};
use crate::target::Arch;
use crate::{Budget, Error, Limits, Release, Result};

/// An image's number, counted from 0 in file order. A damaged image keeps its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ImageId(pub(super) usize);

impl fmt::Display for ImageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for ImageId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}

serialize_as_text!(ImageId);

/// Device code with its labels and properties, borrowed from a [`Binary`].
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub(super) binary: &'a Binary<'a>,
    record: &'a ImageRecord,
}

impl<'a> Image<'a> {
    pub(super) fn new(binary: &'a Binary<'a>, record: &'a ImageRecord) -> Self {
        Self { binary, record }
    }

    /// Its number in the file.
    pub fn id(&self) -> ImageId {
        self.record.id
    }

    /// The innermost container around it.
    pub fn container(&self) -> Container<'a> {
        Container::new(self.binary, self.record.container)
    }

    /// An earlier image that points at the very same code, labels and properties.
    pub fn repeats(&self) -> Option<ImageId> {
        self.record.repeats
    }

    /// Whether it comes from an object file and has yet to go through the device link.
    pub fn is_unlinked(&self) -> bool {
        self.record.description.unlinked
    }

    /// Whether a table of the file lists it. Otherwise [`Binary::search`] found it among a
    /// program's data, and only that program knows when it is loaded.
    pub fn is_registered(&self) -> bool {
        self.binary.index.first_unregistered.is_none_or(|first| self.id() < first)
    }

    /// The state of the SYCLBIN that it lies in.
    pub fn state(&self) -> Result<Option<State>> {
        self.container().state()
    }

    /// The release whose aspect numbers its properties use.
    pub fn release(&self) -> Release {
        self.known_release().unwrap_or_default()
    }

    pub(super) fn known_release(&self) -> Option<Release> {
        // Without an envelope, a set that 2026 dropped is the only sign.
        let old =
            || self.property_text().mentions(sets::DEVICELIB_MASK).then_some(Release::V2025_3);
        self.record.description.release.or_else(old)
    }

    /// Its properties as text; empty where the container has none.
    pub fn property_text(&self) -> Properties<'a> {
        Properties::at(self.binary.region(self.record.description.properties))
    }

    /// Decodes its kernel names, requirements and other properties.
    pub fn properties(&self) -> Result<PropertySets<'a>> {
        self.locate(self.property_text().decode())
    }

    /// What it asks of a device, given its [`properties`](Self::properties).
    pub fn requirements(&self, properties: &PropertySets<'_>) -> Result<Requirements> {
        // Finding the release may search the text, which many images can share.
        if properties.set(sets::REQUIREMENTS).next().is_none() {
            return Ok(Requirements::default());
        }
        self.locate(properties.requirements(self.release()))
    }

    /// Refuses to give every image that shares this code `size` bytes of what the code says, if
    /// that passes the limit. The first image always gets them.
    pub(super) fn admit_sharing(&self, size: usize) -> Result<()> {
        let (index, slot) = (&self.binary.index, self.slot());
        if slot.sharers == 0 || index.images[slot.first_image].id == self.id() {
            return Ok(());
        }
        // Each gets an equal share, so that which are refused does not depend on who asks first.
        let reused = (size as u64).saturating_mul(index.sharers as u64);
        let mut budget = Budget::new(Region::new(self.binary.bytes()), index.limits);
        self.locate(budget.read(reused, self.binary.region(slot.stored)))
    }

    /// The list that a SYCLBIN files it in, and its metadata there.
    pub fn filing(&self) -> Option<(List, Properties<'a>)> {
        let filing = self.record.description.filing?;
        Some((filing.list, Properties::at(self.binary.region(filing.metadata))))
    }

    /// What its container claims about it.
    pub fn labels(&self) -> Result<Labels> {
        let labels = match (&self.record.description.labels, self.filing()) {
            (Some(labels), _) => Labels::clone(labels),
            (None, Some((list, metadata))) => {
                self.locate(Labels::of_module_image(list, metadata))?
            }
            (None, None) => Labels::default(),
        };
        self.in_code(Limits::admit_arch_names(labels.arch.as_ref().map_or(0, String::len)))?;
        Ok(labels)
    }

    /// What its code is, by content.
    pub fn kind(&self) -> Result<PayloadKind> {
        Ok(self.identity()?.kind)
    }

    /// The architectures that it has code for; none for SPIR-V, which is portable.
    ///
    /// The code outranks the labels, which only fill in what the code leaves open.
    pub fn archs(&self) -> Result<Vec<Arch>> {
        let identity = self.identity()?;
        if identity.kind == PayloadKind::Spirv {
            return Ok(Vec::new());
        }
        let in_code = self.archs_in_code()?;
        self.admit_sharing(size_of_val(in_code))?;
        let archs = identity.kind.settle_archs(in_code.to_vec(), self.claimed_archs()?);
        let names = archs.iter().map(|arch| arch.processor().len()).sum();
        self.in_code(Limits::admit_archs(archs.len()).and(Limits::admit_arch_names(names)))?;
        Ok(archs)
    }

    fn claimed_archs(&self) -> Result<Vec<Arch>> {
        let labelled: Vec<Arch> = self.labels()?.archs().collect();
        if !labelled.is_empty() || !self.property_text().mentions("compile_target") {
            return Ok(labelled);
        }
        let target =
            self.properties()?.read(sets::REQUIREMENTS, "compile_target", Property::string);
        Ok(Vec::from_iter(self.locate(target)?.as_deref().and_then(Arch::from_label)))
    }

    /// The architectures that the code itself names.
    pub(crate) fn archs_in_code(&self) -> Result<&'a [Arch]> {
        self.identity()?.archs.as_deref().map_err(Error::clone)
    }

    /// The size of its code, once expanded.
    pub fn size(&self) -> u64 {
        self.slot().size
    }

    /// Where its stored bytes start: in the file, or in the expanded stream that holds them.
    pub fn offset(&self) -> u64 {
        self.slot().stored.start as u64
    }

    /// Its bytes as they are stored, which may be compressed.
    pub fn stored(&self) -> &'a [u8] {
        self.binary.region(self.slot().stored).bytes
    }

    /// The bytes of the file that hold it: its own, or those of a compressed container around it.
    pub(crate) fn footprint(&self) -> Range<usize> {
        let own = self.slot().stored;
        let span = self.binary.index.origins_of(own).last().map_or(own, |origin| origin.stored);
        span.start..span.start + span.size
    }

    /// Whether it is compressed on its own or lies in a compressed container.
    pub fn is_compressed(&self) -> bool {
        self.slot().codec.is_some() || self.binary.index.is_compressed(self.slot().stored)
    }

    /// Its code. Compressed code is expanded once and kept for as long as the [`Binary`].
    pub fn payload(&self) -> Result<Payload<'a>> {
        let Some(codec) = self.slot().codec else {
            return self.admit(self.stored()).map(|()| self.view(self.stored()));
        };
        let expanded = self.cache().expanded.get_or_init(|| self.expand(codec));
        expanded.as_deref().map(|code| self.view(code)).map_err(Error::clone)
    }

    /// Its code, without keeping an expansion: for one pass over a large library.
    pub fn read(&self) -> Result<Cow<'a, [u8]>> {
        match self.slot().codec {
            Some(codec) if self.cache().expanded.get().is_none() => {
                let code = self.expand(codec)?;
                self.cache().identity.get_or_init(|| Ok(self.identify(&code)));
                Ok(code.into())
            }
            _ => self.payload().map(|payload| payload.bytes().into()),
        }
    }

    fn expand(&self, codec: Codec) -> Result<Vec<u8>> {
        let stream = self.binary.region(self.slot().stored);
        let code = self.locate(compression::expand(codec, stream, self.size()))?;
        self.admit(&code).map(|()| code)
    }

    fn identity(&self) -> Result<&'a Identified> {
        let identity = &self.cache().identity;
        if identity.get().is_none() {
            let code = self.spirv_start().map_or_else(|| self.read(), |start| Ok(start.into()));
            identity.get_or_init(|| code.map(|code| self.identify(&code)));
        }
        identity.wait().as_ref().map_err(Error::clone)
    }

    /// The start of compressed code, if that is SPIR-V, which has no more to say about itself.
    fn spirv_start(&self) -> Option<Vec<u8>> {
        self.slot().codec.filter(|&codec| codec == Codec::Zstd)?;
        let start = compression::zstd_start(self.stored())?;
        (PayloadKind::of(&start) == PayloadKind::Spirv).then(|| start.to_vec())
    }

    fn identify(&self, code: &[u8]) -> Identified {
        let payload = self.view(code);
        Identified { kind: payload.kind(), archs: self.in_code(payload.archs()) }
    }

    pub(super) fn slot(&self) -> &'a PayloadRecord {
        &self.binary.index.payloads[self.record.payload]
    }

    pub(super) fn cache(&self) -> &'a PayloadCache {
        self.slot().cache.get_or_init(Box::default)
    }

    /// Places an error whose offset counts from the start of the code.
    pub(crate) fn in_code<T>(&self, result: Result<T>) -> Result<T> {
        let start = if self.slot().codec.is_some() { 0 } else { self.slot().stored.start };
        result.map_err(|error| self.located(error.shifted(start)))
    }

    pub(crate) fn locate<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.located(error))
    }

    pub(super) fn located(&self, error: Error) -> Error {
        self.container().located(error.within(format_args!("image {}", self.id())))
    }
}

impl fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image")
            .field("id", &self.id())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
