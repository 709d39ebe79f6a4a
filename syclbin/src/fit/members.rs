//! Which member of an image a driver takes.

use std::cmp::Reverse;

use foldhash::HashSet;
use indexmap::IndexSet;

use super::{Delivery, Doubt, Fit, Form, Unfit};
use crate::interface::{Interface, MemberInfo};
use crate::payload::{KernelCode, Member, Payload, PayloadKind};
use crate::target::{Arch, CodeFormat, Family, Profile, Triple};

pub(super) fn choose(
    image: &Interface<'_>,
    device: &Profile,
    delivery: Delivery<'_>,
) -> Result<Fit, Unfit> {
    let fit = match image.kind() {
        _ if image.members().iter().all(|member| member.size == 0) => Err(Unfit::Empty),
        PayloadKind::Spirv => spirv(image, device),
        PayloadKind::LlvmBitcode | PayloadKind::LlvmText => llvm(image, device),
        PayloadKind::OpenMpWrapper => wrapper(image, device, delivery),
        PayloadKind::Unknown => Err(Unfit::Unread(PayloadKind::Unknown)),
        _ => machine_code(image, device, delivery),
    };
    let damage = image.damage().next().filter(|_| fit.is_err() && image.archs().is_empty());
    let fit = damage.map_or(fit, |damage| Err(Unfit::Damaged(damage.clone())))?;
    // One label cannot speak for the several architectures of an archive.
    let is_labelled = !image.kind().has_members() || image.archs().len() <= 1;
    if let (Some(target), Some(arch)) = (&image.requirements().compile_target, &device.arch)
        && is_labelled
        && !arch.matches(target)
        && !target.compiles_on(arch)
    {
        return Err(Unfit::CompileTarget(target.clone()));
    }
    Ok(fit)
}

fn spirv(image: &Interface<'_>, device: &Profile) -> Result<Fit, Unfit> {
    let tie = image.target().and_then(Triple::family);
    let is_for_hip =
        tie == Some(Family::AmdGpu) && device.family == tie && device.has_vendor_runtimes;
    if !is_for_hip && !device.formats.contains(&CodeFormat::Spirv) {
        return Err(Unfit::NotTaken(PayloadKind::Spirv));
    }
    match image.target() {
        Some(target) if target.is_foreign() || tie.is_some() && tie != device.family => {
            Err(Unfit::OtherTarget(target.clone()))
        }
        _ => Ok(Fit::new(0, CodeFormat::Spirv, Form::Portable, None)),
    }
}

fn llvm(image: &Interface<'_>, device: &Profile) -> Result<Fit, Unfit> {
    let family = image.target().and_then(Triple::family);
    let Some(family) = family.filter(|_| image.code.is_for_openmp_jit) else {
        return Err(Unfit::NeedsDeviceLink(image.kind()));
    };
    if Some(family) != device.family {
        return Err(Unfit::OtherFamily(family, image.archs().to_vec()));
    }
    if !device.has_vendor_runtimes {
        return Err(Unfit::NotTaken(image.kind()));
    }
    // The runtime compiles it for any GPU of the family, but it was lowered for one.
    let is_other = |arch: &&Arch| !device.arch.as_ref().is_some_and(|gpu| arch.compiles_on(gpu));
    let doubt = image.archs().iter().find(is_other).cloned().map(Doubt::LoweredFor);
    Ok(Fit { doubt, ..Fit::new(0, CodeFormat::Native, Form::Portable, None) })
}

