//! Finds what goes wrong when Intel's runtime chooses among the images of a linked file.

use foldhash::{HashMap, HashSet};

use super::images::spell_names;
use super::{Code, Finding, Report};
use crate::interface::Interface;
use crate::names::display_name;
use crate::payload::PayloadKind;
use crate::properties::sets;
use crate::target::Family;
use crate::{Binary, Format, Image};

pub(super) fn check(binary: &Binary<'_>, report: &mut Report) {
    let is_native = |image: &Image<'_>| image.kind().is_ok_and(PayloadKind::rivals_spirv);
    let matters = |image: &Image<'_>| {
        is_native(image)
            || image.is_compressed() && image.property_text().mentions(sets::DEVICE_GLOBALS)
    };
    let is_linked = matches!(binary.format(), Some(Format::ElfLinked | Format::Pe));
    if !is_linked || !binary.distinct_images().any(|image| matters(&image)) {
        return;
    }
    let all = binary.distinct_images().map(|image| (image, image.salvage_interface()));
    let all = Vec::from_iter(all.filter(|(_, interface)| interface.is_in_library()));
    let kernels_of = |wanted: fn(PayloadKind) -> bool| {
        let images = all.iter().filter(|(_, interface)| wanted(interface.kind()));
        HashSet::from_iter(images.flat_map(|(_, interface)| interface.kernels()))
    };
    let (in_spirv, in_native) =
        (kernels_of(|it| it == PayloadKind::Spirv), kernels_of(PayloadKind::rivals_spirv));
    let exported = all.iter().filter(|(_, interface)| interface.kind().rivals_spirv());
    let exported = HashSet::from_iter(exported.flat_map(|(_, interface)| interface.exports()));
    // Without a compile target, the last of a kernel's images for Intel GPUs is taken on all.
    let mut taken = HashMap::default();
    for (image, interface) in all.iter().filter(|(_, it)| is_for_any_gpu(it)) {
        taken.extend(interface.kernels().map(|kernel| (kernel, image.id())));
    }

    for (image, interface) in &all {
        let mut warn = |code, message: String| report.add(Finding::about(code, *image, message));
        let has_twin =
            interface.kind().is_ir() && interface.kernels().any(|it| in_native.contains(it));
        if (has_twin || image.is_compressed())
            && let Some(names) = used_image_scope_globals(image, interface)
        {
            let why = if has_twin { "has a native twin" } else { "is compressed" };
            let message = format!("{why}, so the host may not reach its device globals {names}");
            warn(Code::UnreachableGlobal, message);
        }
        if !interface.kind().rivals_spirv() {
            continue;
        }
        if interface.ignores_constants() && !interface.kernels().all(|it| in_spirv.contains(it)) {
            let message = "has the defaults of its specialization constants built in, and no SPIR-V \
                           lies beside it, so a value that is set is ignored";
            warn(Code::IgnoredConstants, message.to_owned());
        }
        let has_ir = interface.members().iter().any(|it| it.kind.is_ir() || it.carries_spirv);
        let hides = |kernel| in_spirv.contains(kernel) && taken.get(kernel) == Some(&image.id());
        // SPIR-V that stays for its constants is of use all the same.
        if !has_ir && !interface.ignores_constants() && interface.kernels().any(hides) {
            let message = "is taken on every Intel GPU in place of the SPIR-V, and has no IR for those \
                           that it lacks code for";
            warn(Code::HiddenIr, message.to_owned());
        }
        let code = Vec::from_iter(interface.members().iter().filter_map(|it| it.symbols()));
        let needed =
            code.iter().flat_map(|code| code.imports().iter().chain(code.library_imports()));
        let needed = HashSet::from_iter(needed.map(String::as_str));
        let is_stale =
            |name: &&str| !code.is_empty() && !needed.contains(name) && !exported.contains(name);
        if let Some(names) = spell_names(interface.imports().filter(is_stale)) {
            let message = format!(
                "is linked already, but lists imports that no native image exports: {names}"
            );
            warn(Code::UnresolvedImport, message);
        }
    }
}

fn is_for_any_gpu(image: &Interface<'_>) -> bool {
    image.kind().family() == Some(Family::IntelGpu) && image.requirements().compile_target.is_none()
}

/// The names of its `device_image_scope` globals that it may use, if there are any.
fn used_image_scope_globals(image: &Image<'_>, interface: &Interface<'_>) -> Option<String> {
    let code = interface.globals().iter().any(|it| it.image_scope).then(|| image.read().ok())??;
    let globals = interface.used_image_scope_globals(&code).into_iter();
    let names = Vec::from_iter(globals.map(|global| display_name(&global.name)));
    spell_names(names.iter().map(|name| &**name))
}
