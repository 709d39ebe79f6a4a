//! Device globals, from the types of the variables that the host may reach.
//!
//! With `device_image_scope` the variable is a struct of the value alone. Otherwise it is a struct
//! of a global pointer, perhaps padding, and the initial value.

use super::types::Types;
use crate::payload::text;
use crate::properties::DeviceGlobal;

pub(super) struct Variable<'data> {
    pub(super) name: &'data [u8],
    pub(super) symbol: Option<&'data [u8]>,
    pub(super) pointer_type: u32,
}

/// `None` for a type of another shape, as older compilers wrote it.
pub(super) fn describe(variable: Variable<'_>, types: &Types<'_>) -> Option<DeviceGlobal> {
    let whole = types.pointee(variable.pointer_type)?;
    let members = Vec::from_iter(types.members(whole).take(4));
    // SPIR-V has no `alignas`, so bytes put such a value in its place.
    let is_aligned = |pointer, padding, value| {
        let offset = types.size(pointer)?.checked_add(types.size(padding)?)?;
        Some(offset.is_power_of_two() && types.size(value)?.is_multiple_of(offset))
    };
    let (value, image_scope) = match (starts_with_pointer(whole, types), &members[..]) {
        (false, &[value]) if !starts_with_pointer(value, types) => (value, true),
        (true, &[_, value]) => (value, false),
        (true, &[pointer, padding, value]) if is_aligned(pointer, padding, value)? => {
            (value, false)
        }
        _ => return None,
    };
    let (name, symbol) = (text(variable.name), text(variable.symbol.unwrap_or(variable.name)));
    Some(DeviceGlobal { name, symbol, size: types.size(value)?, image_scope })
}

/// Whether a type is a struct whose first member points to global memory.
pub(super) fn starts_with_pointer(id: u32, types: &Types<'_>) -> bool {
    types.members(id).next().is_some_and(|first| types.is_global_pointer(first))
}
