//! The part of `OffloadAPI.h` that we use, in LLVM 22 and 23.

#![allow(non_snake_case, non_camel_case_types, clippy::needless_update)]

use std::ffi::{c_char, c_void};

use crate::backend::ffi::{self, Handle, constants, functions, statuses, structures};
use crate::{Error, Result};

/// Null for success.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Status(Option<&'static ol_error_struct_t>);

impl Status {
    /// The codes say little, so the library's own words follow the name.
    pub(super) fn check(self, call: &'static str) -> Result<()> {
        let Some(cause) = self.0 else { return Ok(()) };
        let mut error = ffi::failure(super::BACKEND, call, cause.Code.into(), STATUSES);
        // SAFETY: the details are null, or a C string that the library keeps.
        let details = unsafe { ffi::text_at(cause.Details) };
        if let (Error::Driver { name, .. }, Some(details)) = (&mut error, details) {
            *name = format!("{name}: {details}");
        }
        Err(error)
    }
}

constants! {
    u32 {
        OL_ALLOC_TYPE_HOST = 0,
        OL_ALLOC_TYPE_DEVICE = 1,
        OL_ALLOC_TYPE_MANAGED = 2,

        OL_DEVICE_INFO_TYPE = 0,
        OL_DEVICE_INFO_PLATFORM = 1,
        OL_DEVICE_INFO_NAME = 2,
        OL_DEVICE_INFO_PRODUCT_NAME = 3,
        OL_DEVICE_INFO_DRIVER_VERSION = 6,
        OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE = 7,
        OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE_PER_DIMENSION = 8,
        OL_DEVICE_INFO_NUM_COMPUTE_UNITS = 12,
        OL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE = 16,
        OL_DEVICE_INFO_GLOBAL_MEM_SIZE = 17,
        OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE = 18,
        OL_DEVICE_TYPE_GPU = 2,
        OL_DEVICE_TYPE_CPU = 3,

        OL_EVENT_INFO_IS_COMPLETE = 1,

        OL_PLATFORM_INFO_BACKEND = 3,
        OL_PLATFORM_BACKEND_CUDA = 1,
        OL_PLATFORM_BACKEND_AMDGPU = 2,
        OL_PLATFORM_BACKEND_LEVEL_ZERO = 3,
        OL_PLATFORM_BACKEND_HOST = 4,

        OL_SYMBOL_KIND_KERNEL = 0,
        OL_SYMBOL_KIND_GLOBAL_VARIABLE = 1,
        OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS = 1,
        OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE = 2,
    }
}

structures! {
    ol_error_struct_t {
        Code: u32,
        Details: *const c_char,
    }
    ol_kernel_launch_size_args_t {
        Dimensions: usize,
        NumGroups: [u32; 3],
        GroupSize: [u32; 3],
        DynSharedMemory: usize,
    }
}

functions! {
    Api {
        fn olIterateDevices(Handle, *mut c_void) -> Status;
        fn olGetPlatformInfo(Handle, u32, usize, *mut c_void) -> Status;
        fn olGetDeviceInfo(Handle, u32, usize, *mut c_void) -> Status;
        fn olGetDeviceInfoSize(Handle, u32, *mut usize) -> Status;
        fn olMemAlloc(Handle, u32, usize, *mut Handle) -> Status;
        fn olMemFree(Handle) -> Status;
        fn olMemcpy(Handle, *mut c_void, Handle, *const c_void, Handle, usize) -> Status;
        fn olMemFill(Handle, *mut c_void, usize, *const c_void, usize) -> Status;
        fn olGetEventInfo(Handle, u32, usize, *mut c_void) -> Status;
        fn olSyncEvent(Handle) -> Status;
        fn olWaitEvents(Handle, *mut Handle, usize) -> Status;
        fn olDestroyEvent(Handle) -> Status;
        fn olCreateQueue(Handle, *mut Handle) -> Status;
        fn olSyncQueue(Handle) -> Status;
        fn olDestroyQueue(Handle) -> Status;
        fn olIsValidBinary(Handle, *const c_void, usize, *mut bool) -> Status;
        fn olCreateProgram(Handle, *const c_void, usize, *mut Handle) -> Status;
        fn olDestroyProgram(Handle) -> Status;
        fn olGetSymbol(Handle, *const c_char, u32, *mut Handle) -> Status;
        fn olGetSymbolInfo(Handle, u32, usize, *mut c_void) -> Status;
    }
}

