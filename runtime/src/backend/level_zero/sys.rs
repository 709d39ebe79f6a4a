//! The part of `ze_api.h` that we use.

#![allow(non_camel_case_types, non_snake_case)]

use std::ffi::{c_char, c_void};

use crate::Result;
use crate::backend::ffi::{self, Handle, constants, functions, statuses, structures};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Status(pub(super) u32);

impl Status {
    pub(super) fn check(self, call: &'static str) -> Result<()> {
        match self.0 {
            0 => Ok(()),
            code => Err(ffi::failure(super::BACKEND, call, code.into(), STATUSES)),
        }
    }
}

constants! {
    u32 {
        ZE_RESULT_NOT_READY = 1,
        ZE_RESULT_ERROR_UNSUPPORTED_FEATURE = 0x7800_0003,
        ZE_RESULT_ERROR_INVALID_ARGUMENT = 0x7800_0004,
        ZE_RESULT_ERROR_INVALID_GLOBAL_NAME = 0x7800_0010,
        ZE_INIT_FLAG_GPU_ONLY = 1,
        ZE_DEVICE_TYPE_GPU = 1,
        ZE_DEVICE_TYPE_CPU = 2,
        ZE_DEVICE_MODULE_FLAG_FP16 = 1,
        ZE_DEVICE_MODULE_FLAG_FP64 = 2,
        ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS = 4,
        ZE_MEMORY_ACCESS_CAP_FLAG_RW = 1,
        ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC = 8,
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE = 1,
        ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS = 2,
        ZE_EVENT_POOL_FLAG_HOST_VISIBLE = 1,
        ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP = 4,
        ZE_EVENT_SCOPE_FLAG_HOST = 4,
        ZE_MODULE_FORMAT_IL_SPIRV = 0,
        ZE_MODULE_FORMAT_NATIVE = 1,
        ZE_MODULE_PROPERTY_FLAG_IMPORTS = 1,
        ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST = 1,
        ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE = 2,
        ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED = 4,
        ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES = 0x1,
        ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES = 0x3,
        ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES = 0x4,
        ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES = 0x5,
        ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES = 0x6,
        ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES = 0x7,
        ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES = 0x8,
        ZE_STRUCTURE_TYPE_CONTEXT_DESC = 0xd,
        ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC = 0xe,
        ZE_STRUCTURE_TYPE_EVENT_POOL_DESC = 0x10,
        ZE_STRUCTURE_TYPE_EVENT_DESC = 0x11,
        ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC = 0x15,
        ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC = 0x16,
        ZE_STRUCTURE_TYPE_MODULE_DESC = 0x1b,
        ZE_STRUCTURE_TYPE_MODULE_PROPERTIES = 0x1c,
        ZE_STRUCTURE_TYPE_KERNEL_DESC = 0x1d,
        ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES = 0x1e,
        ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT = 0x1_000f,
        ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC = 0x2_0002,
    }
}

