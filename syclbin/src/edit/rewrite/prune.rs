//! Prunes a library so that its programs compute what they did.

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::library::Library;
use super::{Rewrite, Source};
use crate::edit::operations::{Destination, Survey, pruned};
use crate::edit::rewrite::slot::Kept;
use crate::edit::{Error, IrUse, Keep, Part, Pruned, Result};
use crate::fingerprint;
use crate::fit::Verdict;
use crate::interface::{Interface, MemberInfo};
use crate::payload::PayloadKind;
use crate::properties::sets;
use crate::target::{Arch, Profile};

impl<'a> Rewrite<'a> {
    /// Leaves what `keep` asks for, as [`Draft::prune`](crate::edit::Draft::prune) does. A library
    /// also keeps the IR that it [needs](IrUse).
    ///
    /// # Errors
    /// Those of a draft, and a library that would serve a kept architecture worse. Nothing has
    /// changed then.
    pub fn prune(&mut self, keep: &Keep) -> Result<Pruned> {
        let (parts, pruned) = match &self.source {
            Source::Library(library) => prune_library(library, &self.parts, keep)?,
            Source::Bundles(_) => {
                pruned(&self.parts, keep, Destination::Back(&HashSet::default()))?
            }
        };
        self.parts = self.completed(parts)?;
        Ok(pruned)
    }

