//! Parts that record what a runtime has done: the code that it built, and the values that it set.

use std::borrow::Cow;

use super::Metadata;
use crate::Release;
use crate::edit::{Part, Result};
use crate::interface::Interface;
use crate::properties::{ByteArray, CONSTANTS_FOLDED, PropertySets, sets};
use crate::target::Arch;

#[doc(hidden)]
impl<'a> Part<'a> {
    /// What a driver has built from this part and all of `linked`, as one binary that needs
    /// nothing else. The specialization constants of SPIR-V are folded into it.
    pub fn built<'i>(
        &self,
        code: impl Into<Cow<'a, [u8]>>,
        arch: Option<Arch>,
        from_spirv: bool,
        linked: impl IntoIterator<Item = &'i Interface<'i>>,
    ) -> Result<Self> {
        let mut part = self.with_code(code, arch)?;
        let mut properties = part.properties();
        properties.retain(|set, _| set != sets::IMPORTS && set != sets::EXPORTS);
        for (set, property) in linked.into_iter().flat_map(|other| other.properties().iter()) {
            if set == sets::DEVICE_GLOBALS || property.key().ends_with("@global_id_mapping") {
                properties.put(set.to_owned(), property.key().to_owned(), property.value().clone());
            }
        }
        if from_spirv && properties.set(sets::SPEC_CONSTANTS).next().is_some() {
            properties.put(sets::MISC, CONSTANTS_FOLDED, 1);
        }
        part.metadata = Metadata::of(&properties, part.release())?;
        Ok(part)
    }

    /// An image from the kernel compiler of `release`, without the false names among its `kernels`.
    pub fn compiled(
        code: &'a [u8],
        kernels: &[&str],
        mut properties: PropertySets<'_>,
        release: Release,
    ) -> Result<Self> {
        kernels
            .iter()
            .try_for_each(|&name| properties.insert(sets::KERNEL_NAMES, name.to_owned(), 1))?;
        let mut part = Self::new(Metadata::of(&properties, release)?, code.into(), None)?;
        let corrected = Metadata::of_interface(&part.interface()?, release)?;
        part.metadata = corrected;
        Ok(part)
    }

    /// What a driver has built from OpenCL C that defines `kernels`.
    pub fn built_from_source(
        code: Vec<u8>,
        arch: Option<Arch>,
        kernels: &[String],
    ) -> Result<Self> {
        let mut names = PropertySets::new();
        kernels.iter().try_for_each(|name| names.insert(sets::KERNEL_NAMES, name.clone(), 1))?;
        let mut part = Self::from_code(&[][..])?.with_code(code, arch)?;
        part.edit_properties(|properties| *properties = names)?;
        Ok(part)
    }

    /// Records the values of all its specialization constants, laid out like their defaults.
    pub fn save_constants(&mut self, values: &[u8]) -> Result<()> {
        self.edit_properties(|all| all.put(sets::SPEC_SET_VALUES, "all", ByteArray::new(values)))
    }

    /// Stops listing its kernels, so that it only serves other parts.
    pub fn hide_kernels(&mut self) -> Result<()> {
        self.edit_properties(|properties| properties.retain(|set, _| set != sets::KERNEL_NAMES))
    }
}
