//! Drivers, devices and what they can do.

use std::sync::Arc;

use syclbin::options;
use syclbin::properties::Aspect;
use syclbin::target::CodeFormat;
use syclbin::target::Profile;

use super::context::Context;
use super::event::Timer;
use super::sys::{self, Api};
use super::{BACKEND, api, ocloc};
use crate::backend::ffi::{Handle, call, fetch, list, text, unsupported};
use crate::backend::loader::survivors;
use crate::backend::{Capabilities, Foreign, RawContext, RawDevice, with_aspects};
use crate::{DeviceInfo, DeviceKind, Result};

const INTEL: u32 = 0x8086;

pub(in crate::backend) fn devices() -> Result<Vec<Arc<dyn RawDevice>>> {
    let api = api()?;
    // SAFETY: `list` passes a buffer of the length that it states.
    let drivers = list(|_, items, count| unsafe { call!(api, zeDriverGet(count, items)) })?;
    let devices = |handle| {
        // SAFETY: as above.
        let found =
            list(|_, items, count| unsafe { call!(api, zeDeviceGet(handle, count, items)) });
        Driver::new(api, handle)?.adopt(found?)
    };
    Ok(survivors(drivers.into_iter().map(devices))?.concat())
}

/// Drivers and devices belong to the library, and last as long as it does.
pub(super) struct Driver {
    pub(super) api: &'static Api,
    pub(super) handle: Handle,
    version: String,
    /// The last number of that.
    build: u16,
    extensions: Vec<String>,
}

impl Driver {
    fn new(api: &'static Api, handle: Handle) -> Result<Arc<Self>> {
        // SAFETY: the driver is alive.
        let properties: sys::ze_driver_properties_t =
            unsafe { fetch!(api, zeDriverGetProperties(handle)) }?;
        let [major, minor, build @ ..] = properties.driverVersion.to_be_bytes();
        let build = u16::from_be_bytes(build);
        let version = format!("{major}.{minor}.{build}");
        // SAFETY: `list` passes a buffer of the length that it states.
        let extensions = list(|_, items, count| unsafe {
            call!(api, zeDriverGetExtensionProperties(handle, count, items))
        })?;
        let extensions = extensions.iter().map(|extension| text(&extension.name)).collect();
        Ok(Arc::new(Self { api, handle, version, build, extensions }))
    }

    pub(super) fn has(&self, extension: &str) -> bool {
        self.extensions.iter().any(|listed| listed == extension)
    }

    fn adopt(self: &Arc<Self>, handles: Vec<Handle>) -> Result<Vec<Arc<dyn RawDevice>>> {
        let device = |handle| Ok(Arc::new(Device::new(self, handle)?) as Arc<dyn RawDevice>);
        survivors(handles.into_iter().map(device))
    }
}

pub(super) struct Device {
    pub(super) driver: Arc<Driver>,
    pub(super) handle: Handle,
    pub(super) pci_id: u32,
    /// Drivers from before the IP version query write the older format unless they are asked.
    pub(super) must_ask_for_zebin: bool,
    pub(super) timer: Timer,
    info: DeviceInfo,
}

