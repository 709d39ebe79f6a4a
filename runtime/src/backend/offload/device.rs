//! Devices, and the machine code that each one accepts.

use std::ffi::c_void;
use std::sync::Arc;

use syclbin::fit::ranked_for_nvidia;
use syclbin::options;
use syclbin::payload::{Payload, PayloadKind};
use syclbin::target::Profile;

use super::api;
use super::context::Context;
use super::platform::{Platform, in_order};
use super::sys::{self, Api, ask};
use super::version::Version;
use crate::backend::ffi::{Handle, call, check_belongs, fetch, text};
use crate::backend::loader::survivors;
use crate::backend::{Capabilities, Foreign, RawContext, RawDevice};
use crate::info::Probe;
use crate::{DeviceInfo, DeviceKind, Result};

pub(in crate::backend) fn devices() -> Result<Vec<Arc<dyn RawDevice>>> {
    let (api, version) = api()?;
    let listed = list(api)?;
    let host = listed.iter().find(|(backend, _)| *backend == sys::OL_PLATFORM_BACKEND_HOST);
    let host = host.map_or(Handle::NULL, |(_, handle)| *handle);
    survivors(in_order(listed).into_iter().map(|(platform, handle)| {
        let cannot_launch = version.cannot_launch(platform);
        let info = DeviceInfo { cannot_launch, ..describe(api, handle, platform)? };
        Ok(Arc::new(Device { api, version, handle, host, platform, info }) as Arc<dyn RawDevice>)
    }))
}

/// Each device, after its `ol_platform_backend_t`.
fn list(api: &Api) -> Result<Vec<(u32, Handle)>> {
    extern "C" fn collect(device: Handle, handles: &mut Vec<Handle>) -> bool {
        handles.push(device);
        true
    }
    let mut handles = Vec::<Handle>::new();
    let callback = Handle(collect as *mut c_void);
    // SAFETY: the callback gets the list, and only during the call.
    unsafe { call!(api, olIterateDevices(callback, (&raw mut handles).cast())) }?;
    // SAFETY: the answers are a handle and a 32-bit number.
    survivors(handles.into_iter().map(|handle| unsafe {
        let platform: Handle = ask!(api, olGetDeviceInfo(handle, sys::OL_DEVICE_INFO_PLATFORM))?;
        Ok((ask!(api, olGetPlatformInfo(platform, sys::OL_PLATFORM_INFO_BACKEND))?, handle))
    }))
}

fn describe(api: &'static Api, device: Handle, platform: Platform) -> Result<DeviceInfo> {
    // SAFETY: the buffer has the size that the library asked for.
    let words = |key| unsafe {
        let mut buffer = vec![0_u8; fetch!(api, olGetDeviceInfoSize(device, key))?];
        call!(api, olGetDeviceInfo(device, key, buffer.len(), buffer.as_mut_ptr().cast()))?;
        Result::<_>::Ok(text(&buffer))
    };
    // SAFETY: the library holds each answer against the size of its place.
    let (kind, group, items, local): (u32, Result<u32>, Result<[u32; 3]>, Result<u64>) = unsafe {
        let per_dimension = sys::OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE_PER_DIMENSION;
        (
            ask!(api, olGetDeviceInfo(device, sys::OL_DEVICE_INFO_TYPE))?,
            ask!(api, olGetDeviceInfo(device, sys::OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE)),
            ask!(api, olGetDeviceInfo(device, per_dimension)),
            ask!(api, olGetDeviceInfo(device, sys::OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE)),
        )
    };
    let kind = match kind {
        sys::OL_DEVICE_TYPE_GPU => DeviceKind::Gpu,
        sys::OL_DEVICE_TYPE_CPU => DeviceKind::Cpu,
        _ => DeviceKind::Accelerator,
    };
    // For CUDA the answer is 48 KiB, a limit that the library lifts when a launch needs more.
    let local = local.ok().filter(|_| platform != Platform::Cuda);
    let probe = move |code: &[u8]| machine_code(api, device, code).is_some();
    // SAFETY: as above.
    let (memory, largest, units): (Result<u64>, Result<usize>, Result<u32>) = unsafe {
        (
            ask!(api, olGetDeviceInfo(device, sys::OL_DEVICE_INFO_GLOBAL_MEM_SIZE)),
            ask!(api, olGetDeviceInfo(device, sys::OL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE)),
            ask!(api, olGetDeviceInfo(device, sys::OL_DEVICE_INFO_NUM_COMPUTE_UNITS)),
        )
    };
    let common = platform.describe(kind);
    // That plugin's product is only a family, and it calls any zebin valid.
    let is_intel = platform == Platform::LevelZero;
    let name = if is_intel { sys::OL_DEVICE_INFO_NAME } else { sys::OL_DEVICE_INFO_PRODUCT_NAME };
    Ok(DeviceInfo {
        name: words(name)?,
        driver_version: words(sys::OL_DEVICE_INFO_DRIVER_VERSION).ok(),
        probe: (!is_intel).then(|| Probe(Arc::new(probe))),
        memory_size: memory.ok().filter(|&size| size > 0),
        max_allocation: largest.ok().filter(|&size| size > 0),
        compute_units: units.ok(),
        profile: Profile {
            max_work_group_size: group.ok().map(|size| size as usize),
            max_work_item_sizes: items.ok().map(|sizes| sizes.map(|size| size as usize)),
            local_memory_size: local.and_then(|size| size.try_into().ok()),
            ..common.profile
        },
        ..common
    })
}

