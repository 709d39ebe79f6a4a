//! Checks each image: its properties, its code, and that the two agree.

use foldhash::HashSet;

use super::{Code, Finding, Report, labels, spell, values};
use crate::Image;
use crate::interface::{Interface, MemberInfo};
use crate::payload::{KernelCode, PayloadKind, Symbols};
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
    let interface = image.salvage_interface();
    for member in interface.members() {
        member.damage().inspect(|&damage| report.error(damage.clone()));
        if member.kind == PayloadKind::Unknown && member.damage().is_none() {
            report.add(Finding::about(
                Code::UnknownPayload,
                image,
                "has a member in no known format",
            ));
        }
        // Where names are listed, their lack of code says more.
        let lists_names = interface.kernels().chain(interface.exports()).next().is_some();
        member
            .oddity
            .filter(|_| !lists_names)
            .inspect(|oddity| report.add(Finding::about(Code::EmptyCode, image, oddity)));
    }
    if properties.is_some() {
        check_symbols(image, &interface, report);
    }
}

/// Holds a compiler's lists against each member, as a device gets only one.
fn check_symbols(image: Image<'_>, listed: &Interface<'_>, report: &mut Report) {
    let code = || listed.members().iter().filter_map(MemberInfo::symbols);
    // Only SYCL gives every member the same kernels, and of an OpenMP wrapper all are loaded.
    let is_uniform = listed.is_from_compiler && listed.kind() == PayloadKind::OclocArchive;
    // Elsewhere a name may be in any member, also in one that cannot be read.
    let is_read = !is_uniform && code().count() == listed.members().len();
    let defined = HashSet::from_iter(code().filter(|_| is_read).flat_map(Symbols::definitions));
    let held = HashSet::from_iter(
        code().filter(|_| is_read).flat_map(Symbols::kernels).map(KernelCode::name),
    );
    let lacks_kernel = |name: &&str| match is_uniform {
        true => code().any(|code| code.kernel(name).is_none()),
        false => is_read && !held.contains(name),
    };
    let lacks_export = |name: &&str| match is_uniform {
        true => code().any(|code| !code.defines(name)),
        false => is_read && !defined.contains(name),
    };
    // The kernel compiler exports device globals, by their unique names.
    let globals = HashSet::from_iter(listed.globals().iter().map(|global| &*global.name));
    let kernels = listed.kernels().filter(lacks_kernel);
    let exports = listed.exports().filter(|name| !globals.contains(name)).filter(lacks_export);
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
