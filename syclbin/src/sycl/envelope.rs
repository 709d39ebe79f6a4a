//! The OffloadBinary around a SYCLBIN, which decides the releases that load it.

use super::Syclbin;
use crate::offload::{self, Entry, ImageKind, Version};
use crate::payload::PayloadKind;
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

/// Refuses the SYCLBINs that would pass for plain images: both drafts of version 2, which drop
/// the inner header and spread a file over entries, and a file whose magic is damaged.
pub(crate) fn refuse_proposals(entry: &Entry<'_>) -> Result<()> {
    if [super::MAGIC, offload::MAGIC].iter().any(|magic| entry.image().starts_with(magic)) {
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
        let is_envelope = claims_syclbin && !has("triple")? && entry.is_whole();
        let is_lost = is_envelope
            && entry.offload_kind().name("") == Some("sycl")
            && PayloadKind::of(entry.image()) == PayloadKind::Unknown;
        return if is_lost { Syclbin::salvage(entry.image_region()).map(drop) } else { Ok(()) };
    };
    let message =
        format!("SYCLBIN version 2, proposal {proposal}, is unreleased and not supported");
    Err(Error::new(ErrorKind::Unsupported, entry.offset(), message))
}
