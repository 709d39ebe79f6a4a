//! The true labels for code: its list, its target and its architectures.

use std::borrow::Cow;

use crate::Labels;
use crate::edit::Part;
use crate::payload::PayloadKind;
use crate::properties::{Property, PropertySets};
use crate::sycl::List;
use crate::target::{Arch, Family};

const PORTABLE: &str = "spir64-unknown-unknown";

/// The triple for code of this `kind`: the `claimed` one if the code agrees with it.
pub(crate) fn true_target(
    kind: PayloadKind,
    archs: &[Arch],
    claimed: Option<&str>,
) -> Cow<'static, str> {
    let claimed = claimed.filter(|claimed| !claimed.is_empty() && *claimed != "<unknown>");
    let claimed_family = claimed.and_then(Family::of_triple);
    let family = match kind {
        PayloadKind::Spirv => None,
        _ => kind.family().or(claimed_family).or_else(|| archs.first()?.family()),
    };
    let usual = family.map_or(PORTABLE, Family::triple);
    let Some(claimed) = claimed.filter(|&claimed| claimed != usual && claimed_family == family)
    else {
        return usual.into();
    };
    // Linked files store only the first part of a triple.
    match (kind, claimed.contains('-'), family) {
        (PayloadKind::Spirv, ..) if !claimed.starts_with("spir") => usual.into(),
        (_, true, _) => claimed.to_owned().into(),
        (_, false, Some(_)) => usual.into(),
        (_, false, None) => format!("{claimed}-unknown-unknown").into(),
    }
}

impl Part<'_> {
    /// Intel's runtime takes every IR module for SPIR-V, so even PTX and LLVM IR are native.
    pub(crate) fn list(&self) -> List {
        match self.kind() {
            PayloadKind::Spirv => List::Ir,
            PayloadKind::Unknown => self.filing().map_or(List::Native, |(list, _)| list),
            _ => List::Native,
        }
    }

    /// What to call one of its architectures or, if it has none, its target.
    pub(crate) fn device_name(&self, arch: Option<&Arch>) -> String {
        let target = self.target();
        arch.map_or_else(
            || target.split_once('-').map_or(target, |(first, _)| first).to_owned(),
            Arch::to_string,
        )
    }

    pub(crate) fn arch_label(&self) -> String {
        self.archs().iter().map(Arch::to_string).collect::<Vec<_>>().join(",")
    }

    /// The image's own metadata: what it had, with the labels put right.
    pub(crate) fn image_metadata(&self) -> crate::Result<Vec<u8>> {
        let (list, set) = (self.list(), self.list().metadata_set());
        let mut metadata = PropertySets::new();
        if let Some((filed_in, text)) = self.filing() {
            metadata = text.decode()?;
            if filed_in != list {
                let moved = metadata.take_set(filed_in.metadata_set());
                for property in moved.filter(|old| !matches!(old.key(), "type" | "arch" | "target"))
                {
                    metadata.put(set, property.key().to_owned(), property.value().clone());
                }
            }
        }
        let stated =
            Labels { arch: metadata.read(set, "arch", Property::string)?, ..Labels::default() };
        match list {
            List::Ir if self.kind() == PayloadKind::Spirv => metadata.put(set, "type", 0),
            List::Native
                if stated.arch.is_none() || !stated.archs().eq(self.archs().iter().cloned()) =>
            {
                metadata.put(set, "arch", &*self.arch_label());
            }
            _ => {}
        }
        metadata.put(set, "target", self.target());
        Ok(metadata.to_text())
    }
}