/// The part of `code` that the device runs as it is, copied so that it is aligned. The library
/// judges only ELF files, so it is shown a fatbin's cubins one by one.
pub(super) fn machine_code(api: &Api, device: Handle, code: &[u8]) -> Option<Vec<u8>> {
    // SAFETY: the library reads no more than this size.
    let is_valid = |code: &Vec<u8>| unsafe {
        fetch!(api, olIsValidBinary(device, code.as_ptr().cast(), code.len())).unwrap_or(false)
    };
    let code = Payload::new(code);
    match code.kind() {
        PayloadKind::Cubin | PayloadKind::Amdgpu => Some(code.bytes().to_vec()).filter(is_valid),
        _ => {
            let cubins = ranked_for_nvidia(code, PayloadKind::Cubin, None).ok()?;
            cubins.iter().filter_map(|cubin| Some(cubin.bytes().ok()?.into_owned())).find(is_valid)
        }
    }
}

/// Devices belong to the library, and last as long as it does.
pub(super) struct Device {
    pub(super) api: &'static Api,
    pub(super) version: &'static Version,
    pub(super) handle: Handle,
    /// The device that stands for the process's memory in a copy.
    pub(super) host: Handle,
    pub(super) platform: Platform,
    info: DeviceInfo,
}

impl RawDevice for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            options: (self.platform == Platform::LevelZero).then_some(options::Api::LevelZero),
            max_fill_pattern: 4,
            has_timestamps: self.version.has_timestamps(self.platform),
            ..Capabilities::default()
        }
    }

    fn native(&self) -> Handle {
        self.handle
    }

    fn sub_devices(self: Arc<Self>) -> Result<Vec<Arc<dyn RawDevice>>> {
        Ok(Vec::new())
    }

    unsafe fn adopt(self: Arc<Self>, context: Foreign) -> Result<Arc<dyn RawContext>> {
        check_belongs(context.handle == self.handle, "context", "device")?;
        self.open()
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn RawContext>> {
        Ok(Arc::new(Context::new(self)))
    }
}

#[cfg(test)]
mod offload_library {
    use super::*;

    #[test]
    #[ignore = "needs `tests/install offload`"]
    fn the_host_is_listed_but_is_no_device() {
        let listed = list(api().unwrap().0).unwrap();
        let hosts = listed.iter().filter(|(backend, _)| *backend == sys::OL_PLATFORM_BACKEND_HOST);
        let hosts = hosts.count();
        assert_ne!(hosts, 0);
        assert_eq!(devices().unwrap().len(), listed.len() - hosts);
    }

    #[test]
    #[ignore = "needs `tests/install offload`"]
    fn an_error_has_its_name_and_details() {
        let error = describe(api().unwrap().0, Handle::NULL, Platform::Cuda).unwrap_err();
        let start = "offload: olGetDeviceInfo failed with OL_ERRC_INVALID_NULL_HANDLE: validation";
        assert!(error.to_string().starts_with(start), "{error}");
    }
}
