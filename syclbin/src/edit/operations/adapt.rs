//! Works around a release's faults where that changes no result.

use foldhash::HashSet;

use crate::edit::{Draft, Error, Part, Result};
use crate::payload::{PayloadKind, spirv};
use crate::properties::{Bfloat16Library, ByteArray, sets};
use crate::release::{self, Fault, Module};
use crate::sycl::State;
use crate::{Release, fingerprint};

/// What [`Draft::adapt_to`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adapted {
    /// Whether only the bfloat16 library that runs anywhere is left. No release links both.
    pub one_bfloat16_library: bool,
    /// How many parts have the saved values of their specialization constants as their defaults.
    pub fixed_constants: usize,
    /// How many SPIR-V images are gone that were [built](Part::with_code), and that could not be
    /// built again from the file: for their imports, or for their options.
    pub dropped_ir: usize,
    /// How many images of built code are gone, as the release would lose other kernels beside them.
    pub dropped_native: usize,
}

impl Draft<'_> {
    /// Changes what `release` would fail on, wherever the kernels then compute the same.
    pub fn adapt_to(&mut self, release: Release) -> Result<Adapted> {
        let mut adapted = Adapted::default();
        for part in &mut self.parts {
            adapted.fixed_constants += usize::from(part.fix_constants()?);
        }
        if self.state() == State::Executable {
            adapted.dropped_ir = self.drop_built_ir(release);
            adapted.dropped_native = self.drop_hiding_native(release);
        } else {
            adapted.one_bfloat16_library = self.drop_native_bfloat16();
        }
        Ok(adapted)
    }

    fn drop_native_bfloat16(&mut self) -> bool {
        let is = |part: &Part<'_>, library| {
            part.is_spirv()
                && part.mentions(sets::DEVICELIB_METADATA)
                && part.properties().bfloat16_library() == Ok(Some(library))
        };
        let before = self.parts.len();
        if self.parts.iter().any(|part| is(part, Bfloat16Library::Fallback)) {
            self.parts.retain(|part| !is(part, Bfloat16Library::Native));
        }
        self.parts.len() < before
    }

    fn drop_hiding_native(&mut self, release: Release) -> usize {
        let built = self.parts.iter().filter(|part| part.is_built()).count();
        let hides = || {
            matches!(
                self.check_for(release),
                Err(Error::Release {
                    fault: Fault::SkippedIr { .. } | Fault::MixedCpuCode { .. },
                    ..
                })
            )
        };
        if built == 0 || !hides() {
            return 0;
        }
        let mut plain = self.clone();
        plain.parts.retain(|part| !part.is_built());
        let kernels = |draft: &Draft<'_>| {
            let names = draft.parts.iter().flat_map(|part| part.keys(sets::KERNEL_NAMES));
            HashSet::from_iter(names.map(fingerprint::of))
        };
        if plain.check_for(release).is_err() || kernels(&plain) != kernels(self) {
            return 0;
        }
        *self = plain;
        built
    }

    /// Code that was only read from a file does not count: its IR may be there for other devices.
    fn drop_built_ir(&mut self, release: Release) -> usize {
        let built = self.parts.iter().filter(|part| part.is_built());
        let built = built.flat_map(|part| part.keys(sets::KERNEL_NAMES));
        let built = HashSet::from_iter(built.map(fingerprint::of));
        let has_options = |part: &Part<'_>| part.lost_option().is_some();
        let imports_fail = release::builds_spirv(&self.parts, release) || self.parts.iter().any(has_options)
            // What it imported from source is only in the built code.
            || !built.is_empty() && self.check_imports_are_met().is_err();
        let must_go = |part: &Part<'_>| {
            has_options(part) || imports_fail && part.is_spirv() && part.has_imports()
        };
        let is_built = |part: &Part<'_>| {
            let mut kernels = part.keys(sets::KERNEL_NAMES).into_iter();
            kernels.all(|kernel| built.contains(&fingerprint::of(kernel)))
        };
        let before = self.parts.len();
        if !built.is_empty() && self.parts.iter().filter(|part| must_go(part)).all(is_built) {
            self.parts.retain(|part| !must_go(part));
        }
        before - self.parts.len()
    }
}

impl Part<'_> {
    /// Makes the values that its constants were saved with their defaults, if it has any.
    fn fix_constants(&mut self) -> Result<bool> {
        if !self.mentions(sets::SPEC_SET_VALUES) {
            return Ok(false);
        }
        let properties = self.properties();
        let (constants, defaults) = (properties.spec_constants()?, properties.spec_defaults()?);
        let fits = |values: &Vec<u8>| defaults.is_some_and(|old| old.len() == values.len());
        let Some(values) = properties.spec_set_values()?.filter(fits) else { return Ok(false) };
        if self.kind() == PayloadKind::Spirv {
            let leaves = constants.iter().flat_map(|constant| {
                constant.leaves.iter().filter_map(|leaf| {
                    let value = values.get(constant.offset + leaf.offset..)?.get(..leaf.size)?;
                    Some((leaf.id, value))
                })
            });
            let code = spirv::specialize(&self.code()?, &Vec::from_iter(leaves)).into_owned();
            self.code = crate::edit::model::PartCode::Bytes(code.into());
        }
        self.edit_properties(|properties| {
            properties.take_set(sets::SPEC_SET_VALUES).for_each(drop);
            properties.put(sets::SPEC_DEFAULTS, "all", ByteArray::new(&values));
        })?;
        Ok(true)
    }
}
