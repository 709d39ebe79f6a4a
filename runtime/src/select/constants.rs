//! The specialization constants that a user has set.

use std::collections::BTreeMap;

use syclbin::payload::PayloadKind;

use crate::ImageRef;
use crate::file::Facts;

/// The values that a user gave to specialization constants, by symbol.
#[derive(Clone, Default)]
pub(crate) struct Constants(pub(crate) BTreeMap<String, Vec<u8>>);

impl Constants {
    /// The values of all constants of an image, in its own layout.
    pub(crate) fn laid_out(&self, facts: &Facts) -> Vec<u8> {
        let mut blob = facts.constant_values.clone();
        for constant in &facts.constants {
            let Some(value) = self.0.get(&constant.name) else { continue };
            // Padding keeps its bytes, so that a value equal to the default changes nothing.
            for leaf in &constant.leaves {
                let slots = blob.iter_mut().skip(constant.offset + leaf.offset).take(leaf.size);
                slots.zip(value.iter().skip(leaf.offset)).for_each(|(slot, byte)| *slot = *byte);
            }
        }
        blob
    }

    /// Whether an image is machine code with other values than these folded in.
    pub(crate) fn rule_out(&self, stored: &ImageRef, facts: &Facts) -> bool {
        let differs = match &facts.constants[..] {
            [] => facts.hints.constants_folded && !self.0.is_empty(),
            _ => self.laid_out(facts) != facts.constant_values,
        };
        let is_spirv = || stored.image().kind().is_ok_and(|kind| kind == PayloadKind::Spirv);
        differs
            && (facts.hints.constants_folded || !is_spirv() && has_spirv_constants(stored, facts))
    }
}

/// Whether an image is SPIR-V, or was built from it, so that no hidden argument holds its constants.
pub(crate) fn has_spirv_constants(stored: &ImageRef, facts: &Facts) -> bool {
    let image = stored.image();
    // Intel's runtime saves what its driver built from SPIR-V under the SPIR-V's own target.
    let target = image.labels().ok().and_then(|labels| labels.target);
    facts.hints.constants_folded
        || target.is_some_and(|target| target.split('-').next() == Some("spir64"))
        || image.kind().is_ok_and(|kind| kind == PayloadKind::Spirv)
}
