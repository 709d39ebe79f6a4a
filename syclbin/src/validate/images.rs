//! Checks each image: its properties, its code, and that the two agree.

use foldhash::{HashMap, HashSet};

use super::{Code, Finding, Report, labels, values};
use crate::payload::{PayloadKind, Symbols};
use crate::properties::{PropertySets, sets};
use crate::sycl::State;
use crate::target::Arch;
use crate::{Binary, Image};

/// How many names a message spells out.
const NAMES_SHOWN: usize = 5;

pub(super) fn check(binary: &Binary<'_>, report: &mut Report) {
    for image in binary.distinct_images() {
        check_image(image, report);
    }
    unresolved_imports(binary).into_iter().for_each(|finding| report.add(finding));
}

fn check_image(image: Image<'_>, report: &mut Report) {
    let check =
        |text, report: &mut Report| values::check(text, image.release(), image.container(), report);
    let properties = check(image.property_text(), report);
    let labels_are_text = image.filing().is_none_or(|(_, text)| check(text, report).is_some());
    let labels = labels_are_text.then(|| report.ok(image.labels())).flatten();

    match report.ok(image.kind()) {
        None => {}
        Some(_) if image.size() == 0 && image.filing().is_some() => {
            report.add(Finding::about(Code::EmptyImage, image, "has no bytes"));
        }
        Some(PayloadKind::Unknown) => {
            report.add(Finding::about(Code::UnknownPayload, image, "is in no known format"));
        }
        Some(kind) => {
            report.ok(image.archs_in_code());
            labels::check(image, kind, &labels.unwrap_or_default(), report);
            if let (Some(Some(symbols)), Some(properties)) =
                (report.ok(image.symbols()), properties)
            {
                check_symbols(image, &properties, symbols, report);
            }
        }
    }
}

fn check_symbols(image: Image<'_>, listed: &PropertySets<'_>, code: &Symbols, report: &mut Report) {
    if let Some(names) = spell(listed.kernel_names().filter(|name| code.kernel(name).is_none())) {
        report.add(Finding::about(
            Code::KernelWithoutCode,
            image,
            format_args!("lists kernels that its code lacks: {names}"),
        ));
    }
    if let Some(names) = spell(listed.exports().filter(|name| !code.defines(name))) {
        report.add(Finding::about(
            Code::ExportWithoutCode,
            image,
            format_args!("lists exports that its code lacks: {names}"),
        ));
    }
}

/// The images of executable files that import what no image for their target exports.
pub(super) fn unresolved_imports(binary: &Binary<'_>) -> Vec<Finding> {
    let with = |set: &'static str| {
        let candidates =
            binary.distinct_images().filter(move |image| image.property_text().mentions(set));
        candidates.filter_map(|image| Some((image, image.properties().ok()?)))
    };
    let executable = |image: &Image<'_>| image.state() == Ok(Some(State::Executable));
    let importers: Vec<_> = with(sets::IMPORTS).filter(|(image, _)| executable(image)).collect();
    if importers.is_empty() {
        return Vec::new();
    }
    let mut exported: HashMap<Option<Arch>, HashSet<String>> = HashMap::default();
    for (image, properties) in with(sets::EXPORTS) {
        // `None` stands for portable code, which can be built for any importer.
        let archs = image.archs().unwrap_or_default();
        for arch in targets(archs) {
            exported.entry(arch).or_default().extend(properties.exports().map(str::to_owned));
        }
    }
    let findings = importers.iter().filter_map(|(image, properties)| {
        let archs = targets(image.archs().unwrap_or_default());
        let has = |arch: &Option<Arch>, name: &str| {
            exported.get(arch).is_some_and(|names| names.contains(name))
        };
        let missing = |name: &&str| !has(&None, name) && !archs.iter().all(|arch| has(arch, name));
        let names = spell(properties.imports().filter(missing))?;
        Some(Finding::about(
            Code::UnresolvedImport,
            *image,
            format_args!("is executable, but nothing exports its imports: {names}"),
        ))
    });
    findings.collect()
}

fn targets(archs: Vec<Arch>) -> Vec<Option<Arch>> {
    if archs.is_empty() { vec![None] } else { archs.into_iter().map(Some).collect() }
}

/// The first few names and a count of the rest; `None` if there are none.
fn spell<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<String> {
    let shown: Vec<String> =
        names.by_ref().take(NAMES_SHOWN).map(|name| format!("{name:?}")).collect();
    match names.count() {
        _ if shown.is_empty() => None,
        0 => Some(shown.join(", ")),
        more => Some(format!("{} and {more} more", shown.join(", "))),
    }
}