/// The members of a wrapper are parts of one program, each as machine code, as SPIR-V or as both.
fn wrapper(image: &Interface<'_>, device: &Profile, delivery: Delivery<'_>) -> Result<Fit, Unfit> {
    let judged = image.members().iter().enumerate();
    let mut fits = Vec::from_iter(judged.filter_map(|(position, member)| {
        judge(position, member, &member.built_for, device, delivery)
    }));
    fits.sort_by_key(Fit::rank);
    let mut covered = HashSet::default();
    let mut fits = fits.into_iter().filter(|fit| {
        let kernels = Vec::from_iter(fit.code(image).flat_map(|code| code.kernels()));
        let before = covered.len();
        covered.extend(kernels.iter().copied().map(KernelCode::name));
        kernels.is_empty() || covered.len() > before
    });
    let first = fits.next().ok_or_else(|| match image.archs() {
        [] => Unfit::NotTaken(PayloadKind::Spirv),
        archs => Unfit::OtherArch(archs.to_vec()),
    })?;
    Ok(fits.fold(first, |all, fit| Fit { members: [all.members, fit.members].concat(), ..fit }))
}

fn machine_code(
    image: &Interface<'_>,
    device: &Profile,
    delivery: Delivery<'_>,
) -> Result<Fit, Unfit> {
    let (kind, members) = (image.kind(), image.members());
    match kind.family().or_else(|| image.archs().first()?.family()) {
        Some(family) if Some(family) == device.family => {}
        Some(family) => return Err(Unfit::OtherFamily(family, image.archs().to_vec())),
        None => return Err(Unfit::OtherArch(image.archs().to_vec())),
    }
    let format = if kind == PayloadKind::Ptx { CodeFormat::Ptx } else { CodeFormat::Native };
    if !device.formats.contains(&format)
        || kind == PayloadKind::HostElf && !device.has_vendor_runtimes
    {
        return Err(Unfit::NotTaken(kind));
    }
    let judge = |(position, member): (usize, &MemberInfo)| {
        let archs = member.exact_or(if kind.has_members() { &member.archs } else { image.archs() });
        judge(position, member, archs, device, delivery)
    };
    let delivery = match delivery {
        Delivery::Checked if image.is_bare => Delivery::AsStored,
        other => other,
    };
    let best = || members.iter().enumerate().filter_map(judge).min_by_key(Fit::rank);
    let found = |gpu: &Arch| {
        let named = found_by_name(members, gpu);
        let ir = members.iter().enumerate().filter(|(_, m)| m.kind == PayloadKind::Spirv);
        let fit = named.iter().copied().chain(ir).find_map(judge);
        fit.or_else(|| named.into_iter().find_map(recompiled))
    };
    let fit = match (kind, device.stepping(), delivery) {
        (PayloadKind::OclocArchive, Some(gpu), Delivery::Checked | Delivery::AsStored) => {
            found(&gpu)
        }
        // A member that is filed anew hides the one that the driver finds now.
        (PayloadKind::OclocArchive, Some(gpu), Delivery::Repacked) => best().map(|best| {
            found(&gpu).filter(|found| defines_more(image, found, &best)).unwrap_or(best)
        }),
        (_, _, Delivery::AsStored) => {
            best().or_else(|| members.iter().enumerate().find_map(recompiled))
        }
        _ => best(),
    };
    let fit = fit.ok_or_else(|| refusal(image, device))?;
    let missed =
        (fit.is_jit() && kind == PayloadKind::OclocArchive).then(|| refusal(image, device));
    Ok(Fit { format, missed: missed.filter(|why| matches!(why, Unfit::NotFoundByName(_))), ..fit })
}

/// Whether `one` has a kernel or an export of the image that the `other` is seen to lack.
fn defines_more(image: &Interface<'_>, one: &Fit, other: &Fit) -> bool {
    let has = |fit: &Fit, name: &str| fit.code(image).all(|code| code.defines(name));
    one.members != other.members
        && image.kernels().chain(image.exports()).any(|name| has(one, name) && !has(other, name))
}

