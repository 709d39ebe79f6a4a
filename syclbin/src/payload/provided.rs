//! The functions and variables that drivers and their compilers provide, so that no image need
//! export them.

const NAMES: [&str; 9] = [
    "printf",
    "vprintf",
    "malloc",
    "free",
    "__assertfail",
    "__assert_fail",
    "__profile",
    "cnpGetLastError",
    "_GLOBAL_OFFSET_TABLE_",
];

const PREFIXES: [&str; 19] = [
    "__spirv_",
    "__builtin_",
    "llvm.",
    "__devicelib_",
    "__itt_",
    "__INTEL_",
    "INTEL_PATCH_",
    "__SubDeviceID",
    ".nv.",
    "__cuda_",
    "__nv_",
    "__ocml_",
    "__ockl_",
    "__oclc_",
    "__kmpc_",
    "__omp_rtl_",
    "omp_",
    "ompx_",
    "intel_",
];

pub(super) fn is_provided(symbol: &str) -> bool {
    NAMES.contains(&symbol) || PREFIXES.iter().any(|start| plain_name(symbol).starts_with(start))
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
