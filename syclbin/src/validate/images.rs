//! Checks each image: its properties, its code, and that the two agree.

use super::{Code, Finding, Report, labels, spell, values};
use crate::Image;
use crate::payload::{PayloadKind, Symbols};
use crate::properties::PropertySets;

pub(super) fn check(image: Image<'_>, report: &mut Report) {
    let mut check = |text| values::check(text, image.release(), image.container(), report);
    let properties = check(image.property_text());
    let metadata = image.filing().map_or(Some(PropertySets::new()), |(_, text)| check(text));
    let labels = metadata.as_ref().and_then(|_| report.ok(image.labels()));

    let Some(kind) = report.ok(image.kind()) else { return };
    if let Some(metadata) = &metadata {
        labels::check_ir_type(image, kind, metadata, report);
    }
    if image.size() == 0 && image.filing().is_some() {
        return report.add(Finding::about(Code::EmptyImage, image, "has no bytes"));
    }
    if kind == PayloadKind::Unknown {
        return report.add(Finding::about(Code::UnknownPayload, image, "is in no known format"));
    }
    report.ok(image.archs_in_code());
    labels::check(image, kind, &labels.unwrap_or_default(), report);
    if report.skips_symbols {
        return;
    }
    if let (Some(code), Some(listed)) = (report.ok(image.symbols()).flatten(), properties) {
        check_symbols(image, &listed, code, report);
    }
}

fn check_symbols(image: Image<'_>, listed: &PropertySets<'_>, code: &Symbols, report: &mut Report) {
    let kernels = listed.kernel_names().filter(|name| code.kernel(name).is_none());
    let exports = listed.exports().filter(|name| !code.defines(name));
    for (code, what, names) in [
        (Code::KernelWithoutCode, "kernels", spell_names(kernels)),
        (Code::ExportWithoutCode, "exports", spell_names(exports)),
    ] {
        if let Some(names) = names {
            let message = format_args!("lists {what} that its code lacks: {names}");
            report.add(Finding::about(code, image, message));
        }
    }
}

/// [`spell`] for names from the file, which are quoted.
pub(super) fn spell_names<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    spell(names.map(|name| format!("{name:?}")))
}