/// Why no member of the device's own family serves it.
fn refusal(image: &Interface<'_>, device: &Profile) -> Unfit {
    let gpu = device.stepping();
    let runs = |arch: &Arch| gpu.as_ref().is_none_or(|gpu| arch.compiles_on(gpu));
    let near = image.members().iter().find(|member| member.built_for.iter().any(runs));
    match near.map(|member| (member.kind, member)) {
        Some((kind @ PayloadKind::CudaLtoIr, _)) => Unfit::NeedsDeviceLink(kind),
        Some((kind @ PayloadKind::Unknown, _)) => Unfit::Unread(kind),
        Some((PayloadKind::IntelLegacy, _)) if device.recompiles_legacy_code => Unfit::Legacy,
        Some((_, member)) if minds_bindless(member, device) => Unfit::Bindless,
        Some((_, MemberInfo { name: Some(name), .. })) => Unfit::NotFoundByName(name.clone()),
        _ => {
            // Where the names agree, only the steppings tell the difference.
            let is_named = |arch: &Arch| gpu.as_ref().is_some_and(|gpu| arch.matches(gpu));
            let built_for = image.members().iter().flat_map(|member| &member.built_for);
            let steppings = Vec::from_iter(built_for.filter(|arch| is_named(arch)).cloned());
            Unfit::OtherArch(if steppings.is_empty() { image.archs().to_vec() } else { steppings })
        }
    }
}

/// How one member, whose code is for `archs`, serves a device.
fn judge(
    position: usize,
    member: &MemberInfo,
    archs: &[Arch],
    device: &Profile,
    delivery: Delivery<'_>,
) -> Option<Fit> {
    let fit =
        |format, form, arch: Option<&Arch>| Some(Fit::new(position, format, form, arch.cloned()));
    let gpu = device.stepping().filter(|_| !archs.is_empty());
    match (member.kind, &gpu, delivery) {
        (PayloadKind::Spirv, ..) if device.formats.contains(&CodeFormat::Spirv) => {
            fit(CodeFormat::Spirv, Form::Portable, None)
        }
        (PayloadKind::Spirv | PayloadKind::CudaLtoIr | PayloadKind::Unknown, ..) => None,
        (kind, ..) if kind.family().is_some_and(|family| Some(family) != device.family) => None,
        (kind, ..) if kind.is_ir() && kind != PayloadKind::Ptx => None,
        (PayloadKind::Ptx, ..) => {
            let compiles = gpu.is_none_or(|gpu| archs.iter().any(|arch| arch.compiles_on(&gpu)));
            fit(CodeFormat::Ptx, Form::Portable, archs.first()).filter(|_| compiles)
        }
        (_, None, Delivery::Probed(runs)) => {
            fit(CodeFormat::Native, Form::Compatible, archs.first()).filter(|_| runs(position))
        }
        (_, None, _) => fit(CodeFormat::Native, Form::UnknownArch, archs.first()),
        (kind, Some(gpu), _) => {
            let arch = archs.iter().find(|arch| arch.runs_on(gpu))?;
            if kind == PayloadKind::IntelLegacy && device.recompiles_legacy_code
                || minds_bindless(member, device)
            {
                return recompiled((position, member));
            }
            let form = if arch.matches(gpu) { Form::Exact } else { Form::Compatible };
            let doubt = arch.is_foreign_to_tegra(gpu).then(|| Doubt::Tegra(arch.clone()));
            fit(CodeFormat::Native, form, Some(arch)).map(|fit| Fit { doubt, ..fit })
        }
    }
}

fn minds_bindless(member: &MemberInfo, device: &Profile) -> bool {
    device.recompiles_bindless_code && member.symbols().is_some_and(|code| code.is_bindless)
}

/// Intel's driver compiles the SPIR-V inside machine code that it cannot run.
fn recompiled((position, member): (usize, &MemberInfo)) -> Option<Fit> {
    let fit = Fit::new(position, CodeFormat::Native, Form::Portable, None);
    member.carries_spirv.then_some(Fit { is_recompiled: true, ..fit })
}

/// The members of an ocloc archive that the driver looks at, in its order. It goes by their names,
/// so it misses code for a sibling that would run.
fn found_by_name<'m>(members: &'m [MemberInfo], gpu: &Arch) -> Vec<(usize, &'m MemberInfo)> {
    let names = members.iter().map(|member| member.name.as_deref());
    search_order(names, gpu).into_iter().map(|position| (position, &members[position])).collect()
}

