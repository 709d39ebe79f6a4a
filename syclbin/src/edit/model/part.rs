//! One piece of device code with its properties, on its way into a file.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexSet;

use super::code::Code;
use super::labels::true_target;
use super::metadata::{COMPILE_TARGET, Metadata};
use crate::edit::{Error, Result};
use crate::payload::{Payload, PayloadKind};
use crate::properties::{Properties, PropertySets, sets};
use crate::sycl::List;
use crate::target::Arch;
use crate::{ErrorKind, Image, Release};

/// Device code with its properties. It is written as an abstract module with one image.
#[derive(Clone)]
pub struct Part<'a> {
    pub(crate) metadata: Metadata<'a>,
    pub(crate) code: Code<'a>,
    pub(crate) archs: Vec<Arch>,
    kind: PayloadKind,
    target: Cow<'static, str>,
    image: Option<Image<'a>>,
}

impl<'a> Part<'a> {
    /// An image of any file. If it has no properties, its code names its symbols.
    pub fn of(image: Image<'a>) -> Result<Self> {
        let (kind, archs, text) = (image.kind()?, image.archs()?, image.property_text());
        if image.size() == 0 && image.filing().is_some() {
            let empty = crate::Error::new(
                ErrorKind::Malformed,
                image.offset() as usize,
                "the image has no bytes",
            );
            return Ok(image.locate(Err(empty))?);
        }
        let metadata = match text.text() {
            [] if image.filing().is_none() => Metadata::listing(image.symbols()?)?,
            _ => image.locate(Metadata::read(text, image.release()))?,
        };
        let target = true_target(kind, &archs, image.labels()?.target.as_deref());
        Ok(Self { metadata, code: Code::Image(image), archs, kind, target, image: Some(image) })
    }

    /// Bare code, which names its own kernels, exports, imports and architectures.
    pub fn from_code(code: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let code = code.into();
        let metadata = Metadata::listing(Payload::new(&code).symbols()?.as_ref())?;
        Self::new(metadata, code, None)
    }

    /// A part with the same properties and other code, such as what a driver built from this one.
    /// `arch` fills in what the code leaves open.
    pub fn with_code(&self, code: impl Into<Cow<'a, [u8]>>, arch: Option<Arch>) -> Result<Self> {
        let mut part = Self::new(self.metadata.clone(), code.into(), arch)?;
        part.edit_properties(|properties| {
            drop(properties.remove(sets::REQUIREMENTS, COMPILE_TARGET))
        })?;
        Ok(part)
    }

    /// Leaves only the members of its archive or fatbin that `kept` marks.
    pub(crate) fn trim(&mut self, kept: Vec<bool>) -> Result<()> {
        let code = self.code.bytes()?;
        let members = Payload::new(&code).members()?;
        let left = members.iter().zip(&kept).filter(|(_, kept)| **kept);
        let archs: IndexSet<&Arch> = left.filter_map(|(member, _)| member.arch()).collect();
        self.archs = archs.into_iter().cloned().collect();
        self.code = self.code.subset(kept)?;
        Ok(())
    }

    /// Leaves only the SPIR-V that its code was built from.
    pub(crate) fn reduce_to_ir(&mut self) -> Result<()> {
        let spirv = |code| Payload::new(code).embedded_spirv().unwrap_or_default();
        let code = match self.code.borrowed() {
            Some(code) => Cow::Borrowed(spirv(code)),
            None => {
                Payload::new(&self.code()?).embedded_spirv().unwrap_or_default().to_vec().into()
            }
        };
        *self = Self { image: self.image, ..self.with_code(code, None)? };
        Ok(())
    }

    fn new(metadata: Metadata<'a>, code: Cow<'a, [u8]>, arch: Option<Arch>) -> Result<Self> {
        let payload = Payload::new(&code);
        let kind = payload.kind();
        let archs = kind.settle_archs(payload.archs()?, Vec::from_iter(arch));
        let target = true_target(kind, &archs, None);
        Ok(Self { metadata, code: Code::Bytes(code), archs, kind, target, image: None })
    }

    /// What its code is, by content.
    pub fn kind(&self) -> PayloadKind {
        self.kind
    }

    /// The target triple that fits its code.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The architectures that it has code for; none for SPIR-V.
    pub fn archs(&self) -> &[Arch] {
        &self.archs
    }

    /// Its code, expanded if need be.
    pub fn code(&self) -> Result<Cow<'_, [u8]>> {
        Ok(self.code.bytes()?)
    }

    /// The image that its code comes from.
    pub fn image(&self) -> Option<Image<'a>> {
        self.image
    }

    /// The release whose aspect numbers its [properties](Self::properties) use.
    pub fn release(&self) -> Release {
        self.metadata.release
    }

    /// Its kernel names, requirements and other properties.
    pub fn properties(&self) -> PropertySets<'_> {
        self.metadata.decode()
    }

    /// Changes its properties, and returns what `edit` returns. Fails, changing nothing, if that
    /// leaves a requirement or an argument mask in the wrong shape.
    pub fn edit_properties<T>(
        &mut self,
        edit: impl FnOnce(&mut PropertySets<'_>) -> T,
    ) -> Result<T> {
        let mut properties = self.properties();
        let result = edit(&mut properties);
        self.metadata = Metadata::of(&properties, self.release())?;
        Ok(result)
    }

    pub(crate) fn filing(&self) -> Option<(List, Properties<'a>)> {
        self.image?.filing()
    }

    /// Fails for code that no runtime could use from a SYCLBIN, as writing one does. What a SYCLBIN
    /// or a linked file held always passes.
    pub fn check_usable(&self) -> Result<()> {
        let is_linked =
            |image: Image<'_>| !image.is_unlinked() && !image.property_text().text().is_empty();
        let why = match self.kind {
            _ if self.filing().is_some() || self.image.is_some_and(is_linked) => return Ok(()),
            PayloadKind::LlvmBitcode | PayloadKind::LlvmText => {
                "it is LLVM IR, and needs the device link first"
            }
            PayloadKind::Unknown if self.metadata.is_empty() => "it is in no known format",
            _ => return Ok(()),
        };
        let what =
            self.image.map_or("the code".to_owned(), |image| format!("image {}", image.id()));
        Err(Error::Unusable { what, why })
    }
}

impl fmt::Debug for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Part")
            .field("kind", &self.kind)
            .field("target", &self.target)
            .field("archs", &self.archs)
            .field("size", &self.code.size())
            .finish_non_exhaustive()
    }
}
