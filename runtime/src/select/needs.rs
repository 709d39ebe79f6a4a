//! Holds what code asks for against what a device has.

use syclbin::properties::{Aspect, Bfloat16Library, KernelLimits};

use super::fit::{Unfit, unfit};
use crate::DeviceInfo;
use crate::file::Facts;

/// Checks an image's requirements, and returns those that the device's description cannot answer.
pub(super) fn of_image(facts: &Facts, device: &DeviceInfo) -> Result<Vec<String>, Unfit> {
    let needs = &facts.requirements;
    let uses_matrix = !needs.joint_matrix.is_empty() || !needs.joint_matrix_mad.is_empty();
    let mut aspects: Vec<Aspect> = [&needs.aspects[..], &needs.fixed_target[..]].concat();
    if uses_matrix && !device.has_flat_abi() {
        aspects.extend(Aspect::from_name("ext_intel_matrix"));
    }
    if facts.hints.esimd {
        aspects.extend(Aspect::from_name("ext_intel_esimd"));
    }
    aspects.sort_unstable();
    aspects.dedup();
    let with_answer = |answer: Option<bool>| -> Vec<String> {
        let aspects = aspects.iter().filter(|&&aspect| device.has(aspect) == answer);
        aspects.map(Aspect::to_string).collect()
    };
    let lacking = with_answer(Some(false));
    if !lacking.is_empty() {
        return unfit(format!("it needs {}, which the device lacks", lacking.join(" and ")));
    }
    if facts.bfloat16 == Some(Bfloat16Library::Native) && !device.profile.native_bfloat16 {
        return unfit("it needs bfloat16 instructions, which the device lacks");
    }
    let mut unchecked = with_answer(None);
    unchecked.extend(uses_matrix.then(|| "joint_matrix shapes".to_owned()));
    if let Some(size) = needs.work_group_size {
        unchecked.extend(work_group(size, device)?);
    }
    // Explicit SIMD code records a size of 1, which no device lists.
    if let Some(size) = needs.sub_group_size.filter(|_| !facts.hints.esimd) {
        unchecked.extend(sub_group(size, device)?);
    }
    Ok(unchecked)
}

/// Checks what NVIDIA and AMD code records for each kernel.
pub(super) fn of_kernel(limits: &KernelLimits, device: &DeviceInfo) -> Result<(), Unfit> {
    limits.work_group_size.map(|size| work_group(size, device)).transpose()?;
    limits.sub_group_size.map(|size| sub_group(size, device)).transpose()?;
    Ok(())
}

fn work_group(size: [u64; 3], device: &DeviceInfo) -> Result<Option<String>, Unfit> {
    let items = size.into_iter().fold(1, u64::saturating_mul);
    let Some(most) = device.profile.max_work_group_size else {
        return Ok(Some(format!("work-groups of {items}")));
    };
    if items > most as u64 {
        return unfit(format!("it needs work-groups of {items}, and the device allows {most}"));
    }
    let mut extents = size.into_iter().zip(device.profile.max_work_item_sizes.unwrap_or([most; 3]));
    match extents.find(|&(extent, most)| extent > most as u64) {
        Some((extent, most)) => unfit(format!(
            "it needs work-groups of {extent} in a dimension where the device allows {most}"
        )),
        None => Ok(None),
    }
}

fn sub_group(size: u32, device: &DeviceInfo) -> Result<Option<String>, Unfit> {
    match device.sub_group_sizes() {
        None => Ok(Some(format!("sub-groups of {size}"))),
        Some(sizes) if sizes.contains(&size) => Ok(None),
        Some(sizes) => {
            let sizes: Vec<String> = sizes.iter().map(u32::to_string).collect();
            let sizes = if sizes.is_empty() { "none".to_owned() } else { sizes.join(", ") };
            unfit(format!("it needs sub-groups of {size}, and the device has {sizes}"))
        }
    }
}