    /// The parts that are `left`, and those that the file cannot be written without.
    fn completed(&self, left: Vec<Part<'a>>) -> Result<Vec<Part<'a>>> {
        let (before, after) = (Kept::of(&self.parts), Kept::of(&left));
        let mut restored = HashMap::default();
        for slot in self.slots().filter(|slot| slot.is_nested && slot.stays(&after)) {
            restored.extend(
                slot.images.iter().filter_map(|it| Some((it.id(), before.part(it)?.clone()))),
            );
        }
        if let Source::Library(library) = &self.source {
            for image in
                library.cuda_fatbins().filter(|it| !it.stays(&after)).flat_map(|it| &it.images)
            {
                let mut part = before.part(image).expect("it has never gone").clone();
                // The driver may link the relocatable code anew, and needs both kinds for that.
                if !image.is_in_device_link() {
                    part.trim(Vec::new())?;
                    part.edit_properties(|all| all.retain(|set, _| set != sets::KERNEL_NAMES))?;
                }
                restored.insert(image.id(), part);
            }
        }
        let id = |part: &Part<'_>| part.image().map(|image| image.id());
        let mut parts = left;
        parts.retain(|part| {
            part.is_built() || id(part).is_none_or(|id| !restored.contains_key(&id))
        });
        parts.extend(restored.into_values());
        parts.sort_by_key(|part| (part.is_built(), id(part)));
        Ok(parts)
    }
}

/// Machine code is chosen first, as it decides which IR is still in use.
fn prune_library<'a>(
    library: &Library<'_>,
    parts: &[Part<'a>],
    keep: &Keep,
) -> Result<(Vec<Part<'a>>, Pruned)> {
    let with_ir = Keep { drops_ir: false, ..keep.clone() };
    let (chosen, mut report) = pruned(parts, &with_ir, Destination::Back(&HashSet::default()))?;
    if keep.archs.is_none() && !keep.drops_ir {
        return Ok((chosen, report));
    }
    let survey = Survey::of_library(&chosen)?;
    let all = survey.list.images().iter().flat_map(|image| image.labelled_members());
    let native =
        Vec::from_iter(all.filter(|(member, _)| !member.kind.is_ir()).map(|(_, archs)| archs));
    let archs = keep.archs.clone().unwrap_or_else(|| native.concat());
    let devices = IndexSet::<Arch>::from_iter(
        IndexSet::<Arch>::from_iter(archs).iter().flat_map(Arch::devices),
    );
    let before = Survey::of_library(parts)?;
    let wanted = keep.wanted(&before.list, Destination::Back(&HashSet::default()))?;
    let is_wanted = |symbol: &str| wanted.as_ref().is_none_or(|wanted| wanted.contains(symbol));
    survey.check_no_worse(&before, devices.iter().cloned(), is_wanted, Verdict::Unusable)?;
    if !keep.drops_ir {
        drop(survey);
        return Ok((chosen, report));
    }
    if native.is_empty() {
        return Err(Error::NothingLeft);
    }
    let uses = ir_in_use(&survey, &devices, library.builds_bundles());
    let mut needed = HashSet::from_iter(uses.keys().copied());
    // The runtime wants both bfloat16 libraries, and picks one by the device.
    if needed.iter().any(|&part| survey.interface(part).imports().next().is_some()) {
        let all = 0..chosen.len();
        needed.extend(all.filter(|&part| survey.interface(part).bfloat16_library().is_some()));
    }
    let mut counts = IndexMap::<IrUse, usize>::new();
    uses.values().for_each(|reason| *counts.entry(reason.clone()).or_default() += 1);
    let (left, second) = pruned(&chosen, &Keep::all().without_ir(), Destination::Back(&needed))?;
    Survey::of_library(&left)?.check_no_worse(&survey, devices, |_| true, Verdict::Unusable)?;
    report.imported_ir = second.imported_ir + needed.len() - uses.len();
    report.needed_ir = counts.into_iter().collect();
    Ok((left, report))
}

/// The parts whose IR a library cannot do without on these devices.
fn ir_in_use(
    survey: &Survey<'_>,
    devices: &IndexSet<Arch>,
    builds_bundles: bool,
) -> IndexMap<usize, IrUse> {
    let is_native = |member: &MemberInfo| !member.kind.is_ir();
    let parts = || (0..survey.is_sycl.len()).map(|part| (part, survey.interface(part)));
    let mut uses = IndexMap::new();
    let mut note = |part: usize, reason: &IrUse| {
        if !survey.interface(part).members().iter().all(is_native) {
            uses.entry(part).or_insert_with(|| reason.clone());
        }
    };
    folded_ir(survey).into_iter().for_each(|part| note(part, &IrUse::Constants));
    let mut in_native = HashSet::default();
    for (_, interface) in parts() {
        let members = interface.members().iter().filter(|member| is_native(member));
        in_native.extend(members.clone().flat_map(|member| interface.kernels_in(member)));
        if members.count() > 0 {
            in_native.extend(interface.exports().chain(interface.virtual_sets()));
            in_native.extend(interface.globals().iter().map(|global| &*global.name));
        }
    }
    // Many images may list a global, and the host reaches it in the first.
    let mut listed = in_native.clone();
    for (part, interface) in parts().filter(|(_, it)| it.bfloat16_library().is_none()) {
        let mut names =
            interface.kernels().chain(interface.exports()).chain(interface.virtual_sets());
        let globals = interface.globals().iter().filter(|global| listed.insert(&global.name));
        if globals.count() > 0 || names.any(|name| !in_native.contains(name)) {
            note(part, &IrUse::OnlyCode);
        }
    }
    for device in devices {
        let (mut linker, reason) =
            (survey.linker(Profile::typical(device)), IrUse::Device(device.clone()));
        let mut roots = Vec::new();
        for kernel in survey.holders.keys() {
            roots.extend(survey.choose(&mut linker, kernel).map(|linked| linked.root));
        }
        // A fatbin may hold only variables.
        let nameless =
            parts().filter(|(part, it)| !survey.is_sycl[*part] && it.kernels().next().is_none());
        roots.extend(nameless.filter_map(|(part, _)| linker.judge(&part).ok()));
        roots.iter().filter(|root| root.fit.is_jit()).for_each(|root| note(root.image, &reason));
    }
    for (part, interface) in parts().filter(|(_, it)| it.kind() == PayloadKind::Spirv) {
        if !survey.is_sycl[part] || interface.bfloat16_library().is_some() {
            continue;
        }
        if interface.exports().next().is_some() {
            note(part, &IrUse::Exports);
        } else if builds_bundles {
            note(part, &IrUse::KernelBundles);
        }
    }
    uses
}

/// The IR images whose machine code may have the constants' defaults built in. A compiler's own
/// machine code takes the constants as an extra argument, so equal argument masks mean that they
/// were built in.
fn folded_ir(survey: &Survey<'_>) -> Vec<usize> {
    let masks = |image: &Interface<'_>| {
        let masks = image.properties().set(sets::ARGUMENT_MASKS);
        fingerprint::of(Vec::from_iter(masks.map(|mask| (mask.key(), mask.value().to_string()))))
    };
    let all = survey.list.images().iter();
    let all = Vec::from_iter(all.map(|image| (masks(image), image.ignores_constants())));
    let mut folded = Vec::new();
    for holders in survey.holders.values() {
        let (ir, native): (Vec<usize>, Vec<usize>) =
            holders.iter().partition(|&&part| survey.interface(part).kind().is_ir());
        let is_known = native.iter().any(|&part| all[part].1);
        let native = HashSet::from_iter(native.into_iter().map(|part| all[part].0));
        let ir = ir.into_iter().filter(|&part| !survey.interface(part).constants().is_empty());
        folded.extend(ir.filter(|&part| is_known || native.contains(&all[part].0)));
    }
    folded
}
