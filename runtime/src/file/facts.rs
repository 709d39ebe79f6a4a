//! What selection needs of an image's metadata, without the names of its kernels.

use syclbin::Image;
use syclbin::names::OFFSET_SUFFIX;
use syclbin::payload::Symbols;
use syclbin::properties::{
    Bfloat16Library, BuildHints, DeviceGlobal, PropertySets, Requirements, SpecConstant, sets,
};

pub(crate) struct Facts {
    /// Whether the file gave it properties. If not, its names come from its code, and its imports
    /// may be the driver's own functions.
    pub(crate) is_described: bool,
    pub(crate) has_kernels: bool,
    /// Whether it has program metadata, where NVIDIA and AMD code records each kernel's limits.
    pub(crate) has_kernel_limits: bool,
    pub(crate) imports: Vec<String>,
    pub(crate) requirements: Requirements,
    pub(crate) hints: BuildHints,
    pub(crate) bfloat16: Option<Bfloat16Library>,
    pub(crate) globals: Vec<DeviceGlobal>,
    pub(crate) constants: Vec<SpecConstant>,
    /// The constants' values where the caller sets none.
    pub(crate) constant_values: Vec<u8>,
    pub(crate) virtual_sets_defined: Vec<String>,
    pub(crate) virtual_sets_used: Vec<String>,
}

impl Facts {
    pub(super) fn read(image: Image<'_>) -> syclbin::Result<Self> {
        let (properties, is_described) = properties(image)?;
        let defaults = properties.spec_defaults()?.unwrap_or_default();
        let saved = properties.spec_set_values()?.filter(|saved| saved.len() == defaults.len());
        Ok(Self {
            is_described,
            has_kernels: properties.kernel_names().next().is_some(),
            has_kernel_limits: properties.set(sets::PROGRAM_METADATA).next().is_some(),
            imports: properties.imports().map(str::to_owned).collect(),
            requirements: image.requirements(&properties)?,
            hints: properties.build_hints()?,
            bfloat16: properties.bfloat16_library()?,
            globals: properties.device_globals()?,
            constants: properties.spec_constants()?,
            constant_values: saved.unwrap_or(defaults),
            virtual_sets_defined: properties.virtual_functions_defined()?,
            virtual_sets_used: properties.virtual_functions_used()?,
        })
    }

    pub(crate) fn virtual_sets(&self) -> impl Iterator<Item = &str> {
        self.virtual_sets_defined.iter().chain(&self.virtual_sets_used).map(String::as_str)
    }
}

/// An image's properties, and whether they are its own and not made from its code.
pub(super) fn properties(image: Image<'_>) -> syclbin::Result<(PropertySets<'_>, bool)> {
    let mut properties = image.properties()?;
    let is_described = properties.set_names().next().is_some();
    if !is_described && let Some(symbols) = image.symbols()? {
        list(symbols, &mut properties);
    }
    Ok((properties, is_described))
}

fn list<'a>(symbols: &'a Symbols, properties: &mut PropertySets<'a>) {
    let is_twin = |name: &str| {
        name.strip_suffix(OFFSET_SUFFIX).is_some_and(|base| symbols.kernel(base).is_some())
    };
    let kernels = symbols.kernels().iter().map(|kernel| kernel.name());
    let names = (kernels.filter(|name| !is_twin(name)).map(|name| (sets::KERNEL_NAMES, name)))
        .chain(symbols.exports().iter().map(|name| (sets::EXPORTS, name.as_str())))
        .chain(symbols.imports().iter().map(|name| (sets::IMPORTS, name.as_str())));
    for (set, name) in names {
        if let Err(error) = properties.insert(set, name, 1) {
            log::warn!("a symbol is left out: {error}");
        }
    }
}
