//! Which oneAPI releases could use a file.

use super::{Code, Finding, Report, imports, labels};
use crate::names::display_name;
use crate::properties::{ArgumentMask, sets};
use crate::release::{self, Found};
use crate::{Binary, Image, Release};

/// Why Intel's runtime of `release` would refuse the file, lose one of its kernels or crash on
/// one, beyond what [`check`](super::check) calls an error. Empty if it can use all of the file.
pub fn check_release(binary: &Binary<'_>, release: Release) -> Vec<Finding> {
    let images = Vec::from_iter(binary.distinct_images());
    let mut findings = check_contents(binary);
    if let Ok(Some(state)) = binary.state() {
        let report = |found: Found| {
            let (position, fault) = found?;
            let message = format_args!("does not suit oneAPI {release}, which {fault}");
            Some(Finding::about(Code::RefusedByRelease, images[position], message))
        };
        if findings.is_empty() {
            findings.extend(report(release::loading_fault(&images, state, release)));
        }
        findings.extend(report(release::null_global(images.iter())));
    }
    findings.extend(images.iter().find_map(|&image| doubled_mask(image)));
    let envelope = release::envelope_refusal(binary, release).map(Finding::from);
    let findings = envelope.into_iter().chain(findings);
    findings.map(|finding| finding.with_code(Code::RefusedByRelease)).collect()
}

/// The releases whose runtimes would load the file and find all its kernels, if
/// [`check`](super::check) finds no error.
pub fn loadable_by(binary: &Binary<'_>) -> Vec<Release> {
    let mut releases = Release::ALL.to_vec();
    releases.retain(|&release| release::envelope_refusal(binary, release).is_none());
    if releases.is_empty() || !binary.damage().is_empty() || !check_contents(binary).is_empty() {
        return Vec::new();
    }
    if let Ok(Some(state)) = binary.state() {
        let images: Vec<Image<'_>> = binary.distinct_images().collect();
        releases.retain(|&release| release::loading_fault(&images, state, release).is_none());
    }
    releases
}

/// A launch fails on it, even in the release that wrote it.
fn doubled_mask(image: Image<'_>) -> Option<Finding> {
    let properties = image.properties().ok().filter(|_| image.filing().is_some())?;
    let mut masks = properties.set(sets::ARGUMENT_MASKS);
    let kernel = masks.find(|mask| ArgumentMask::read(mask).is_ok_and(|mask| mask.is_doubled()))?;
    let message = format_args!(
        "has a doubled size prefix in an argument mask, so that {:?} cannot be launched",
        display_name(kernel.key())
    );
    Some(Finding::about(Code::RefusedByRelease, image, message))
}

/// Warnings that make every release fail or lose kernels, on a device that the code is for.
fn check_contents(binary: &Binary<'_>) -> Vec<Finding> {
    let misfiled = binary.distinct_images().filter_map(|image| {
        let (code, message) = labels::misfiled(image, image.kind().ok()?)?;
        (code == Code::NativeFiledAsIr).then(|| Finding::about(code, image, message))
    });
    let mut report = Report::default();
    super::check_ignored(binary, &mut report);
    misfiled.chain(report.findings).chain(imports::unresolved(binary)).collect()
}
