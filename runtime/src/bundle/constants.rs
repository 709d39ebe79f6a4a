//! Sets specialization constants by name.

use syclbin::names::display_name;
use syclbin::properties::SpecConstant;

use super::{FileState, KernelBundle};
use crate::file::Role;
use crate::{Error, Result};

impl<S: FileState> KernelBundle<S> {
    /// The bundle with a specialization constant set to these bytes, in the host's layout. It
    /// shares neither programs nor device globals with this one.
    ///
    /// SPIR-V is compiled with the value. Native code reads it from a hidden argument, and code
    /// that has another value built in is no longer chosen.
    pub fn with_constant(&self, name: &str, value: &[u8]) -> Result<Self> {
        let mut catalog = self.contents.catalog.clone();
        let symbol = catalog.resolve(Role::Constant, name, &[])?;
        let mut layouts: Vec<SpecConstant> = Vec::new();
        for image in catalog.holders(Role::Constant, &symbol) {
            layouts.extend(image.facts()?.constants.iter().filter(|c| c.name == symbol).cloned());
        }
        if let Some(sizes) = layouts.iter().map(sizes).find(|sizes| !sizes.contains(&value.len())) {
            let (name, size, given) = (display_name(&symbol), sizes[1], value.len());
            return Err(Error::Invalid(format!(
                "the constant {name} has {size} bytes, not {given}"
            )));
        }
        catalog.constants.0.insert(symbol, value.to_vec());
        let bundle = Self::fresh(self.context(), self.devices(), catalog);
        if S::STATE == syclbin::sycl::State::Executable {
            bundle.contents.build_sources()?;
        }
        Ok(bundle)
    }
}

/// The lengths that a value may have. A file does not tell a struct's own trailing padding from
/// the gap before the next constant.
fn sizes(constant: &SpecConstant) -> [usize; 3] {
    let leaves = constant.leaves.iter();
    let end = leaves.clone().map(|leaf| leaf.offset + leaf.size).max().unwrap_or(0);
    let align = leaves.map(|leaf| leaf.size).max().unwrap_or(1).max(1);
    let padded = if constant.leaves.len() > 1 { constant.size } else { end };
    [end, end.next_multiple_of(align), padded]
}
