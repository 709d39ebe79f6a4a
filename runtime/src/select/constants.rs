//! The specialization constants that a user has set.

use std::collections::BTreeMap;

use syclbin::interface::Interface;

/// The values that a user gave to specialization constants, by symbol.
#[derive(Clone, Default)]
pub(crate) struct Constants(pub(crate) BTreeMap<String, Vec<u8>>);

impl Constants {
    /// The values of all constants of an image, in its own layout.
    pub(crate) fn laid_out(&self, image: &Interface<'_>) -> Vec<u8> {
        let mut blob = image.constant_values().to_vec();
        for constant in image.constants() {
            let Some(value) = self.0.get(&constant.name) else { continue };
            // Padding keeps its bytes, so that a value equal to the default changes nothing.
            for leaf in &constant.leaves {
                let slots = blob.iter_mut().skip(constant.offset + leaf.offset).take(leaf.size);
                slots.zip(value.iter().skip(leaf.offset)).for_each(|(slot, byte)| *slot = *byte);
            }
        }
        blob
    }

    /// Whether an image has other values than these built in.
    pub(crate) fn rule_out(&self, image: &Interface<'_>) -> bool {
        let is_folded = image.hints().constants_folded;
        let differs = match image.constants() {
            _ if self.0.is_empty() => false,
            [] => is_folded,
            _ => self.laid_out(image) != image.constant_values(),
        };
        differs && (is_folded || !image.kind().is_ir() && image.has_spirv_constants())
    }
}
