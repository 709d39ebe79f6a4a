//! Typed views of a module's symbols, variables and build settings.

use super::requirements::list;
use super::{Property, PropertySets, sets};
use crate::Result;

pub(crate) const CONSTANTS_FOLDED: &str = "specConstsReplacedWithDefault";

/// A `device_global` variable. A module may list one that it does not use.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceGlobal {
    /// Its unique name, such as `_Z7counter`.
    pub name: String,
    /// Its symbol in the code.
    pub symbol: String,
    /// The size of its value.
    pub size: usize,
    /// Whether the value lives in the image. Otherwise the image holds a pointer to it.
    pub image_scope: bool,
}

impl DeviceGlobal {
    /// Whether its size needs more than the 32 bits that a property has for it.
    pub(crate) fn is_huge(&self) -> bool {
        u32::try_from(self.size).is_err()
    }

    /// Whether a global of this unique name belongs to its file alone, so that the same name in
    /// another file is another variable. The name of a `static` one starts with its source file's
    /// ID, which the compiler leaves empty in a SYCLBIN.
    pub fn is_file_local(name: &str) -> bool {
        name.starts_with("____Z")
    }
}

/// The two libraries of bfloat16 conversions. They export the same names; link exactly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Bfloat16Library {
    /// Runs anywhere.
    Fallback,
    /// Needs conversion instructions.
    Native,
}

/// How a module was compiled, which decides the options that build it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildHints {
    /// The `-O` level.
    pub opt_level: Option<u32>,
    /// Whether it is explicit-SIMD code.
    pub esimd: bool,
    /// Registers per thread on an Intel GPU; 0 lets the compiler choose.
    pub register_file_size: Option<u32>,
    /// Whether it is a twin with the specialization constants' defaults folded in.
    pub constants_folded: bool,
    /// The type that ids fit: 1 for `unsigned`, 2 for `size_t`; absent for `int`.
    pub id_range: Option<u32>,
    /// `asan`, `msan` or `tsan`.
    pub sanitizer: Option<String>,
    /// The fallback libraries that it needs, as bits.
    pub devicelib_mask: Option<u32>,
}

/// A device global's size and whether it has image scope.
pub(super) fn size_and_scope(property: &Property<'_>) -> Result<(usize, bool)> {
    match property.numbers()?[..] {
        [size, scope, ..] => Ok((size as usize, scope & 0xff != 0)),
        _ => Err(property.error("should hold a size and a scope")),
    }
}

impl PropertySets<'_> {
    /// The functions that the module defines for others.
    pub fn exports(&self) -> impl Iterator<Item = &str> + Clone {
        self.keys(sets::EXPORTS)
    }

    /// The functions that it needs from others.
    pub fn imports(&self) -> impl Iterator<Item = &str> + Clone {
        self.keys(sets::IMPORTS)
    }

    /// The sets of virtual functions that it defines.
    pub fn virtual_functions_defined(&self) -> Result<Vec<String>> {
        self.virtual_functions("virtual-functions-set")
    }

    /// The sets of virtual functions that it calls.
    pub fn virtual_functions_used(&self) -> Result<Vec<String>> {
        self.virtual_functions("uses-virtual-functions-set")
    }

    fn virtual_functions(&self, key: &str) -> Result<Vec<String>> {
        Ok(self.read(sets::VIRTUAL_FUNCTIONS, key, |names| list(names, ','))?.unwrap_or_default())
    }

    /// Its device globals.
    pub fn device_globals(&self) -> Result<Vec<DeviceGlobal>> {
        let globals = self.set(sets::DEVICE_GLOBALS).map(|property| {
            let name = property.key().to_owned();
            let (size, image_scope) = size_and_scope(property)?;
            let mapping = format!("{name}@global_id_mapping");
            let symbol = self.read(sets::PROGRAM_METADATA, &mapping, Property::string)?;
            Ok(DeviceGlobal {
                symbol: symbol.unwrap_or_else(|| name.clone()),
                name,
                size,
                image_scope,
            })
        });
        globals.collect()
    }

    /// The name and element size of each host pipe.
    pub fn host_pipes(&self) -> Result<Vec<(&str, u32)>> {
        self.set(sets::HOST_PIPES).map(|pipe| Ok((pipe.key(), pipe.number()?))).collect()
    }

    /// Which bfloat16 library the module is, if it is one.
    pub fn bfloat16_library(&self) -> Result<Option<Bfloat16Library>> {
        let number = self.read(sets::DEVICELIB_METADATA, "bfloat16", Property::number)?;
        Ok(number.map(|n| if n == 0 { Bfloat16Library::Fallback } else { Bfloat16Library::Native }))
    }

    /// What sets the module apart from another that rightly has the same symbols for the same device.
    pub(crate) fn twin(&self) -> Option<&'static str> {
        match self.bfloat16_library() {
            Ok(Some(Bfloat16Library::Fallback)) => Some("fallback bfloat16"),
            Ok(Some(Bfloat16Library::Native)) => Some("native bfloat16"),
            _ => self.has_folded_constants().then_some("default constants"),
        }
    }

    pub(super) fn has_folded_constants(&self) -> bool {
        self.get(sets::MISC, CONSTANTS_FOLDED).is_some()
            && self.build_hints().is_ok_and(|hints| hints.constants_folded)
    }

    /// How it was compiled.
    pub fn build_hints(&self) -> Result<BuildHints> {
        let number = |key: &str| self.read(sets::MISC, key, Property::number);
        let flag = |key: &str| number(key).map(|value| value.is_some_and(|value| value != 0));
        let older_register_size = match number("sycl-register-alloc-mode")? {
            Some(0) => Some(0),
            Some(2) => Some(256),
            _ => None,
        };
        Ok(BuildHints {
            opt_level: number("optLevel")?,
            esimd: flag("isEsimdImage")?,
            register_file_size: number("sycl-grf-size")?.or(older_register_size),
            constants_folded: flag(CONSTANTS_FOLDED)?,
            id_range: number("idQueriesRange")?,
            sanitizer: self.read(sets::MISC, "sanUsed", Property::string)?,
            devicelib_mask: self.read(
                sets::DEVICELIB_MASK,
                "DeviceLibReqMask",
                Property::number,
            )?,
        })
    }
}
