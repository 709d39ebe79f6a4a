//! The part of `cl.h` and `cl_ext.h` that we use.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_void};

use crate::Result;
use crate::backend::ffi::{self, Handle, constants, functions, statuses};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Status(pub(super) i32);

impl Status {
    #[inline]
    pub(super) fn check(self, call: &'static str) -> Result<()> {
        match self.0 {
            0 => Ok(()),
            code => Err(ffi::failure(super::BACKEND, call, code.into(), STATUSES)),
        }
    }
}

/// Calls a function that returns an object and leaves its status in the last argument.
macro_rules! create {
    ($table:expr, $name:ident($($arg:expr),* $(,)?)) => {{
        let mut status = $crate::backend::opencl::sys::Status::default();
        let object = ($table.$name)($($arg,)* &mut status);
        status.check(stringify!($name)).map(|()| object)
    }};
}

pub(super) use create;

constants! {
    i32 {
        CL_COMPLETE = 0,
        CL_DEVICE_NOT_FOUND = -1,
        CL_INVALID_PROGRAM_EXECUTABLE = -45,
        CL_INVALID_ARG_VALUE = -50,
    }
    u32 {
        CL_FALSE = 0,
        CL_TRUE = 1,
        CL_PLATFORM_VENDOR = 0x0903,
        CL_DEVICE_TYPE = 0x1000,
        CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
        CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
        CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
        CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
        CL_DEVICE_GLOBAL_MEM_SIZE = 0x101f,
        CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
        CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
        CL_DEVICE_NAME = 0x102b,
        CL_DRIVER_VERSION = 0x102d,
        CL_DEVICE_EXTENSIONS = 0x1030,
        CL_DEVICE_LINKER_AVAILABLE = 0x103e,
        CL_DEVICE_IL_VERSION = 0x105b,
        CL_CONTEXT_DEVICES = 0x1081,
        CL_QUEUE_CONTEXT = 0x1090,
        CL_QUEUE_DEVICE = 0x1091,
        CL_QUEUE_PROPERTIES = 0x1093,
        CL_PROGRAM_DEVICES = 0x1163,
        CL_PROGRAM_BINARY_SIZES = 0x1165,
        CL_PROGRAM_BINARIES = 0x1166,
        CL_PROGRAM_KERNEL_NAMES = 0x1168,
        CL_PROGRAM_BUILD_LOG = 0x1183,
        CL_PROGRAM_BINARY_TYPE = 0x1184,
        CL_PROGRAM_BINARY_TYPE_EXECUTABLE = 4,
        CL_KERNEL_NUM_ARGS = 0x1191,
        CL_KERNEL_CONTEXT = 0x1193,
        CL_KERNEL_ARG_ADDRESS_QUALIFIER = 0x1196,
        CL_KERNEL_ARG_TYPE_NAME = 0x1198,
        CL_KERNEL_ARG_ADDRESS_GLOBAL = 0x119b,
        CL_KERNEL_ARG_ADDRESS_LOCAL = 0x119c,
        CL_KERNEL_ARG_ADDRESS_CONSTANT = 0x119d,
        CL_KERNEL_ARG_ADDRESS_PRIVATE = 0x119e,
        CL_KERNEL_WORK_GROUP_SIZE = 0x11b0,
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE = 0x11b1,
        CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11d3,
        CL_PROFILING_COMMAND_START = 0x1282,
        CL_PROFILING_COMMAND_END = 0x1283,
        CL_DEVICE_SUB_GROUP_SIZES_INTEL = 0x4108,
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL = 0x4190,
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL = 0x4191,
        CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL = 0x4192,
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL = 0x4194,
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL = 0x4200,
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL = 0x4201,
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL = 0x4202,
        CL_DEVICE_IP_VERSION_INTEL = 0x4250,
        CL_DEVICE_ID_INTEL = 0x4251,
    }
    u64 {
        CL_DEVICE_TYPE_CPU = 2,
        CL_DEVICE_TYPE_GPU = 4,
        CL_DEVICE_TYPE_ALL = 0xffff_ffff,
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1,
        CL_QUEUE_PROFILING_ENABLE = 2,
        CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL = 1,
        CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL = 8,
    }
    isize {
        CL_DEVICE_PARTITION_EQUALLY = 0x1086,
        CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN = 0x1088,
        CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE = 1 << 5,
    }
}

