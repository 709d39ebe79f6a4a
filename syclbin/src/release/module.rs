//! What the rules need to know of an image, whether it is in a file or about to be written.

use crate::Image;
use crate::interface::Interface;
use crate::payload::PayloadKind;
use crate::properties::{PropertySets, sets};
use crate::target::Arch;

/// An image with the properties of its abstract module.
pub(crate) trait Module {
    fn kind(&self) -> PayloadKind;

    /// The one architecture that a `compile_target` confines it to. Without one, Intel's runtime
    /// takes machine code for every device of its family.
    fn compile_target(&self) -> Option<Arch>;

    /// Whether the text of its properties holds `text`, which is quicker than decoding them.
    fn mentions(&self, text: &str) -> bool;

    fn properties(&self) -> PropertySets<'_>;

    /// This reads its code.
    fn interface(&self) -> Option<Interface<'_>>;

    /// The keys of one property set.
    fn keys(&self, set: &str) -> Vec<String> {
        if !self.mentions(set) {
            return Vec::new();
        }
        self.properties().set(set).map(|property| property.key().to_owned()).collect()
    }

    /// Its kernels and exports.
    fn definitions(&self) -> impl Iterator<Item = String> {
        self.keys(sets::KERNEL_NAMES).into_iter().chain(self.keys(sets::EXPORTS))
    }

    fn is_spirv(&self) -> bool {
        self.kind() == PayloadKind::Spirv
    }

    /// Whether it is machine code for a device that also takes SPIR-V.
    fn is_native(&self) -> bool {
        self.kind().rivals_spirv()
    }

    /// Whether it needs a symbol or a set of virtual functions from another image.
    fn has_imports(&self) -> bool {
        !self.keys(sets::IMPORTS).is_empty() || self.needs_virtual_functions()
    }

    /// Whether it calls a set of virtual functions that it does not define.
    fn needs_virtual_functions(&self) -> bool {
        if !self.mentions(sets::VIRTUAL_FUNCTIONS) {
            return false;
        }
        let properties = self.properties();
        let (Ok(defined), Ok(used)) =
            (properties.virtual_functions_defined(), properties.virtual_functions_used())
        else {
            return false;
        };
        let defined = foldhash::HashSet::from_iter(defined);
        used.iter().any(|set| !defined.contains(set))
    }
}

/// Damage is for `validate` to report; here it hides the image.
impl Module for Image<'_> {
    fn kind(&self) -> PayloadKind {
        Image::kind(self).unwrap_or(PayloadKind::Unknown)
    }

    fn compile_target(&self) -> Option<Arch> {
        self.requirements(&Module::properties(self)).ok()?.compile_target
    }

    fn mentions(&self, text: &str) -> bool {
        self.property_text().mentions(text)
    }

    fn properties(&self) -> PropertySets<'_> {
        Image::properties(self).unwrap_or_default()
    }

    fn interface(&self) -> Option<Interface<'_>> {
        Image::interface(self).ok()
    }
}
