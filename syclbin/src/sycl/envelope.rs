//! The OffloadBinary around a SYCLBIN, which decides the releases that load it.

use crate::offload::{Entry, ImageKind, Version};
use crate::{Error, ErrorKind, Release, Result};

/// The newest version that `release` reads, and the one image kind that it takes.
pub(crate) fn envelope_of(release: Release) -> (Version, ImageKind) {
    match release {
        Release::V2025_3 => (Version::V1, ImageKind::SYCLBIN_2025),
        Release::V2026_0 | Release::V2026_1 => (Version::V1, ImageKind::SYCLBIN),
        Release::V2026_2 => (Version::V2, ImageKind::SYCLBIN),
    }
}

/// The oldest release that could have written this envelope.
pub(crate) fn release_of(version: Version, kind: ImageKind) -> Option<Release> {
    match (version, kind) {
        (_, ImageKind::SYCLBIN_2025) => Some(Release::V2025_3),
        (Version::V1, ImageKind::SYCLBIN) => Some(Release::V2026_0),
        (Version::V2, ImageKind::SYCLBIN) => Some(Release::V2026_2),
        _ => None,
    }
}

/// Both drafts of version 2 drop the inner header and spread a file over entries, which would
/// otherwise pass for plain images.
pub(crate) fn refuse_proposals(entry: &Entry<'_>) -> Result<()> {
    if entry.image().starts_with(&super::MAGIC) {
        return Ok(());
    }
    let has = |key: &str| entry.string(key).map(|value| value.is_some());
    let claims_syclbin =
        [ImageKind::SYCLBIN, ImageKind::SYCLBIN_2025].contains(&entry.image_kind());
    let proposal = if has("sycl_format_version")? || (claims_syclbin && has("role")?) {
        "A (entries with roles)"
    } else if has("syclbin_abstract_module_id")?
        || has(crate::properties::sets::GLOBAL_METADATA)?
        || has("abstract_modules_num")?
    {
        "B (properties as entry strings)"
    } else {
        return Ok(());
    };
    let message =
        format!("SYCLBIN version 2, proposal {proposal}, is unreleased and not supported");
    Err(Error::new(ErrorKind::Unsupported, entry.offset(), message))
}