functions! {
    Llvm22 {
        fn olInit() -> Status;
        fn olCreateEvent(Handle, *mut Handle) -> Status;
        fn olLaunchKernel(
            Handle, Handle, Handle, *const c_void, usize, *const ol_kernel_launch_size_args_t,
        ) -> Status;
    }
}

functions! {
    Llvm23 {
        fn olInit(Handle) -> Status;
        fn olCreateEvent(Handle, u32, *mut Handle) -> Status;
        fn olGetEventElapsedTime(Handle, Handle, *mut f32) -> Status;
        fn olLaunchKernel(
            Handle, Handle, Handle, *const ol_kernel_launch_size_args_t, Handle, usize,
            *const *const c_void, *const usize,
        ) -> Status;
    }
}

/// Only in LLVM 23.
pub(super) const OL_EVENT_FLAGS_ENABLE_PROFILING: u32 = 1;

/// Asks an `olGet*Info` function for a property that has the size of the result.
macro_rules! ask {
    ($table:expr, $name:ident($object:expr, $key:expr)) => {{
        let mut value = Default::default();
        let (size, place) = (size_of_val(&value), &raw mut value as *mut std::ffi::c_void);
        $crate::backend::ffi::call!($table, $name($object, $key, size, place)).map(|()| value)
    }};
}

pub(super) use ask;

statuses! { "OL_ERRC_":
    UNKNOWN = 1, HOST_IO = 2, INVALID_BINARY = 3, INVALID_NULL_POINTER = 4, INVALID_ARGUMENT = 5,
    NOT_FOUND = 6, OUT_OF_RESOURCES = 7, INVALID_SIZE = 8, INVALID_ENUMERATION = 9,
    HOST_TOOL_NOT_FOUND = 10, INVALID_VALUE = 11, UNIMPLEMENTED = 12, UNSUPPORTED = 13,
    ASSEMBLE_FAILURE = 14, COMPILE_FAILURE = 15, LINK_FAILURE = 16, BACKEND_FAILURE = 17,
    UNINITIALIZED = 18, INVALID_NULL_HANDLE = 19, INVALID_PLATFORM = 20, INVALID_DEVICE = 21,
    INVALID_QUEUE = 22, INVALID_EVENT = 23, SYMBOL_KIND = 24,
}

/// The assertions that hold for every version.
#[cfg(test)]
fn common(preamble: &str) -> crate::backend::headers::Assertions {
    let preamble =
        format!("{preamble}\n#include <offload/OffloadAPI.h>\nusing Status = ol_error_struct_t *;");
    crate::backend::headers::Assertions::new(&preamble)
        .constants(CONSTANTS)
        .constants(STATUSES)
        .structures(LAYOUTS)
        .functions(Api::SIGNATURES)
}

#[cfg(test)]
mod headers {
    #[test]
    #[ignore = "needs `tests/install headers` and g++"]
    fn declarations_match() {
        super::common("").functions(super::Llvm22::SIGNATURES).check();
    }
}

#[cfg(test)]
mod sid {
    use super::*;

    #[test]
    #[ignore = "needs `tests/sid`"]
    fn declarations_match_llvm_23() {
        // We pass only null for these two.
        let opaque = "template <> struct erase<struct ol_init_args_t> { using type = void; };
            template <> struct erase<struct ol_kernel_launch_prop_t> { using type = void; };";
        let profiling = ("OL_EVENT_FLAGS_ENABLE_PROFILING", OL_EVENT_FLAGS_ENABLE_PROFILING.into());
        common(opaque).functions(Llvm23::SIGNATURES).constants(&[profiling]).check();
    }
}
