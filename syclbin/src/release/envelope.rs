//! Whether a release finds the SYCLBIN in a file.

use super::Release;
use crate::sycl::{MAGIC, envelope_of};
use crate::{Binary, Error, ErrorKind, Format};

/// Why `release` would not open the file at all.
pub(crate) fn refusal(binary: &Binary<'_>, release: Release) -> Option<Error> {
    let refuse = |offset: usize, reason: &str| {
        Some(Error::new(ErrorKind::Unsupported, offset, format!("oneAPI {release} {reason}")))
    };
    if binary.format() != Some(Format::Syclbin) {
        return refuse(0, "loads SYCLBIN files only");
    }
    let Some(envelope) = binary.containers().next()?.as_offload() else {
        return refuse(0, "needs an OffloadBinary around the SYCLBIN");
    };
    let (newest, kind) = envelope_of(release);
    if envelope.version() > newest {
        let version = envelope.version().number();
        return refuse(4, &format!("cannot read OffloadBinary version {version}"));
    }
    let entry = envelope.entries().next()?.ok()?;
    if !entry.image().starts_with(&MAGIC) {
        return refuse(entry.offset(), "reads the first entry only, which is not the SYCLBIN");
    }
    if entry.image_kind() != kind {
        let reason = format!("needs image kind {}, not {}", kind.0, entry.image_kind().0);
        return refuse(entry.offset(), &reason);
    }
    None
}
