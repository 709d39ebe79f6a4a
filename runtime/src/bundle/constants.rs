//! Sets and reads specialization constants by name.

use bytemuck::Pod;
use syclbin::interface::{Interface, MemberInfo, SymbolKind};
use syclbin::names::display_name;
use syclbin::payload::ConstantKind;
use syclbin::properties::SpecConstant;

use super::{FileState, KernelBundle};
use crate::launch::{Number, REINTERPRET};
use crate::{Arg, Error, Result};

impl<S: FileState> KernelBundle<S> {
    /// The bundle with a specialization constant set to these bytes, in the host's layout. It
    /// shares neither programs nor device globals with this one.
    ///
    /// SPIR-V is compiled with the value. Native code reads it from a hidden argument, and code
    /// that has another value built in is no longer chosen.
    pub fn with_constant(&self, name: &str, value: &[u8]) -> Result<Self> {
        self.with_constant_value(name, Arg::bytes(value))
    }

    /// As [`with_constant`](Self::with_constant), for a number or an [`Arg::value`]. A number must
    /// have the type that the code records; only SPIR-V records one.
    pub fn with_constant_value<'a>(&self, name: &str, value: impl Into<Arg<'a>>) -> Result<Self> {
        let arg = value.into();
        let not_a_value = || Error::Invalid(format!("the constant {name} cannot be {arg:?}"));
        let (value, number) = arg.as_value().ok_or_else(not_a_value)?;
        let mut inventory = self.shared.inventory.clone();
        let symbol = inventory.resolve(SymbolKind::Constant, name, &[])?;
        for image in inventory.holders(SymbolKind::Constant, &symbol) {
            let interface = image.interface();
            let is_packed = interface.has_spirv_constants();
            for constant in interface.constants().iter().filter(|constant| constant.name == symbol)
            {
                check_length(&symbol, lengths(constant, is_packed), value.len())?;
            }
            check_type(&interface, &symbol, number)?;
        }
        inventory.constants.0.insert(symbol, value.to_vec());
        Self::fresh(self.context(), self.devices(), inventory).with_sources_built()
    }

    /// The bytes of a specialization constant: what was set, or else its default.
    pub fn constant_bytes(&self, name: &str) -> Result<Vec<u8>> {
        self.read_constant(name, None, None)
    }

    /// The value of a specialization constant, which must have the size and type of `T`.
    pub fn constant<T: Pod>(&self, name: &str) -> Result<T> {
        let bytes = self.read_constant(name, Some(size_of::<T>()), Number::of::<T>())?;
        Ok(bytemuck::pod_read_unaligned(&bytes))
    }

    fn read_constant(
        &self,
        name: &str,
        size: Option<usize>,
        number: Option<Number>,
    ) -> Result<Vec<u8>> {
        let inventory = &self.shared.inventory;
        let symbol = inventory.resolve(SymbolKind::Constant, name, &[])?;
        let mut found = None;
        for image in inventory.holders(SymbolKind::Constant, &symbol) {
            let interface = image.interface();
            let Some(constant) = interface.constants().iter().find(|own| own.name == symbol) else {
                continue;
            };
            let lengths = lengths(constant, interface.has_spirv_constants());
            let size = size.unwrap_or(lengths[1]);
            check_length(&symbol, lengths, size)?;
            check_type(&interface, &symbol, number)?;
            let all = inventory.constants.laid_out(&interface);
            found = found.or_else(|| all.get(constant.offset..)?.get(..size).map(<[u8]>::to_vec));
        }
        found
            .ok_or_else(|| Error::Invalid(format!("no file holds a value for the constant {name}")))
    }
}

fn check_length(symbol: &str, lengths: [usize; 2], given: usize) -> Result<()> {
    let problem =
        || format!("the constant {} has {} bytes, not {given}", display_name(symbol), lengths[1]);
    lengths.contains(&given).then_some(()).ok_or_else(|| Error::Invalid(problem()))
}

/// A constant of several leaves is a struct or an array, and passes.
fn check_type(image: &Interface<'_>, symbol: &str, given: Option<Number>) -> Result<()> {
    let recorded = || {
        let constant = image.constants().iter().find(|constant| constant.name == symbol)?;
        let [leaf] = &constant.leaves[..] else { return None };
        let code = image.members().iter().filter_map(MemberInfo::symbols);
        let own = code.flat_map(|code| code.constants()).find(|own| own.id == leaf.id)?;
        let size = own.size.try_into().ok()?;
        Some(if own.kind == ConstantKind::Float {
            Number::Float(size)
        } else {
            Number::Integer(size)
        })
    };
    match given.and_then(|given| Some((given, recorded()?))) {
        Some((given, recorded)) if !given.suits(recorded) => Err(Error::Invalid(format!(
            "the constant {} is {recorded}, not {given}; {REINTERPRET}",
            display_name(symbol)
        ))),
        _ => Ok(()),
    }
}

/// The lengths that a value may have, the true one last. In SPIR-V, the padding after the last
/// leaf is the value's own and may be left out. Elsewhere it is the gap before the next constant.
fn lengths(constant: &SpecConstant, is_packed: bool) -> [usize; 2] {
    let leaves = &constant.leaves;
    let end = leaves.iter().map(|leaf| leaf.offset.saturating_add(leaf.size)).max().unwrap_or(0);
    [end, if is_packed || leaves.len() > 1 { constant.size } else { end }]
}
