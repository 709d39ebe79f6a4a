//! Sets specialization constants by name.

use syclbin::interface::SymbolKind;
use syclbin::names::display_name;
use syclbin::properties::SpecConstant;

use super::{FileState, KernelBundle};
use crate::{Error, Result};

impl<S: FileState> KernelBundle<S> {
    /// The bundle with a specialization constant set to these bytes, in the host's layout. It
    /// shares neither programs nor device globals with this one.
    ///
    /// SPIR-V is compiled with the value. Native code reads it from a hidden argument, and code
    /// that has another value built in is no longer chosen.
    pub fn with_constant(&self, name: &str, value: &[u8]) -> Result<Self> {
        let mut inventory = self.contents.inventory.clone();
        let symbol = inventory.resolve(SymbolKind::Constant, name, &[])?;
        for image in inventory.holders(SymbolKind::Constant, &symbol) {
            let interface = image.interface();
            let is_packed = interface.has_spirv_constants();
            let layouts = interface.constants().iter().filter(|constant| constant.name == symbol);
            let mut lengths = layouts.map(|constant| lengths(constant, is_packed));
            if let Some([.., size]) = lengths.find(|lengths| !lengths.contains(&value.len())) {
                let (name, given) = (display_name(&symbol), value.len());
                let problem = format!("the constant {name} has {size} bytes, not {given}");
                return Err(Error::Invalid(problem));
            }
        }
        inventory.constants.0.insert(symbol, value.to_vec());
        Self::fresh(self.context(), self.devices(), inventory).with_sources_built()
    }
}

/// The lengths that a value may have, the true one last. In SPIR-V, the padding after the last
/// leaf is the value's own and may be left out. Elsewhere it is the gap before the next constant.
fn lengths(constant: &SpecConstant, is_packed: bool) -> [usize; 2] {
    let leaves = &constant.leaves;
    let end = leaves.iter().map(|leaf| leaf.offset.saturating_add(leaf.size)).max().unwrap_or(0);
    [end, if is_packed || leaves.len() > 1 { constant.size } else { end }]
}