structures! {
    ze_driver_properties_t {
        stype: u32 = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES, pNext: *mut c_void,
        uuid: [u8; 16], driverVersion: u32,
    }
    ze_driver_extension_properties_t { name: [u8; 256], version: u32, }
    ze_device_properties_t {
        stype: u32 = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, pNext: *mut c_void,
        r#type: u32, vendorId: u32, deviceId: u32, flags: u32, subdeviceId: u32,
        coreClockRate: u32, maxMemAllocSize: u64, maxHardwareContexts: u32,
        maxCommandQueuePriority: u32, numThreadsPerEU: u32, physicalEUSimdWidth: u32,
        numEUsPerSubslice: u32, numSubslicesPerSlice: u32, numSlices: u32, timerResolution: u64,
        timestampValidBits: u32, kernelTimestampValidBits: u32, uuid: [u8; 16], name: [u8; 256],
    }
    ze_device_ip_version_ext_t {
        stype: u32 = ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT, pNext: *const c_void,
        ipVersion: u32,
    }
    ze_device_compute_properties_t {
        stype: u32 = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES, pNext: *mut c_void,
        maxTotalGroupSize: u32, maxGroupSizeX: u32, maxGroupSizeY: u32, maxGroupSizeZ: u32,
        maxGroupCountX: u32, maxGroupCountY: u32, maxGroupCountZ: u32, maxSharedLocalMemory: u32,
        numSubGroupSizes: u32, subGroupSizes: [u32; 8],
    }
    ze_device_module_properties_t {
        stype: u32 = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES, pNext: *mut c_void,
        spirvVersionSupported: u32, flags: u32, fp16flags: u32, fp32flags: u32, fp64flags: u32,
        maxArgumentsSize: u32, printfBufferSize: u32, nativeKernelSupported: [u8; 16],
    }
    ze_device_memory_properties_t {
        stype: u32 = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES, pNext: *mut c_void,
        flags: u32, maxClockRate: u32, maxBusWidth: u32, totalSize: u64, name: [u8; 256],
    }
    ze_device_memory_access_properties_t {
        stype: u32 = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES, pNext: *mut c_void,
        hostAllocCapabilities: u32, deviceAllocCapabilities: u32,
        sharedSingleDeviceAllocCapabilities: u32, sharedCrossDeviceAllocCapabilities: u32,
        sharedSystemAllocCapabilities: u32,
    }
    ze_command_queue_group_properties_t {
        stype: u32 = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES, pNext: *mut c_void,
        flags: u32, maxMemoryFillPatternSize: usize, numQueues: u32,
    }
    ze_context_desc_t {
        stype: u32 = ZE_STRUCTURE_TYPE_CONTEXT_DESC, pNext: *const c_void,
        flags: u32,
    }
    ze_host_mem_alloc_desc_t {
        stype: u32 = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, pNext: *const c_void,
        flags: u32,
    }
    ze_device_mem_alloc_desc_t {
        stype: u32 = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, pNext: *const c_void,
        flags: u32, ordinal: u32,
    }
    ze_command_queue_desc_t {
        stype: u32 = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, pNext: *const c_void,
        ordinal: u32, index: u32, flags: u32, mode: u32, priority: u32,
    }
    ze_event_pool_desc_t {
        stype: u32 = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, pNext: *const c_void,
        flags: u32, count: u32,
    }
    ze_event_desc_t {
        stype: u32 = ZE_STRUCTURE_TYPE_EVENT_DESC, pNext: *const c_void,
        index: u32, signal: u32, wait: u32,
    }
    ze_module_desc_t {
        stype: u32 = ZE_STRUCTURE_TYPE_MODULE_DESC, pNext: *const c_void,
        format: u32, inputSize: usize, pInputModule: *const u8, pBuildFlags: *const c_char,
        pConstants: *const c_void,
    }
    ze_module_program_exp_desc_t {
        stype: u32 = ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC, pNext: *const c_void,
        count: u32, inputSizes: *const usize, pInputModules: *const *const u8,
        pBuildFlags: *const *const c_char, pConstants: *const *const c_void,
    }
    ze_module_properties_t {
        stype: u32 = ZE_STRUCTURE_TYPE_MODULE_PROPERTIES, pNext: *mut c_void,
        flags: u32,
    }
    ze_kernel_desc_t {
        stype: u32 = ZE_STRUCTURE_TYPE_KERNEL_DESC, pNext: *const c_void,
        flags: u32, pKernelName: *const c_char,
    }
    ze_kernel_properties_t {
        stype: u32 = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES, pNext: *mut c_void,
        numKernelArgs: u32, requiredGroupSizeX: u32, requiredGroupSizeY: u32,
        requiredGroupSizeZ: u32, requiredNumSubGroups: u32, requiredSubgroupSize: u32,
        maxSubgroupSize: u32, maxNumSubgroups: u32, localMemSize: u32, privateMemSize: u32,
        spillMemSize: u32, uuid: [u8; 32],
    }
    ze_kernel_timestamp_result_t { global: [u64; 2], context: [u64; 2], }
    ze_group_count_t { groupCountX: u32, groupCountY: u32, groupCountZ: u32, }
}

functions! {
    /// From version 1.6 on.
    ListWait {
        fn zeCommandListHostSynchronize(Handle, u64) -> Status;
    }
}

