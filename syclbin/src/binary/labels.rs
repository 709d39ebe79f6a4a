//! What a container claims about an image.

use super::index::Description;
use crate::Result;
use crate::bundle::BundleId;
use crate::offload::{Entry, ImageKind};
use crate::properties::{Line, Properties};
use crate::sycl::List;
use crate::target::Arch;

/// The labels on an image, as written. Toolchains get them wrong, so prefer
/// [`Image::kind`](super::Image::kind) and [`Image::archs`](super::Image::archs).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Labels {
    /// The target triple, or its first part.
    pub target: Option<String>,
    /// The architecture; several are separated by commas.
    pub arch: Option<String>,
    /// The programming model: `sycl`, `hip`, `cuda` or `openmp`.
    pub producer: Option<String>,
    /// Options for the driver's compiler.
    pub compile_options: Option<String>,
    /// Options for the driver's linker.
    pub link_options: Option<String>,
    /// The kind in an OffloadBinary's entry.
    pub image_kind: Option<ImageKind>,
}

impl Labels {
    /// The architectures in [`arch`](Self::arch).
    pub fn archs(&self) -> impl Iterator<Item = Arch> {
        self.arch.iter().flat_map(|label| label.split(',')).filter_map(Arch::from_label)
    }

    /// A label's stored bytes as text. An empty label is none.
    pub(crate) fn text(label: &[u8]) -> Option<String> {
        (!label.is_empty()).then(|| String::from_utf8_lossy(label).into_owned())
    }

    /// SYCL wraps AMD code in a HIP bundle, so a producer and options from `outer` stay.
    pub(super) fn of_bundle_entry(id: &BundleId<'_>, outer: &Description) -> Self {
        let model = if outer.filing.is_some() { "sycl" } else { id.model() };
        let outer = outer.labels.as_deref().cloned().unwrap_or_default();
        Self {
            target: Some(id.triple().to_owned()),
            arch: id.target_id().map(str::to_owned),
            producer: outer.producer.or_else(|| Some(model.to_owned())),
            image_kind: None,
            ..outer
        }
    }

    pub(super) fn of_entry(entry: &Entry<'_>) -> Result<Self> {
        let text = |key: &str| entry.string(key).map(|value| value.and_then(Self::text));
        let target = text("triple")?;
        Ok(Self {
            producer: entry.offload_kind().name(target.as_deref().unwrap_or("")).map(str::to_owned),
            target,
            arch: text("arch")?,
            compile_options: text("compile-opts")?,
            link_options: text("link-opts")?,
            image_kind: Some(entry.image_kind()),
        })
    }

    pub(super) fn of_module_image(list: List, metadata: Properties<'_>) -> Result<Self> {
        let mut labels = Self { producer: Some("sycl".to_owned()), ..Self::default() };
        let mut in_set = false;
        for line in metadata.lines() {
            match line? {
                Line::Set(name) => in_set = name == list.metadata_set(),
                Line::Property(property) if in_set => match property.key() {
                    "target" => labels.target = Some(property.string()?),
                    "arch" => labels.arch = Some(property.string()?),
                    _ => {}
                },
                Line::Property(_) => {}
            }
        }
        Ok(labels)
    }
}