impl Device {
    fn new(driver: &Arc<Driver>, handle: Handle) -> Result<Self> {
        let api = driver.api;
        // A driver that does not know this extension leaves it at zero.
        let mut ip = sys::ze_device_ip_version_ext_t::default();
        let mut general =
            sys::ze_device_properties_t { pNext: (&raw mut ip).cast(), ..Default::default() };
        // SAFETY: each structure is tagged with its type.
        let (compute, module, memory): (
            sys::ze_device_compute_properties_t,
            sys::ze_device_module_properties_t,
            _,
        ) = unsafe {
            call!(api, zeDeviceGetProperties(handle, &mut general))?;
            (
                fetch!(api, zeDeviceGetComputeProperties(handle))?,
                fetch!(api, zeDeviceGetModuleProperties(handle))?,
                fetch!(api, zeDeviceGetMemoryAccessProperties(handle))?,
            )
        };
        let kind = match general.r#type {
            sys::ZE_DEVICE_TYPE_GPU => DeviceKind::Gpu,
            sys::ZE_DEVICE_TYPE_CPU => DeviceKind::Cpu,
            _ => DeviceKind::Accelerator,
        };
        let is_intel_gpu = kind == DeviceKind::Gpu && general.vendorId == INTEL;
        let known = match is_intel_gpu {
            true => Profile::of_intel_gpu(ip.ipVersion, general.deviceId)
                .with_intel_driver(driver.build.into()),
            false => Profile::default(),
        };
        let facts =
            aspects(module.flags, &memory).into_iter().chain([(Aspect::ESIMD, is_intel_gpu)]);
        let [_, major, ..] = module.spirvVersionSupported.to_be_bytes();
        let formats = [
            (major > 0).then_some(CodeFormat::Spirv),
            (is_intel_gpu && ocloc::is_installed()).then_some(CodeFormat::OpenClC),
            is_intel_gpu.then_some(CodeFormat::Native),
        ];
        let item_sizes = [compute.maxGroupSizeX, compute.maxGroupSizeY, compute.maxGroupSizeZ];
        let sub_group_sizes =
            compute.subGroupSizes.into_iter().take(compute.numSubGroupSizes as usize);
        // A driver without the hardware may answer 0.
        let has_limits = compute.maxTotalGroupSize > 0;
        // SAFETY: `list` passes as many tagged structures as it states.
        let memories = list(|_, items, count| unsafe {
            call!(api, zeDeviceGetMemoryProperties(handle, count, items))
        })?;
        let units = general.numSlices * general.numSubslicesPerSlice * general.numEUsPerSubslice;
        let info = DeviceInfo {
            name: text(&general.name),
            backend: Some(BACKEND),
            driver_version: Some(driver.version.clone()),
            kind,
            memory_size: Some(memories.iter().map(|each| each.totalSize).sum())
                .filter(|&size| size > 0),
            max_allocation: general.maxMemAllocSize.try_into().ok().filter(|&size| size > 0),
            compute_units: Some(units).filter(|&units| units > 0),
            profile: Profile {
                formats: formats.into_iter().flatten().collect(),
                links_machine_code: true,
                max_work_group_size: has_limits.then_some(compute.maxTotalGroupSize as usize),
                max_work_item_sizes: has_limits.then_some(item_sizes.map(|size| size as usize)),
                sub_group_sizes: Some(sub_group_sizes.collect()),
                local_memory_size: Some(compute.maxSharedLocalMemory as usize),
                native_bfloat16: driver.has("ZE_extension_bfloat16_conversions"),
                ..with_aspects(known, kind, facts)
            },
            ..DeviceInfo::default()
        };
        let timer = Timer { tick: general.timerResolution, bits: general.kernelTimestampValidBits };
        let (pci_id, must_ask_for_zebin) = (general.deviceId, is_intel_gpu && ip.ipVersion == 0);
        Ok(Self { driver: Arc::clone(driver), handle, pci_id, must_ask_for_zebin, timer, info })
    }

    /// The first group of queues that can run kernels, and the longest pattern that it fills with.
    pub(super) fn compute_group(&self) -> Result<(u32, usize)> {
        // SAFETY: `list` passes as many tagged structures as it states.
        let groups = list(|_, items, count| unsafe {
            call!(
                self.driver.api,
                zeDeviceGetCommandQueueGroupProperties(self.handle, count, items)
            )
        })?;
        let computes = sys::ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
        let ordinal = groups.iter().position(|group| group.flags & computes != 0);
        let ordinal = ordinal.ok_or_else(|| unsupported(BACKEND, "kernels on this device"))?;
        Ok((ordinal as u32, groups[ordinal].maxMemoryFillPatternSize))
    }
}

fn aspects(
    module_flags: u32,
    memory: &sys::ze_device_memory_access_properties_t,
) -> Vec<(Aspect, bool)> {
    let atomic64 = module_flags & sys::ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS != 0;
    let (host, shared) = (memory.hostAllocCapabilities, memory.sharedSingleDeviceAllocCapabilities);
    let access = sys::ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    let atomic = sys::ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC;
    vec![
        (Aspect::FP16, module_flags & sys::ZE_DEVICE_MODULE_FLAG_FP16 != 0),
        (Aspect::FP64, module_flags & sys::ZE_DEVICE_MODULE_FLAG_FP64 != 0),
        (Aspect::INT64_BASE_ATOMICS, atomic64),
        (Aspect::INT64_EXTENDED_ATOMICS, atomic64),
        (Aspect::ATOMIC64, atomic64),
        (Aspect::ONLINE_COMPILER, true),
        (Aspect::ONLINE_LINKER, true),
        (Aspect::USM_HOST_ALLOCATIONS, host & access != 0),
        (Aspect::USM_DEVICE_ALLOCATIONS, memory.deviceAllocCapabilities & access != 0),
        (Aspect::USM_SHARED_ALLOCATIONS, shared & access != 0),
        (Aspect::USM_SYSTEM_ALLOCATIONS, memory.sharedSystemAllocCapabilities & access != 0),
        (Aspect::USM_ATOMIC_HOST_ALLOCATIONS, host & atomic != 0),
        (Aspect::USM_ATOMIC_SHARED_ALLOCATIONS, shared & atomic != 0),
        (Aspect::NATIVE_ASSERT, true),
    ]
}

impl RawDevice for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            chooses_group_size: true,
            options: Some(options::Api::LevelZero),
            reloads_native_code: true,
            max_fill_pattern: self.compute_group().map_or(1, |(_, pattern)| pattern),
            copies_process_memory_async: true,
            has_timestamps: true,
            ..Capabilities::default()
        }
    }

    fn native(&self) -> Handle {
        self.handle
    }

    fn sub_devices(self: Arc<Self>) -> Result<Vec<Arc<dyn RawDevice>>> {
        // SAFETY: `list` passes a buffer of the length that it states.
        let parts = list(|_, items, count| unsafe {
            call!(self.driver.api, zeDeviceGetSubDevices(self.handle, count, items))
        });
        self.driver.adopt(parts?)
    }

    unsafe fn adopt(self: Arc<Self>, context: Foreign) -> Result<Arc<dyn RawContext>> {
        Ok(Arc::new(Context::with(self, context.into())))
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn RawContext>> {
        Ok(Arc::new(Context::new(self)?))
    }
}
