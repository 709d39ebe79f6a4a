//! The properties that code without any can be given.

use crate::names;
use crate::payload::Symbols;
use crate::properties::{PropertySets, sets};

/// The kernels, exports and imports that the compiler would have listed.
pub(crate) fn listing(symbols: &Symbols) -> PropertySets<'_> {
    let is_twin = |name: &str| {
        name.strip_suffix(names::OFFSET_SUFFIX).is_some_and(|base| symbols.kernel(base).is_some())
    };
    // The compiler links the device library into each module that uses it, still exported.
    let is_library = |name: &str| {
        !symbols.kernels().is_empty()
            && (name.starts_with("__") || symbols.defines(&format!("__devicelib_{name}")))
    };
    let mut properties = PropertySets::new();
    properties.insert_set(sets::KERNEL_NAMES).expect("the name is valid");
    for kernel in symbols.kernels().iter().filter(|kernel| !is_twin(kernel.name())) {
        properties.put(sets::KERNEL_NAMES, kernel.name(), 1);
    }
    for export in symbols.exports().iter().filter(|name| !is_library(name)) {
        properties.put(sets::EXPORTS, export, 1);
    }
    for import in symbols.imports().iter().chain(symbols.library_imports()) {
        properties.put(sets::IMPORTS, import, 1);
    }
    properties
}