functions! {
    Api {
        fn zeInit(u32) -> Status;
        fn zeDriverGet(*mut u32, *mut Handle) -> Status;
        fn zeDriverGetProperties(Handle, *mut ze_driver_properties_t) -> Status;
        fn zeDriverGetExtensionProperties(
            Handle, *mut u32, *mut ze_driver_extension_properties_t,
        ) -> Status;
        fn zeDeviceGet(Handle, *mut u32, *mut Handle) -> Status;
        fn zeDeviceGetSubDevices(Handle, *mut u32, *mut Handle) -> Status;
        fn zeDeviceGetProperties(Handle, *mut ze_device_properties_t) -> Status;
        fn zeDeviceGetComputeProperties(Handle, *mut ze_device_compute_properties_t) -> Status;
        fn zeDeviceGetModuleProperties(Handle, *mut ze_device_module_properties_t) -> Status;
        fn zeDeviceGetMemoryProperties(
            Handle, *mut u32, *mut ze_device_memory_properties_t,
        ) -> Status;
        fn zeDeviceGetMemoryAccessProperties(
            Handle, *mut ze_device_memory_access_properties_t,
        ) -> Status;
        fn zeDeviceGetCommandQueueGroupProperties(
            Handle, *mut u32, *mut ze_command_queue_group_properties_t,
        ) -> Status;
        fn zeContextCreate(Handle, *const ze_context_desc_t, *mut Handle) -> Status;
        fn zeContextDestroy(Handle) -> Status;
        fn zeMemAllocHost(
            Handle, *const ze_host_mem_alloc_desc_t, usize, usize, *mut Handle,
        ) -> Status;
        fn zeMemAllocDevice(
            Handle, *const ze_device_mem_alloc_desc_t, usize, usize, Handle, *mut Handle,
        ) -> Status;
        fn zeMemAllocShared(
            Handle, *const ze_device_mem_alloc_desc_t, *const ze_host_mem_alloc_desc_t, usize,
            usize, Handle, *mut Handle,
        ) -> Status;
        fn zeMemFree(Handle, Handle) -> Status;
        fn zeModuleCreate(
            Handle, Handle, *const ze_module_desc_t, *mut Handle, *mut Handle,
        ) -> Status;
        fn zeModuleDynamicLink(u32, *mut Handle, *mut Handle) -> Status;
        fn zeModuleBuildLogGetString(Handle, *mut usize, *mut c_char) -> Status;
        fn zeModuleBuildLogDestroy(Handle) -> Status;
        fn zeModuleGetProperties(Handle, *mut ze_module_properties_t) -> Status;
        fn zeModuleGetKernelNames(Handle, *mut u32, *mut *const c_char) -> Status;
        fn zeModuleGetNativeBinary(Handle, *mut usize, *mut u8) -> Status;
        fn zeModuleGetGlobalPointer(Handle, *const c_char, *mut usize, *mut Handle) -> Status;
        fn zeModuleDestroy(Handle) -> Status;
        fn zeKernelCreate(Handle, *const ze_kernel_desc_t, *mut Handle) -> Status;
        fn zeKernelGetProperties(Handle, *mut ze_kernel_properties_t) -> Status;
        fn zeKernelSetIndirectAccess(Handle, u32) -> Status;
        fn zeKernelSetArgumentValue(Handle, u32, usize, *const c_void) -> Status;
        fn zeKernelSuggestGroupSize(Handle, u32, u32, u32, *mut u32, *mut u32, *mut u32) -> Status;
        fn zeKernelSetGroupSize(Handle, u32, u32, u32) -> Status;
        fn zeKernelSetGlobalOffsetExp(Handle, u32, u32, u32) -> Status;
        fn zeKernelDestroy(Handle) -> Status;
        fn zeCommandListCreateImmediate(
            Handle, Handle, *const ze_command_queue_desc_t, *mut Handle,
        ) -> Status;
        fn zeCommandListAppendLaunchKernel(
            Handle, Handle, *const ze_group_count_t, Handle, u32, *mut Handle,
        ) -> Status;
        fn zeCommandListAppendMemoryCopy(
            Handle, *mut c_void, *const c_void, usize, Handle, u32, *mut Handle,
        ) -> Status;
        fn zeCommandListAppendMemoryFill(
            Handle, *mut c_void, *const c_void, usize, usize, Handle, u32, *mut Handle,
        ) -> Status;
        fn zeCommandListAppendBarrier(Handle, Handle, u32, *mut Handle) -> Status;
        fn zeCommandListDestroy(Handle) -> Status;
        fn zeEventPoolCreate(
            Handle, *const ze_event_pool_desc_t, u32, *mut Handle, *mut Handle,
        ) -> Status;
        fn zeEventPoolDestroy(Handle) -> Status;
        fn zeEventCreate(Handle, *const ze_event_desc_t, *mut Handle) -> Status;
        fn zeEventHostSynchronize(Handle, u64) -> Status;
        fn zeEventQueryStatus(Handle) -> Status;
        fn zeEventQueryKernelTimestamp(Handle, *mut ze_kernel_timestamp_result_t) -> Status;
        fn zeEventHostReset(Handle) -> Status;
        fn zeEventDestroy(Handle) -> Status;
    }
}

