//! What parts define for one another, and what they need.

use super::{Part, Result};
use crate::fingerprint;

/// A part's symbols, as fingerprints. Sets of virtual functions count as symbols.
pub(super) struct Links {
    pub(super) kernels: Vec<u64>,
    pub(super) exports: Vec<u64>,
    pub(super) imports: Vec<u64>,
}

impl Links {
    /// `visit` sees the symbol and fingerprint of each kernel.
    pub(super) fn of(part: &Part<'_>, mut visit: impl FnMut(&str, u64)) -> Result<Self> {
        let properties = part.properties();
        let kernel = |name: &str| {
            let print = kernel_print(name);
            visit(name, print);
            print
        };
        let function = |name: &str| fingerprint::of(("function", name));
        let set = |name: String| fingerprint::of(("virtual functions", name));
        let (defined, used) =
            (properties.virtual_functions_defined()?, properties.virtual_functions_used()?);
        Ok(Self {
            kernels: properties.kernel_names().map(kernel).collect(),
            exports: properties
                .exports()
                .map(function)
                .chain(defined.into_iter().map(set))
                .collect(),
            imports: properties.imports().map(function).chain(used.into_iter().map(set)).collect(),
        })
    }

    pub(super) fn defined(&self) -> impl Iterator<Item = u64> {
        self.kernels.iter().chain(&self.exports).copied()
    }
}

pub(super) fn kernel_print(symbol: &str) -> u64 {
    fingerprint::of(("kernel", symbol))
}
