//! Holds what code asks for against what a device has.

use std::collections::BTreeSet;

use super::{Fit, Unchecked, Unfit};
use crate::interface::{Interface, MemberInfo};
use crate::payload::{KernelCode, Symbols};
use crate::properties::{Aspect, Bfloat16Library};
use crate::target::{Family, Profile, matrix};

/// Checks what holds for all of an image's kernels, and returns what the profile cannot answer.
pub(super) fn of_image(
    image: &Interface<'_>,
    fit: &Fit,
    device: &Profile,
) -> Result<Vec<Unchecked>, Unfit> {
    fit.taken(image).try_for_each(|member| version(member, device))?;
    let (needs, is_esimd) = (image.requirements(), image.hints().esimd);
    // The driver builds a module as a whole. Machine code has been built already.
    let to_compile = || fit.code(image).filter(|_| fit.is_jit());
    let uses_matrix = !needs.joint_matrix.is_empty() || !needs.joint_matrix_mad.is_empty();
    let has_own_matrix = matches!(device.family, Some(Family::NvidiaGpu | Family::AmdGpu));

    let mut aspects = BTreeSet::from_iter(needs.aspects.iter().chain(&needs.fixed_target).copied());
    // A compiler leaves fp64 out of its list when it has the driver emulate the conversions.
    let is_certain = |aspect: &&Aspect| !image.is_from_compiler || **aspect != Aspect::FP64;
    aspects.extend(to_compile().flat_map(Symbols::aspects).filter(is_certain));
    aspects.extend((uses_matrix && !has_own_matrix).then_some(Aspect::MATRIX));
    aspects.extend(is_esimd.then_some(Aspect::ESIMD));
    let with_answer = |answer| aspects.iter().copied().filter(move |&a| device.has(a) == answer);
    let lacking = Vec::from_iter(with_answer(Some(false)));
    if !lacking.is_empty() {
        return Err(Unfit::Aspects(lacking));
    }
    // Each generation has one of these two widths. Larger shapes are made of several steps.
    let results = needs.joint_matrix.iter().filter(|shape| !shape.contains("use::a,"));
    let mut widths = results.filter_map(|shape| shape.rsplit(',').next()?.parse().ok());
    if let Some(present) = device.matrix_columns.filter(|_| fit.is_jit())
        && let Some(columns) = widths.find(|&width| matches!(width, 8 | 16) && width != present)
    {
        return Err(Unfit::MatrixColumns { columns, present });
    }
    if image.bfloat16_library() == Some(Bfloat16Library::Native) && !device.native_bfloat16 {
        return Err(Unfit::Bfloat16);
    }
    let instructions = fit.code(image).filter_map(Symbols::instruction_set).max();
    if let Some((needed, present)) = instructions.zip(device.instruction_set)
        && needed > present
    {
        return Err(Unfit::Instructions(needed));
    }

    if fit.code(image).any(|code| code.has_shaders) {
        return Err(Unfit::Shader);
    }
    // Intel's driver refuses the whole module for one kernel's local memory.
    let kernels = fit.code(image).flat_map(Symbols::kernels);
    let local = kernels.filter_map(|kernel| kernel.resources().local).max();
    if let Some((size, most)) = local.zip(device.local_memory_size)
        && device.family == Some(Family::IntelGpu)
        && size as usize > most
    {
        return Err(Unfit::LocalMemory { size, most });
    }

    let mut unchecked = Vec::from_iter(with_answer(None).map(Unchecked::Aspect));
    // NVIDIA's and AMD's shapes are checked when the code is compiled for an architecture.
    if uses_matrix
        && !has_own_matrix
        && !device.matrix_columns.is_some_and(|columns| matrix::allows(columns, needs))
    {
        unchecked.push(Unchecked::MatrixShapes);
    }
    if let Some(size) = needs.work_group_size {
        unchecked.extend(work_group(size, device)?);
    }
    let kernels = to_compile().flat_map(Symbols::kernels);
    let sizes = kernels.filter_map(KernelCode::required_sub_group_size).chain(needs.sub_group_size);
    // Explicit SIMD code records a size of 1, which no device lists.
    for size in BTreeSet::from_iter(sizes.filter(|_| !is_esimd)) {
        // The CPU's driver compiles any power of two for a kernel that does not use its sub-groups.
        let may_build = device.family == Some(Family::Cpu)
            && size.is_power_of_two()
            && needs.sub_group_size != Some(size);
        unchecked.extend(match sub_group(size, device) {
            Err(_) if may_build => Some(Unchecked::SubGroup(size)),
            checked => checked?,
        });
    }
    Ok(unchecked)
}

/// Checks what the code records for one kernel, and what NVIDIA's and AMD's properties do.
pub(super) fn of_kernel(
    image: &Interface<'_>,
    kernel: &str,
    code: Option<&KernelCode>,
    device: &Profile,
) -> Result<(), Unfit> {
    let limits = image.properties().kernel_limits(kernel).map_err(Unfit::Damaged)?;
    let in_code = code.and_then(KernelCode::required_work_group_size);
    if let Some(size) = limits.work_group_size.or(in_code.map(|size| size.map(u64::from))) {
        work_group(size, device)?;
    }
    match limits.sub_group_size.filter(|_| !image.hints().esimd) {
        Some(size) => sub_group(size, device).map(drop),
        None => Ok(()),
    }
}

/// Checks that the driver knows the version of a member's format.
fn version(member: &MemberInfo, device: &Profile) -> Result<(), Unfit> {
    if let Some((version, newest)) = member.spirv_version.zip(device.newest_spirv)
        && version > newest
    {
        return Err(Unfit::SpirvVersion { version, newest });
    }
    match member.code_object_version.zip(device.code_object_versions.as_ref()) {
        Some((version, known)) if !known.contains(&version) => {
            Err(Unfit::CodeObjectVersion(version))
        }
        _ => Ok(()),
    }
}

fn work_group(size: [u64; 3], device: &Profile) -> Result<Option<Unchecked>, Unfit> {
    let items = size.into_iter().fold(1, u64::saturating_mul);
    let Some(most) = device.max_work_group_size else {
        return Ok(Some(Unchecked::WorkGroup(items)));
    };
    if items > most as u64 {
        return Err(Unfit::WorkGroup { items, most });
    }
    let mut extents = size.into_iter().zip(device.max_work_item_sizes.unwrap_or([most; 3]));
    match extents.find(|&(extent, most)| extent > most as u64) {
        Some((extent, most)) => Err(Unfit::WorkGroupExtent { extent, most }),
        None => Ok(None),
    }
}

fn sub_group(size: u32, device: &Profile) -> Result<Option<Unchecked>, Unfit> {
    match &device.sub_group_sizes {
        None => Ok(Some(Unchecked::SubGroup(size))),
        Some(sizes) if sizes.contains(&size) => Ok(None),
        Some(sizes) => Err(Unfit::SubGroup { size, present: sizes.clone() }),
    }
}