/// The positions of the `names` that it finds.
fn search_order<'n>(
    names: impl Iterator<Item = Option<&'n str>> + Clone,
    gpu: &Arch,
) -> Vec<usize> {
    let first = |start: String| {
        names.clone().position(|name| name.is_some_and(|it| it.starts_with(&start)))
    };
    gpu.member_names().into_iter().filter_map(first).collect()
}

/// The architectures under which a member of an ocloc archive must be filed for the drivers of
/// `gpus` to find it. None stands for its own name.
pub(crate) fn names_for(member: &MemberInfo, gpus: &[Arch]) -> Vec<Option<Arch>> {
    let finds = |gpu: &Arch| !found_by_name(std::slice::from_ref(member), gpu).is_empty();
    if member.kind.is_ir() || gpus.iter().all(finds) {
        return vec![None];
    }
    // One copy under the name of a series serves several GPUs.
    let name =
        |gpu: &Arch| gpu.archive_series().filter(|_| gpus.len() > 1).unwrap_or_else(|| gpu.clone());
    IndexSet::<_>::from_iter(gpus.iter().map(name)).into_iter().map(Some).collect()
}

/// Whether every driver that looks at the `spare` one of an archive's named `members` goes on to
/// `twin`, or has looked at that already. If their code is the same, `spare` is not needed.
pub(crate) fn is_spare(members: &[Option<&str>], spare: usize, twin: usize) -> bool {
    let mut is_found = false;
    let is_covered = Arch::intel_gpus().all(|gpu| {
        let mut order = search_order(members.iter().copied(), &gpu);
        order.dedup();
        let place = |member: usize| order.iter().position(|&found| found == member);
        is_found |= place(spare).is_some();
        place(spare).is_none_or(|spare| place(twin).is_some_and(|twin| twin <= spare + 1))
    });
    is_found && is_covered
}

/// False only if the device certainly cannot use this member, which is labelled for `archs`. Its
/// name in an archive and the other members are ignored.
pub(crate) fn may_serve(member: &MemberInfo, archs: &[Arch], device: &Profile) -> bool {
    let is_near = |arch: &Arch| device.arch.as_ref().is_none_or(|gpu| arch.compiles_on(gpu));
    match member.kind {
        PayloadKind::Unknown
        | PayloadKind::CudaLtoIr
        | PayloadKind::LlvmBitcode
        | PayloadKind::LlvmText => archs.is_empty() || archs.iter().any(is_near),
        _ => judge(0, member, member.exact_or(archs), device, Delivery::Repacked).is_some(),
    }
}

/// Whether a label may stand on code of this `kind` for `arch`: it names that architecture, a
/// series with it, or a device that takes the code.
pub(crate) fn label_agrees(label: &Arch, kind: PayloadKind, arch: &Arch) -> bool {
    let is_taken =
        if kind == PayloadKind::Ptx { arch.compiles_on(label) } else { arch.runs_on(label) };
    is_taken || label.matches(arch) || arch.matches(label)
}

/// Higher is newer. Of two for one GPU, the one that uses its own instructions is newer.
pub(super) fn nvidia_rank(arch: &Arch) -> (Option<(u32, u32)>, bool) {
    (arch.compute_capability(), arch.is_specific())
}

/// The cubins or the PTX of some code that a GPU takes, best first; all of them if the GPU is not
/// known.
pub fn ranked_for_nvidia<'data>(
    code: Payload<'data>,
    kind: PayloadKind,
    gpu: Option<&Arch>,
) -> crate::Result<Vec<Member<'data>>> {
    let is_taken = |(arch, gpu): (&Arch, &Arch)| match kind {
        PayloadKind::Ptx => arch.compiles_on(gpu),
        _ => arch.runs_on(gpu),
    };
    let mut members = code.members()?;
    members.retain(|member| member.kind() == kind && member.arch().zip(gpu).is_none_or(is_taken));
    members.sort_by_key(|member| Reverse(member.arch().map(nvidia_rank)));
    Ok(members)
}
