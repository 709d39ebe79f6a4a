//! The functions and variables that drivers and their compilers provide, so that no image need
//! export them.

use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;

use super::PayloadKind;

/// Each list has whole names, and with a final `*` the starts of names.
#[rustfmt::skip]
const EVERYWHERE: &[&str] = &[
    "printf", "llvm.*", "spirv.llvm_*", "__spirv_*", "__builtin_*", "__itt_*", "__kmpc_*",
    "__omp_rtl_*", "omp_get_*", "omp_is_*", "omp_in_*", "omp_set_*",
];

const INTEL_DRIVER: &[&str] = &["__INTEL_*", "INTEL_PATCH_*", "__SubDeviceID"];

/// One that is left in a zebin is one that the compiler did not know.
#[rustfmt::skip]
const INTEL_COMPILER: &[&str] = &[
    "intel_sub_group_*", "intel_subgroup_*", "intel_work_group_*", "intel_convert_*", "intel_get_*",
    "__translate_sampler_initializer",
];

/// Builtins of Intel's compiler that depend on the GPU.
#[rustfmt::skip]
const INTEL_ON_SOME_GPUS: &[&str] = &[
    "intel_atomic_fetch_*", "intel_bfi", "intel_bfrev", "intel_device_barrier",
    "intel_eu_thread_pause", "intel_get_hit_*", "intel_get_ray_*", "intel_get_rt_*",
    "intel_has_committed_hit", "intel_is_device_barrier_valid", "intel_is_traversal_done",
    "intel_lfsr", "intel_profile_snapshot", "intel_ray_query_*", "intel_sbfe", "intel_sigmoid",
    "intel_source_value", "intel_ubfe",
];

/// The other builtins that depend on the GPU. Other lists say whether a compiler has them.
#[rustfmt::skip]
const TIED: &[&str] = &[
    "__builtin_IB_*", "__spirv_Subgroup2DBlock*", "__spirv_SubgroupMatrixMultiplyAccumulate*",
    "__spirv_SubgroupBlockPrefetch*", "intel_sub_group_2d_block_*", "intel_sub_group_block_prefetch*",
    "intel_subgroup_block_*", "llvm.genx.bf.cvt*", "llvm.genx.dpas*", "llvm.genx.lsc.*",
    "llvm.genx.nbarrier*", "llvm.genx.qf.cvt*", "llvm.genx.raw.send*", "llvm.genx.srnd*",
    "llvm.genx.tf32.cvt*", "llvm.nvvm.*", "__nvvm_*",
];

#[rustfmt::skip]
const NVIDIA: &[&str] = &[
    "vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile", ".nv.*", "__cuda_*",
    "__cudaCDP*", "__nv_*", "__nvvm_*", "cnp*", "cudaCG*", "cudaGraph*", "cudaLaunchDevice*",
    "cudaGetParameterBuffer*", "__UDT*", "__UFT*",
];

const AMD: &[&str] = &["__ocml_*", "__ockl_*", "__oclc_*", "__hip_*"];

/// OpenCL C's functions, apart from the mathematical ones. Their symbols are mangled.
#[rustfmt::skip]
const OPENCL_C: &[&str] = &[
    "get_global_*", "get_local_*", "get_group_id", "get_num_*", "get_work_dim", "get_sub_group_*",
    "get_max_sub_group_size", "get_enqueued_*", "get_image_*", "read_image*", "write_image*",
    "barrier", "mem_fence", "read_mem_fence", "write_mem_fence", "work_group_*", "sub_group_*",
    "async_work_group_*", "wait_group_events", "atom_*", "atomic_add", "atomic_sub",
    "atomic_inc", "atomic_dec", "atomic_min", "atomic_max", "atomic_and", "atomic_or", "atomic_xor",
    "atomic_xchg", "atomic_cmpxchg", "atomic_load*", "atomic_store*", "atomic_exchange*",
    "atomic_fetch_*", "atomic_compare_exchange_*", "atomic_work_item_fence", "convert_char*",
    "convert_uchar*", "convert_short*", "convert_ushort*", "convert_int*", "convert_uint*",
    "convert_long*", "convert_ulong*", "convert_half*", "convert_float*", "convert_double*", "vload*",
    "vstore*", "dot", "isnan", "isinf", "isfinite", "signbit", "any",
    "all", "isequal", "isnotequal", "isgreater*", "isless*", "isnormal", "isordered", "isunordered",
];

/// Whether code of this kind gets `symbol` from the driver or its compiler.
pub(super) fn is_provided(kind: PayloadKind, symbol: &str) -> bool {
    let name = plain_name(symbol);
    let is_in = |list| is_listed(name, list);
    let is_intel = || [INTEL_DRIVER, INTEL_COMPILER, INTEL_ON_SOME_GPUS].into_iter().any(is_in);
    let is_opencl_c = || {
        // SPIR-V has a signed and an unsigned instruction for each function on integers.
        let mut math = OPENCL_STD_100_INSTRUCTION_TABLE.iter().map(|known| known.opname);
        let is_named = |known: &str| known.strip_prefix("s_").unwrap_or(known) == name;
        name != symbol && (is_in(OPENCL_C) || math.any(is_named))
    };
    is_in(EVERYWHERE)
        || match kind {
            // AMD's compiler writes SPIR-V too.
            PayloadKind::Spirv => is_intel() || is_in(AMD) || is_opencl_c(),
            PayloadKind::Zebin => is_in(INTEL_DRIVER),
            PayloadKind::IntelLegacy => is_intel(),
            PayloadKind::Ptx | PayloadKind::Cubin => is_in(NVIDIA),
            PayloadKind::Amdgpu => is_in(AMD),
            PayloadKind::LlvmBitcode | PayloadKind::LlvmText => {
                is_intel() || is_in(NVIDIA) || is_in(AMD) || is_opencl_c()
            }
            _ => false,
        }
}

/// Whether it is a builtin that only some GPUs have.
pub(super) fn depends_on_gpu(name: &str) -> bool {
    let is_dpas = name.starts_with("intel_sub_group_") && name.contains("_matrix_mad_");
    is_dpas || is_listed(name, INTEL_ON_SOME_GPUS) || is_listed(name, TIED)
}

fn is_listed(name: &str, list: &[&str]) -> bool {
    list.iter().any(|known| match known.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == *known,
    })
}

pub(super) fn is_from_device_library(symbol: &str) -> bool {
    symbol.starts_with("__devicelib_")
}

/// The name of a function outside any namespace, without its C++ mangling.
pub(super) fn plain_name(symbol: &str) -> &str {
    let unmangled = || {
        let rest = symbol.strip_prefix("_Z")?;
        let name = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        name.get(..rest[..rest.len() - name.len()].parse().ok()?)
    };
    unmangled().unwrap_or(symbol)
}

/// Whether it belongs to OpenMP's device runtime.
pub(super) fn is_from_openmp(name: &str) -> bool {
    name.starts_with("__kmpc_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builtins_are_provided_until_the_compiler_has_run() {
        for name in ["_Z7add_satii", "_Z3minii", "_Z6islessff", "intel_ray_query_sync"] {
            assert!(is_provided(PayloadKind::Spirv, name), "{name}");
        }
        assert!(!is_provided(PayloadKind::Spirv, "intel_of_my_own"));
        assert!(!is_provided(PayloadKind::Zebin, "intel_get_rt_stack"));
    }
}
