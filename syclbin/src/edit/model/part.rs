//! One piece of device code with its properties, on its way into a file.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexSet;

use super::code::{Change, PartCode};
use super::labels::true_target;
use super::metadata::{COMPILE_TARGET, CompileTarget, Metadata};
use super::origin;
use crate::binary::is_offload_container;
use crate::edit::Result;
use crate::interface::{self, Interface, MemberInfo, is_from_compiler};
use crate::payload::{Payload, PayloadKind};
use crate::properties::{Properties, PropertySets, sets};
use crate::release::Module;
use crate::sycl::List;
use crate::target::{Arch, Triple};
use crate::{ErrorKind, Image, Release};

/// How the false kernel names of oneAPI 2026's kernel compiler start.
const RTC_PREFIX: &str = "\nrtc_";

/// Device code with its properties. It is written as an abstract module with one image.
#[derive(Clone)]
pub struct Part<'a> {
    pub(crate) metadata: Metadata<'a>,
    pub(crate) code: PartCode<'a>,
    pub(crate) archs: Vec<Arch>,
    kind: PayloadKind,
    target: Cow<'static, str>,
    image: Option<Image<'a>>,
    /// Its code was made from another part's.
    pub(super) is_built: bool,
    /// Why no runtime could use it from a SYCLBIN, if reading its code has shown that.
    pub(super) obstacle: Option<Box<str>>,
    /// The options in the machine code that its SPIR-V was taken from.
    pub(super) embedded_options: Option<Box<str>>,
}

impl<'a> Part<'a> {
    /// An image of any file. What its properties lack or get wrong is taken from its code.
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
        let stored = image.properties()?;
        let mut metadata = image.locate(Metadata::decoded(text, &stored, image.release()))?;
        let mut obstacle = None;
        // Reading the code is slow, and adds nothing to what a compiler has listed rightly.
        if !is_from_compiler(&stored) || text.mentions(RTC_PREFIX) {
            let interface = image.interface()?;
            obstacle = origin::obstacle(&interface);
            if interface.properties().to_text() != stored.to_text() {
                metadata = Metadata::of_interface(&interface, image.release())?;
            }
        }
        let target = true_target(kind, &archs, image.labels()?.target.as_deref());
        let (code, image) = (PartCode::Image(image), Some(image));
        Ok(Self {
            metadata,
            code,
            archs,
            kind,
            target,
            image,
            is_built: false,
            obstacle,
            embedded_options: None,
        })
    }

    /// Bare code, with the properties that its [`Interface`] shows.
    pub fn from_code(code: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let code = code.into();
        let interface = Interface::of_code(&code)?;
        let metadata = Metadata::of_interface(&interface, Release::default())?;
        let obstacle = origin::obstacle(&interface);
        Ok(Self { obstacle, ..Self::new(metadata, code, None)? })
    }

    /// A part with the same properties and other code, such as what a driver built from this one.
    /// `arch` fills in what the code leaves open.
    pub fn with_code(&self, code: impl Into<Cow<'a, [u8]>>, arch: Option<Arch>) -> Result<Self> {
        let mut part = Self::new(self.metadata.clone(), code.into(), arch)?;
        part.is_built = true;
        part.edit_properties(|properties| {
            drop(properties.remove(sets::REQUIREMENTS, COMPILE_TARGET))
        })?;
        Ok(part)
    }

    /// Leaves only the members of its archive or fatbin at these positions, each perhaps filed
    /// under another architecture.
    pub(crate) fn trim(&mut self, kept: Vec<(usize, Option<Arch>)>) -> Result<()> {
        let code = self.code.bytes()?;
        let members = Payload::new(&code).members()?;
        let arch = |(member, renamed): &(usize, Option<Arch>)| {
            renamed.clone().or_else(|| members[*member].arch().cloned())
        };
        let archs: IndexSet<Arch> = kept.iter().filter_map(arch).collect();
        self.archs = archs.into_iter().collect();
        self.code = self.code.changed(Change::Keep(kept))?;
        Ok(())
    }

    /// Makes its SPIR-V or Intel GPU code an ocloc archive that also has this machine code.
    #[cfg(feature = "host")]
    pub(crate) fn add_members(
        &mut self,
        added: Vec<(Arch, Vec<u8>)>,
        options: String,
    ) -> Result<()> {
        let archs = added.iter().map(|(arch, _)| arch).chain(&self.archs).cloned();
        self.archs = IndexSet::<Arch>::from_iter(archs).into_iter().collect();
        self.code = self.code.changed(Change::Add(added, options))?;
        self.kind = PayloadKind::OclocArchive;
        self.target = true_target(self.kind, &self.archs, None);
        Ok(())
    }

    /// Records that its code was built from that of `image`.
    #[cfg(feature = "host")]
    pub(crate) fn beside(self, image: Option<Image<'a>>) -> Self {
        Self { image, ..self }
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
        let options_in = |code: &[u8]| {
            let members = Payload::new(code).members().unwrap_or_default();
            members.iter().find_map(|member| member.build_options().map(Box::from))
        };
        let embedded_options = options_in(&self.code()?);
        *self = Self {
            image: self.image,
            is_built: false,
            embedded_options,
            ..self.with_code(code, None)?
        };
        Ok(())
    }

    pub(super) fn new(
        metadata: Metadata<'a>,
        code: Cow<'a, [u8]>,
        arch: Option<Arch>,
    ) -> Result<Self> {
        if is_offload_container(&code) {
            let message = "this is a container, not bare code; open it and take its images";
            return Err(crate::Error::new(ErrorKind::Unsupported, 0, message).into());
        }
        let payload = Payload::new(&code);
        let kind = payload.kind();
        let archs = kind.settle_archs(payload.archs()?, Vec::from_iter(arch));
        let target = true_target(kind, &archs, None);
        Ok(Self {
            metadata,
            code: PartCode::Bytes(code),
            archs,
            kind,
            target,
            image: None,
            is_built: false,
            obstacle: None,
            embedded_options: None,
        })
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

    /// What it defines and needs.
    pub fn interface(&self) -> Result<Interface<'_>> {
        let members = match &self.code {
            PartCode::Image(image) => image.shared_members().clone(),
            code => MemberInfo::all(Payload::new(&code.bytes()?), |error| error),
        };
        let code = interface::CodeInfo {
            kind: self.kind,
            archs: self.archs.clone(),
            members,
            target: Some(Triple::new(&self.target)),
            is_for_openmp_jit: false,
            has_been_linked: false,
            is_in_library: false,
        };
        Ok(Interface::new(Ok(self.properties()), self.release(), code, |error| error))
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
}

impl Module for Part<'_> {
    fn kind(&self) -> PayloadKind {
        self.kind
    }

    fn compile_target(&self) -> Option<Arch> {
        let stated = self.properties().requirements(self.release()).ok()?.compile_target;
        stated.filter(|stated| CompileTarget { archs: &self.archs, add: false }.keeps(stated))
    }

    fn mentions(&self, text: &str) -> bool {
        self.metadata.mentions(text)
    }

    fn properties(&self) -> PropertySets<'_> {
        self.metadata.decode()
    }

    fn interface(&self) -> Option<Interface<'_>> {
        Part::interface(self).ok()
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
