//! Which oneAPI releases would load a file.

use super::{Code, Finding, imports, labels};
use crate::payload::PayloadKind;
use crate::sycl::envelope_of;
use crate::{Binary, Error, ErrorKind, Format, Release};

/// Why Intel's runtime of `release` would refuse the file, beyond what [`check`](super::check)
/// calls an error. Empty if it would load it.
pub fn check_release(binary: &Binary<'_>, release: Release) -> Vec<Finding> {
    let mut contents = check_contents(binary);
    if contents.is_empty() && builds_ir(binary, release) {
        contents.extend(imports::first_unlinked(binary));
    }
    let findings = check_envelope(binary, release).into_iter().chain(contents);
    findings.map(|finding| finding.with_code(Code::RefusedByRelease)).collect()
}

/// The releases whose runtimes would load the file, if [`check`](super::check) finds no error.
pub fn loadable_by(binary: &Binary<'_>) -> Vec<Release> {
    let mut releases = Release::ALL.to_vec();
    releases.retain(|&release| check_envelope(binary, release).is_none());
    let is_sound = || binary.damage().is_empty() && check_contents(binary).is_empty();
    if !releases.is_empty() && !is_sound() {
        releases.clear();
    }
    if !releases.is_empty() && imports::first_unlinked(binary).is_some() {
        releases.retain(|&release| !builds_ir(binary, release));
    }
    releases
}

fn builds_ir(binary: &Binary<'_>, release: Release) -> bool {
    let mut kinds = binary.distinct_images().filter_map(|image| image.kind().ok());
    !(release.skips_ir_beside_native_code() && kinds.any(PayloadKind::rivals_spirv))
}

fn check_envelope(binary: &Binary<'_>, release: Release) -> Option<Finding> {
    let refuse = |offset: usize, reason: String| {
        let message = format!("oneAPI {release} {reason}");
        Some(Error::new(ErrorKind::Unsupported, offset, message).into())
    };
    if binary.format() != Some(Format::Syclbin) {
        return refuse(0, "loads SYCLBIN files only".to_owned());
    }
    let Some(envelope) = binary.containers().next()?.as_offload() else {
        return refuse(0, "needs an OffloadBinary around the SYCLBIN".to_owned());
    };
    let (newest, kind) = envelope_of(release);
    if envelope.version() > newest {
        return refuse(
            4,
            format!("cannot read OffloadBinary version {}", envelope.version().number()),
        );
    }
    let entry = envelope.entries().next()?.ok()?;
    if !entry.image().starts_with(&crate::sycl::MAGIC) {
        return refuse(
            entry.offset(),
            "reads the first entry only, which is not the SYCLBIN".to_owned(),
        );
    }
    if entry.image_kind() != kind {
        return refuse(
            entry.offset(),
            format!("needs image kind {}, not {}", kind.0, entry.image_kind().0),
        );
    }
    None
}

/// Warnings that make every release fail while it loads, on a device that the code is for.
fn check_contents(binary: &Binary<'_>) -> Vec<Finding> {
    let misfiled = binary.distinct_images().filter_map(|image| {
        let (code, message) = labels::misfiled(image, image.kind().ok()?)?;
        (code == Code::NativeFiledAsIr).then(|| Finding::about(code, image, message))
    });
    misfiled.chain(imports::unresolved(binary)).collect()
}
