//! The part of `cuda.h` that we use.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_void};
use std::ptr;

use crate::backend::ffi::{self, Handle, constants, functions};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Status(pub(super) u32);

impl Status {
    #[inline]
    pub(super) fn check(self, call: &'static str) -> Result<()> {
        if self.0 == CUDA_SUCCESS { Ok(()) } else { Err(self.failure(call)) }
    }

    #[cold]
    fn failure(self, call: &'static str) -> Error {
        let api = &super::driver().expect("a status comes from a loaded driver").api;
        let (code, mut name) = (self.0.into(), ptr::null());
        // SAFETY: the driver gives a static C string, or null.
        let name = unsafe {
            (api.cuGetErrorName)(self, &mut name);
            ffi::text_at(name)
        };
        ffi::failure(
            super::BACKEND,
            call,
            code,
            name.as_deref().map(|name| (name, code)).as_slice(),
        )
    }
}

constants! {
    u32 {
        CUDA_SUCCESS = 0,
        CUDA_ERROR_INVALID_VALUE = 1,
        CUDA_ERROR_NOT_FOUND = 500,
        CUDA_ERROR_NOT_READY = 600,

        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING = 41,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY = 83,
        CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS = 88,
        CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,

        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,

        CU_JIT_INFO_LOG_BUFFER = 3,
        CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES = 4,
        CU_JIT_ERROR_LOG_BUFFER = 5,
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
        CU_JIT_INPUT_CUBIN = 0,
        CU_JIT_INPUT_PTX = 1,

        CU_EVENT_DEFAULT = 0,
        CU_EVENT_DISABLE_TIMING = 2,
        CU_MEM_ATTACH_GLOBAL = 1,
        CU_STREAM_NON_BLOCKING = 1,
    }
}

functions! {
    /// All of these are in CUDA 11.0.
    Api {
        fn cuInit(u32) -> Status;
        fn cuGetErrorName(Status, *mut *const c_char) -> Status;
        fn cuDriverGetVersion(*mut i32) -> Status;
        fn cuDeviceGetCount(*mut i32) -> Status;
        fn cuDeviceGet(*mut i32, i32) -> Status;
        fn cuDeviceGetName(*mut c_char, i32, i32) -> Status;
        fn cuDeviceGetAttribute(*mut u32, u32, i32) -> Status;
        fn cuDeviceTotalMem_v2(*mut usize, i32) -> Status;
        fn cuDevicePrimaryCtxRetain(*mut Handle, i32) -> Status;
        fn cuDevicePrimaryCtxRelease_v2(i32) -> Status;
        fn cuCtxPushCurrent_v2(Handle) -> Status;
        fn cuCtxPopCurrent_v2(*mut Handle) -> Status;
        fn cuCtxGetDevice(*mut i32) -> Status;
        fn cuCtxSynchronize() -> Status;
        fn cuMemAlloc_v2(*mut u64, usize) -> Status;
        fn cuMemAllocManaged(*mut u64, usize, u32) -> Status;
        fn cuMemFree_v2(u64) -> Status;
        fn cuMemAllocHost_v2(*mut Handle, usize) -> Status;
        fn cuMemFreeHost(Handle) -> Status;
        fn cuMemcpyAsync(u64, u64, usize, Handle) -> Status;
        fn cuMemsetD8Async(u64, u8, usize, Handle) -> Status;
        fn cuMemsetD16Async(u64, u16, usize, Handle) -> Status;
        fn cuMemsetD32Async(u64, u32, usize, Handle) -> Status;
        fn cuEventCreate(*mut Handle, u32) -> Status;
        fn cuEventRecord(Handle, Handle) -> Status;
        fn cuEventQuery(Handle) -> Status;
        fn cuEventSynchronize(Handle) -> Status;
        fn cuEventElapsedTime(*mut f32, Handle, Handle) -> Status;
        fn cuEventDestroy_v2(Handle) -> Status;
        fn cuStreamGetCtx(Handle, *mut Handle) -> Status;
        fn cuStreamWaitEvent(Handle, Handle, u32) -> Status;
        fn cuStreamCreate(*mut Handle, u32) -> Status;
        fn cuStreamSynchronize(Handle) -> Status;
        fn cuStreamDestroy_v2(Handle) -> Status;
        fn cuLinkCreate_v2(u32, *mut u32, *mut *mut c_void, *mut Handle) -> Status;
        fn cuLinkAddData_v2(
            Handle, u32, *mut c_void, usize, *const c_char, u32, *mut u32, *mut *mut c_void,
        ) -> Status;
        fn cuLinkComplete(Handle, *mut Handle, *mut usize) -> Status;
        fn cuLinkDestroy(Handle) -> Status;
        fn cuModuleLoadData(*mut Handle, *const c_void) -> Status;
        fn cuModuleGetFunction(*mut Handle, Handle, *const c_char) -> Status;
        fn cuModuleGetGlobal_v2(*mut u64, *mut usize, Handle, *const c_char) -> Status;
        fn cuModuleUnload(Handle) -> Status;
        fn cuFuncGetAttribute(*mut u32, u32, Handle) -> Status;
        fn cuFuncSetAttribute(Handle, u32, u32) -> Status;
        fn cuLaunchKernel(
            Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void, *mut *mut c_void,
        ) -> Status;
    }
}

functions! {
    /// Since CUDA 12.4.
    Parameters {
        fn cuFuncGetParamInfo(Handle, usize, *mut usize, *mut usize) -> Status;
    }
}

/// As [`ffi::fetch`], for a function that leaves its result behind one more, first argument.
macro_rules! obtain {
    ($table:expr, $name:ident($($arg:expr),* $(,)?)) => {{
        let mut result = Default::default();
        ($table.$name)(&mut result as &mut _, $($arg),*).check(stringify!($name)).map(|()| result)
    }};
}

pub(super) use obtain;

#[cfg(test)]
mod headers {
    use super::*;
    use crate::backend::headers::Assertions;

    #[test]
    #[ignore = "needs `tests/install headers` and g++"]
    fn declarations_match() {
        Assertions::new("#include <cuda.h>\nusing Status = u32;")
            .constants(CONSTANTS)
            .functions(Api::SIGNATURES)
            .functions(Parameters::SIGNATURES)
            .check();
    }
}