functions! {
    /// `ocloc_api.h`, the offline compiler as a library.
    Ocloc {
        fn oclocInvoke(
            u32, *const *const c_char,
            u32, *const *const u8, *const u64, *const *const c_char,
            u32, *const *const u8, *const u64, *const *const c_char,
            *mut u32, *mut *mut *mut u8, *mut *mut u64, *mut *mut *mut c_char,
        ) -> i32;
        fn oclocFreeOutput(*mut u32, *mut *mut *mut u8, *mut *mut u64, *mut *mut *mut c_char) -> i32;
    }
}

statuses! { "ZE_RESULT_ERROR_":
    DEVICE_LOST = 0x7000_0001, OUT_OF_HOST_MEMORY = 0x7000_0002,
    OUT_OF_DEVICE_MEMORY = 0x7000_0003, MODULE_BUILD_FAILURE = 0x7000_0004,
    MODULE_LINK_FAILURE = 0x7000_0005, DEVICE_REQUIRES_RESET = 0x7000_0006,
    DEVICE_IN_LOW_POWER_STATE = 0x7000_0007, INSUFFICIENT_PERMISSIONS = 0x7001_0000,
    NOT_AVAILABLE = 0x7001_0001, DEPENDENCY_UNAVAILABLE = 0x7002_0000,
    UNINITIALIZED = 0x7800_0001, UNSUPPORTED_VERSION = 0x7800_0002,
    UNSUPPORTED_FEATURE = 0x7800_0003, INVALID_ARGUMENT = 0x7800_0004,
    INVALID_NULL_HANDLE = 0x7800_0005, HANDLE_OBJECT_IN_USE = 0x7800_0006,
    INVALID_NULL_POINTER = 0x7800_0007, INVALID_SIZE = 0x7800_0008,
    UNSUPPORTED_SIZE = 0x7800_0009, UNSUPPORTED_ALIGNMENT = 0x7800_000a,
    INVALID_SYNCHRONIZATION_OBJECT = 0x7800_000b, INVALID_ENUMERATION = 0x7800_000c,
    UNSUPPORTED_ENUMERATION = 0x7800_000d, INVALID_NATIVE_BINARY = 0x7800_000f,
    INVALID_GLOBAL_NAME = 0x7800_0010, INVALID_KERNEL_NAME = 0x7800_0011,
    INVALID_FUNCTION_NAME = 0x7800_0012, INVALID_GROUP_SIZE_DIMENSION = 0x7800_0013,
    INVALID_GLOBAL_WIDTH_DIMENSION = 0x7800_0014, INVALID_KERNEL_ARGUMENT_INDEX = 0x7800_0015,
    INVALID_KERNEL_ARGUMENT_SIZE = 0x7800_0016, INVALID_KERNEL_ATTRIBUTE_VALUE = 0x7800_0017,
    INVALID_MODULE_UNLINKED = 0x7800_0018, INVALID_COMMAND_LIST_TYPE = 0x7800_0019,
    OVERLAPPING_REGIONS = 0x7800_001a, UNKNOWN = 0x7fff_fffe,
}

#[cfg(test)]
mod headers {
    use super::*;
    use crate::backend::headers::Assertions;

    #[test]
    #[ignore = "needs `tests/install headers` and g++"]
    fn declarations_match() {
        // Debian's headers predate the IP version extension, so that goes unchecked.
        let checked = |name: &str| !name.to_lowercase().contains("ip_version");
        let constants: Vec<_> = CONSTANTS.iter().copied().filter(|item| checked(item.0)).collect();
        let layouts: Vec<_> = LAYOUTS.iter().copied().filter(|item| checked(item.0)).collect();
        let preamble =
            "#include <level_zero/ze_api.h>\n#include <ocloc_api.h>\nusing Status = u32;";
        Assertions::new(preamble)
            .constants(&constants)
            .constants(STATUSES)
            .structures(&layouts)
            .functions(Api::SIGNATURES)
            .functions(Ocloc::SIGNATURES)
            .check();
    }
}