functions! {
    /// What the loader exports.
    Api {
        fn clGetPlatformIDs(u32, *mut Handle, *mut u32) -> Status;
        fn clGetPlatformInfo(Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clGetExtensionFunctionAddressForPlatform(Handle, *const c_char) -> *mut c_void;
        fn clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> Status;
        fn clGetDeviceInfo(Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clCreateSubDevices(Handle, *const isize, u32, *mut Handle, *mut u32) -> Status;
        fn clReleaseDevice(Handle) -> Status;
        fn clCreateContext(*const isize, u32, *const Handle, Handle, Handle, *mut Status) -> Handle;
        fn clGetContextInfo(Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clReleaseContext(Handle) -> Status;
        fn clCreateCommandQueue(Handle, Handle, u64, *mut Status) -> Handle;
        fn clGetCommandQueueInfo(Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clEnqueueMarkerWithWaitList(Handle, u32, *const Handle, *mut Handle) -> Status;
        fn clEnqueueBarrierWithWaitList(Handle, u32, *const Handle, *mut Handle) -> Status;
        fn clGetEventInfo(Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clGetEventProfilingInfo(Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clWaitForEvents(u32, *const Handle) -> Status;
        fn clReleaseEvent(Handle) -> Status;
        fn clFlush(Handle) -> Status;
        fn clFinish(Handle) -> Status;
        fn clReleaseCommandQueue(Handle) -> Status;
        fn clCreateProgramWithIL(Handle, *const c_void, usize, *mut Status) -> Handle;
        fn clCreateProgramWithSource(
            Handle, u32, *const *const c_char, *const usize, *mut Status,
        ) -> Handle;
        fn clCreateProgramWithBinary(
            Handle, u32, *const Handle, *const usize, *const *const u8, *mut Status, *mut Status,
        ) -> Handle;
        fn clBuildProgram(Handle, u32, *const Handle, *const c_char, Handle, Handle) -> Status;
        fn clCompileProgram(
            Handle, u32, *const Handle, *const c_char, u32, *const Handle, *const *const c_char,
            Handle, Handle,
        ) -> Status;
        fn clLinkProgram(
            Handle, u32, *const Handle, *const c_char, u32, *const Handle, Handle, Handle,
            *mut Status,
        ) -> Handle;
        fn clGetProgramInfo(Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clGetProgramBuildInfo(Handle, Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clReleaseProgram(Handle) -> Status;
        fn clCreateKernel(Handle, *const c_char, *mut Status) -> Handle;
        fn clGetKernelInfo(Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clGetKernelArgInfo(Handle, u32, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clGetKernelWorkGroupInfo(Handle, Handle, u32, usize, *mut c_void, *mut usize) -> Status;
        fn clSetKernelExecInfo(Handle, u32, usize, *const c_void) -> Status;
        fn clSetKernelArg(Handle, u32, usize, *const c_void) -> Status;
        fn clReleaseKernel(Handle) -> Status;
        fn clEnqueueNDRangeKernel(
            Handle, Handle, u32, *const usize, *const usize, *const usize, u32, *const Handle,
            *mut Handle,
        ) -> Status;
    }
}

functions! {
    /// `cl_intel_unified_shared_memory`, which each platform provides for itself.
    Usm {
        fn clHostMemAllocINTEL(Handle, *const u64, usize, u32, *mut Status) -> Handle;
        fn clDeviceMemAllocINTEL(Handle, Handle, *const u64, usize, u32, *mut Status) -> Handle;
        fn clSharedMemAllocINTEL(Handle, Handle, *const u64, usize, u32, *mut Status) -> Handle;
        fn clMemBlockingFreeINTEL(Handle, Handle) -> Status;
        fn clSetKernelArgMemPointerINTEL(Handle, u32, *const c_void) -> Status;
        fn clEnqueueMemFillINTEL(
            Handle, *mut c_void, *const c_void, usize, usize, u32, *const Handle, *mut Handle,
        ) -> Status;
        fn clEnqueueMemcpyINTEL(
            Handle, u32, *mut c_void, *const c_void, usize, u32, *const Handle, *mut Handle,
        ) -> Status;
    }
}

functions! {
    /// Both of Intel's drivers have this, though no extension or public header names it.
    Globals {
        fn clGetDeviceGlobalVariablePointerINTEL(
            Handle, Handle, *const c_char, *mut usize, *mut Handle,
        ) -> Status;
    }
}

statuses! { "CL_":
    DEVICE_NOT_FOUND = -1, DEVICE_NOT_AVAILABLE = -2, COMPILER_NOT_AVAILABLE = -3,
    MEM_OBJECT_ALLOCATION_FAILURE = -4, OUT_OF_RESOURCES = -5, OUT_OF_HOST_MEMORY = -6,
    PROFILING_INFO_NOT_AVAILABLE = -7, MEM_COPY_OVERLAP = -8, BUILD_PROGRAM_FAILURE = -11,
    EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14, COMPILE_PROGRAM_FAILURE = -15,
    LINKER_NOT_AVAILABLE = -16, LINK_PROGRAM_FAILURE = -17, DEVICE_PARTITION_FAILED = -18,
    KERNEL_ARG_INFO_NOT_AVAILABLE = -19, INVALID_VALUE = -30, INVALID_DEVICE_TYPE = -31,
    INVALID_PLATFORM = -32, INVALID_DEVICE = -33, INVALID_CONTEXT = -34,
    INVALID_QUEUE_PROPERTIES = -35, INVALID_COMMAND_QUEUE = -36, INVALID_HOST_PTR = -37,
    INVALID_MEM_OBJECT = -38, INVALID_SAMPLER = -41, INVALID_BINARY = -42,
    INVALID_BUILD_OPTIONS = -43, INVALID_PROGRAM = -44, INVALID_PROGRAM_EXECUTABLE = -45,
    INVALID_KERNEL_NAME = -46, INVALID_KERNEL_DEFINITION = -47, INVALID_KERNEL = -48,
    INVALID_ARG_INDEX = -49, INVALID_ARG_VALUE = -50, INVALID_ARG_SIZE = -51,
    INVALID_KERNEL_ARGS = -52, INVALID_WORK_DIMENSION = -53, INVALID_WORK_GROUP_SIZE = -54,
    INVALID_WORK_ITEM_SIZE = -55, INVALID_GLOBAL_OFFSET = -56, INVALID_OPERATION = -59,
    INVALID_BUFFER_SIZE = -61, INVALID_GLOBAL_WORK_SIZE = -63, INVALID_PROPERTY = -64,
    INVALID_COMPILER_OPTIONS = -66, INVALID_LINKER_OPTIONS = -67,
    INVALID_DEVICE_PARTITION_COUNT = -68, INVALID_SPEC_ID = -71,
    MAX_SIZE_RESTRICTION_EXCEEDED = -72, PLATFORM_NOT_FOUND_KHR = -1001,
}

#[cfg(test)]
mod headers {
    use super::*;
    use crate::backend::headers::Assertions;

    #[test]
    #[ignore = "needs `tests/install headers` and g++"]
    fn declarations_match() {
        Assertions::new("#include <CL/opencl.h>\nusing Status = i32;")
            .constants(CONSTANTS)
            .constants(STATUSES)
            .functions(Api::SIGNATURES)
            .functions(Usm::SIGNATURES)
            .check();
    }
}
