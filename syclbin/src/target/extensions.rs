//! The SPIR-V extensions that ocloc 26.27 takes for each GPU. It refuses a module that declares
//! any other, used or not.

use std::ops::RangeInclusive;

use super::{Arch, Family};

/// Sorted, and without `SPV_`.
#[rustfmt::skip]
const ON_ALL: &[&str] = &[
    "EXT_long_vector", "EXT_optnone", "EXT_relaxed_printf_string_address_space",
    "EXT_shader_atomic_float_add", "EXT_shader_atomic_float_min_max",
    "INTEL_arbitrary_precision_integers", "INTEL_bfloat16_conversion", "INTEL_cache_controls",
    "INTEL_debug_module", "INTEL_device_barrier", "INTEL_fp_fast_math_mode", "INTEL_fp_max_error",
    "INTEL_function_pointers", "INTEL_global_variable_decorations",
    "INTEL_global_variable_host_access", "INTEL_inline_assembly", "INTEL_kernel_attributes",
    "INTEL_long_composites", "INTEL_memory_access_aliasing", "INTEL_optnone", "INTEL_predicated_io",
    "INTEL_sigmoid", "INTEL_split_barrier", "INTEL_subgroup_buffer_prefetch", "INTEL_subgroups",
    "INTEL_unstructured_loop_controls", "INTEL_variable_length_array", "INTEL_vector_compute",
    "KHR_bit_instructions", "KHR_expect_assume", "KHR_linkonce_odr",
    "KHR_no_integer_wrap_decoration", "KHR_non_semantic_info", "KHR_shader_clock",
    "KHR_subgroup_rotate", "KHR_uniform_group_instructions",
];

/// The major and minor parts of IP versions.
type Versions = RangeInclusive<[u32; 2]>;

const LAST: [u32; 2] = [u32::MAX; 2];
const DG2: Versions = [12, 55]..=[12, 57];
const PVC: Versions = [12, 60]..=[12, 61];
const MTL_AND_ARL: Versions = [12, 70]..=[12, 74];
const FROM_DG2: Versions = [12, 55]..=LAST;
const FROM_ARL: Versions = [12, 74]..=LAST;
const FROM_XE2: Versions = [20, 0]..=LAST;
const FROM_XE3P: Versions = [35, 0]..=LAST;

#[rustfmt::skip]
const ON_SOME: &[(&[&str], &[Versions])] = &[
    (&["INTEL_joint_matrix", "INTEL_rounded_divide_sqrt", "KHR_cooperative_matrix"], &[FROM_DG2]),
    (&["INTEL_bfloat16_arithmetic", "KHR_bfloat16"], &[DG2, PVC, FROM_ARL]),
    (&["INTEL_subgroup_matrix_multiply_accumulate"], &[DG2, PVC, FROM_XE2]),
    (&["INTEL_2d_block_io", "INTEL_tensor_float32_conversion"], &[PVC, FROM_XE2]),
    (&["INTEL_bindless_images"], &[DG2, [12, 70]..=[35, 10]]),
    (&["INTEL_media_block_io"], &[[0, 0]..=[12, 57], MTL_AND_ARL]),
    (&["KHR_integer_dot_product"], &[[12, 0]..=[12, 3], [12, 10]..=LAST]),
    (&["EXT_float8", "EXT_ocp_microscaling_types", "EXT_shader_atomic_float16_add",
        "INTEL_16bit_atomics", "INTEL_float4", "INTEL_fp_conversions", "INTEL_int4",
        "INTEL_subgroup_matrix_multiply_accumulate_float4",
        "INTEL_subgroup_matrix_multiply_accumulate_float8",
        "INTEL_subgroup_scaled_matrix_multiply_accumulate"], &[FROM_XE3P]),
];

pub(crate) fn is_on_all_gpus(extension: &str) -> bool {
    extension.strip_prefix("SPV_").is_some_and(|name| ON_ALL.binary_search(&name).is_ok())
}

/// Whether `arch` is an Intel GPU whose compiler is not known to take the extension.
pub(crate) fn may_be_refused(extension: &str, arch: &Arch) -> bool {
    let name = extension.strip_prefix("SPV_").unwrap_or_default();
    let row = ON_SOME.iter().find(|(names, _)| names.contains(&name));
    let is_listed = row.zip(arch.version()).is_some_and(|((_, all), [major, minor, _])| {
        all.iter().any(|versions| versions.contains(&[major, minor]))
    });
    arch.family() == Some(Family::IntelGpu) && !is_listed && !is_on_all_gpus(extension)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_list_can_be_searched() {
        assert!(super::ON_ALL.is_sorted());
    }
}
