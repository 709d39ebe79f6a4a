//! Checks property text, and the shape of every known value.

use super::{Code, Finding, Report};
use crate::properties::{ArgumentMask, Properties, Property, PropertySets, sets};
use crate::{Container, Release, Result};

/// Reports every broken line and value. Returns the sets if the text itself is sound.
pub(super) fn check<'a>(
    text: Properties<'a>,
    release: Release,
    container: Container<'_>,
    report: &mut Report,
) -> Option<PropertySets<'a>> {
    let Ok(decoded) = text.decode() else {
        if report.is_new(text.text()) {
            for error in text.lines().filter_map(Result::err) {
                report.error(container.located(error));
            }
        }
        return None;
    };
    for error in read_known_values(&decoded).chain(check_keys(&decoded)).filter_map(Result::err) {
        report.error(container.located(error));
    }
    for property in decoded.set(sets::ARGUMENT_MASKS) {
        let mask = report.ok(container.locate(ArgumentMask::read(property)));
        if mask.is_some_and(|mask| mask.is_doubled()) {
            let (kernel, offset) = (property.key(), property.offset());
            let message = format!(
                "the argument mask of {kernel:?} has its size prefix twice; \
                 Intel's runtime cannot launch it"
            );
            report.add(Finding::new(Code::DoubledMaskPrefix, container, offset, message));
        }
    }
    let needs = report.ok(container.locate(decoded.requirements(release))).unwrap_or_default();
    if let Some(aspect) = needs.aspects.iter().find(|aspect| aspect.name().is_none()) {
        let offset = decoded.get(sets::REQUIREMENTS, "aspects").map_or(0, Property::offset);
        let message = format!("{aspect} is required, but oneAPI {release} numbers no such aspect");
        report.add(Finding::new(Code::UnknownAspect, container, offset, message));
    }
    Some(decoded)
}

/// This crate reads a key that holds `=`, but Intel's readers do not.
fn check_keys(decoded: &PropertySets<'_>) -> impl Iterator<Item = Result<()>> {
    let unreadable = decoded.iter().filter(|(_, property)| property.key().contains('='));
    unreadable.map(|(_, property)| Err(property.error("has `=` in its key")))
}

/// Goes through each typed view, so that a file that validates can be read in full.
fn read_known_values(decoded: &PropertySets<'_>) -> impl Iterator<Item = Result<()>> {
    let whole_sets = [
        decoded.spec_constants().map(drop),
        decoded.spec_defaults().map(drop),
        decoded.spec_set_values().map(drop),
        decoded.device_globals().map(drop),
        decoded.host_pipes().map(drop),
        decoded.build_hints().map(drop),
        decoded.bfloat16_library().map(drop),
        decoded.virtual_functions_defined().map(drop),
        decoded.virtual_functions_used().map(drop),
    ];
    let owners =
        decoded.set(sets::PROGRAM_METADATA).filter_map(|property| property.key().rsplit_once('@'));
    whole_sets
        .into_iter()
        .chain(decoded.set(sets::IMPLICIT_LOCAL_ARG).map(|index| index.number().map(drop)))
        .chain(decoded.set(sets::REGISTERED_KERNELS).map(|symbol| symbol.string().map(drop)))
        .chain(owners.map(|(kernel, _)| decoded.kernel_limits(kernel).map(drop)))
}
