//! The typed view of specialization constants.

use super::{Property, PropertySets, sets};
use crate::Result;

/// The id of a record that only pads its constant.
const PADDING: u32 = u32::MAX;

/// A specialization constant. Its layout differs between images of the same source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// The compiler's name for it, such as `_Z4gain`.
    pub name: String,
    /// The parts that have an id; no padding.
    pub leaves: Vec<Leaf>,
    /// Where it starts in the [defaults](PropertySets::spec_defaults).
    pub offset: usize,
    /// Its size there, trailing padding included.
    pub size: usize,
}

/// A part of a [`SpecConstant`]: a scalar in SPIR-V, the whole value in native code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaf {
    /// Its SPIR-V `SpecId`.
    pub id: u32,
    /// Where it starts in the constant.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

impl Leaf {
    pub(super) fn is_padding(self) -> bool {
        self.id == PADDING
    }

    pub(super) fn read_all(property: &Property<'_>) -> Result<Vec<Self>> {
        property.elements(|record: [u8; 12]| {
            let field = |index: usize| u32::from_le_bytes(record.as_chunks().0[index]);
            Self { id: field(0), offset: field(1) as usize, size: field(2) as usize }
        })
    }
}

impl PropertySets<'_> {
    /// The specialization constants, each of which lies within the defaults if there are any.
    pub fn spec_constants(&self) -> Result<Vec<SpecConstant>> {
        let mut listed: Vec<(&Property<'_>, Vec<Leaf>)> = Vec::new();
        for property in self.set(sets::SPEC_CONSTANTS) {
            listed.push((property, Leaf::read_all(property)?));
        }
        // The defaults follow the ids. A file that Intel's runtime saved has lost its key order.
        listed.sort_by_key(|(_, leaves)| leaves.iter().map(|leaf| leaf.id).min());

        let available =
            self.read(sets::SPEC_DEFAULTS, "all", |all| Ok(all.array()?.bytes().len()))?;
        let mut offset: usize = 0;
        let mut constants = Vec::with_capacity(listed.len());
        for (property, mut leaves) in listed {
            let size =
                leaves.iter().map(|leaf| leaf.offset.saturating_add(leaf.size)).max().unwrap_or(0);
            let end = offset.saturating_add(size);
            if let Some(available) = available.filter(|&available| available < end) {
                return Err(
                    property.error(format_args!("ends at byte {end} of {available} default bytes"))
                );
            }
            leaves.retain(|leaf| !leaf.is_padding());
            constants.push(SpecConstant { name: property.key().to_owned(), leaves, offset, size });
            offset = end;
        }
        Ok(constants)
    }

    /// The default values of all constants, back to back.
    pub fn spec_defaults(&self) -> Result<Option<Vec<u8>>> {
        self.read(sets::SPEC_DEFAULTS, "all", |all| Ok(all.array()?.bytes().collect()))
    }

    /// The values that a user set before the bundle was saved, laid out like the defaults.
    pub fn spec_set_values(&self) -> Result<Option<Vec<u8>>> {
        self.read(sets::SPEC_SET_VALUES, "all", |all| Ok(all.array()?.bytes().collect()))
    }
}
