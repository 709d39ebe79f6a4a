//! What `inspect`, `validate`, `select`, `prune` and `diff` must agree on.

use std::collections::{BTreeMap, BTreeSet};

use syclbin::diff::Catalog;
use syclbin::edit::{Draft, Error, Keep};
use syclbin::sycl::State;
use syclbin::target::Arch;
use syclbin::validate::{self, Code};
use syclbin::{Binary, Release};
use syclbin_runtime::select::{self, Choice, Verdict};
use syclbin_runtime::{CodeFile, DeviceInfo};

use crate::rewrite::written;

/// Holds the commands' answers about one file and device against each other.
pub fn agreement(bytes: Vec<u8>, device: &Arch) {
    // Writing corrects labels, which must not count as an effect of pruning.
    let original = Binary::open(bytes).expect("a sound file");
    let Some(file) = Draft::of(&original).ok().and_then(|draft| rewritten(&draft)) else { return };
    let choices = choose(&file, device);
    same_kernels(&file, &choices);
    same_fit(&file, device, &choices);
    same_links(&file, device, &choices);
}

fn rewritten(draft: &Draft<'_>) -> Option<CodeFile> {
    let mut outcome = Ok(());
    let bytes = written(|out| {
        outcome = draft.force_write_for(Release::V2026_2, out);
        Ok(())
    });
    outcome.ok().map(|()| CodeFile::from_bytes("rewritten", bytes).expect("our own output"))
}

fn choose(file: &CodeFile, device: &Arch) -> BTreeMap<String, Choice> {
    let choices = select::choose(std::slice::from_ref(file), &DeviceInfo::profile(device));
    choices.into_iter().filter(|choice| choice.is_kernel).map(|it| (it.name.clone(), it)).collect()
}

/// The kernels as `inspect` lists them.
fn kernels(file: &CodeFile) -> BTreeSet<String> {
    let interfaces = file.binary().images().map(|image| image.salvage_interface());
    interfaces.flat_map(|it| Vec::from_iter(it.kernels().map(str::to_owned))).collect()
}

fn same_kernels(file: &CodeFile, choices: &BTreeMap<String, Choice>) {
    let listed = kernels(file);
    assert!(listed.iter().eq(choices.keys()), "inspect and select");
    if let Ok(catalog) = Catalog::of(file.binary()) {
        let entries =
            catalog.compare_symbols(&catalog).filter(|it| it.kind.to_string() == "kernel");
        assert_eq!(BTreeSet::from_iter(entries.map(|it| it.symbol.to_owned())), listed, "diff");
    }
    let mut reasons = choices.values().flat_map(|choice| &choice.reasons);
    if reasons.any(|reason| reason.to_string().contains("its code lacks it")) {
        assert!(has_finding(file, Code::KernelWithoutCode), "validate and select");
    }
}

/// Pruning for a device costs it nothing, and tells of every kernel that it drops.
fn same_fit(file: &CodeFile, device: &Arch, before: &BTreeMap<String, Choice>) {
    let is_one_program = has_one_definition_each(file);
    let all = || Keep::all().archs([device.clone()]);
    for (keep, worst) in [(all(), Verdict::Jit), (all().without_ir(), Verdict::Native)] {
        let served =
            Vec::from_iter(before.values().filter(|choice| {
                choice.verdict <= worst && (is_one_program || !choice.is_linked())
            }));
        let mut draft = Draft::of(file.binary()).expect("our own output");
        let pruned = match draft.prune(&keep) {
            Ok(pruned) => pruned,
            Err(Error::NoCodeFor { .. } | Error::NothingLeft) => {
                assert!(served.is_empty(), "prune finds no code for {device}, but select does");
                continue;
            }
            // Only what a kernel is linked with may stand in the way.
            Err(Error::Worse { .. }) if before.values().any(Choice::is_linked) => continue,
            Err(error) => panic!("{error}"),
        };
        let Some(left) = rewritten(&draft) else { continue };
        let after = choose(&left, device);
        for Choice { name, verdict, .. } in served {
            let now = after.get(name).map(|choice| choice.verdict);
            assert!(
                now.is_some_and(|now| now <= *verdict),
                "{name} on {device}: {verdict}, then {now:?}"
            );
        }
        let lost = BTreeSet::from_iter(pruned.lost_kernels);
        assert_eq!(&kernels(file) - &kernels(&left), lost, "prune's lost kernels");
    }
}

/// Whether the images that export one function all need the same. Otherwise they are different
/// functions of one name, and any edit may change which is taken.
fn has_one_definition_each(file: &CodeFile) -> bool {
    let mut needs: BTreeMap<String, Vec<String>> = BTreeMap::new();
    file.binary().images().map(|image| image.salvage_interface()).all(|image| {
        let own = Vec::from_iter(image.imports().chain(image.virtual_sets()).map(str::to_owned));
        image
            .exports()
            .all(|name| *needs.entry(name.to_owned()).or_insert_with(|| own.clone()) == own)
    })
}

/// What `select` finds missing on an image's own device, `validate` does too.
fn same_links(file: &CodeFile, device: &Arch, choices: &BTreeMap<String, Choice>) {
    let mut reasons = choices.values().flat_map(|choice| &choice.reasons);
    let is_missing = reasons.any(|reason| {
        let interface = reason.image().image().salvage_interface();
        interface.archs().contains(device)
            && interface.imports().next().is_some()
            && reason.to_string().contains("which no usable image exports")
    });
    if is_missing && file.state().is_ok_and(|state| state == Some(State::Executable)) {
        assert!(has_finding(file, Code::UnresolvedImport), "validate and select on {device}");
    }
}

fn has_finding(file: &CodeFile, code: Code) -> bool {
    validate::check(file.binary()).iter().any(|finding| finding.code() == code)
}
