//! Devices and what they can do.

use std::sync::Arc;

use syclbin::target::{Arch, Family};

use super::context::Context;
use super::sys::{self, obtain};
use super::{BACKEND, Driver, driver};
use crate::backend::ffi::{call, text};
use crate::backend::loader::survivors;
use crate::backend::{Format, RawContext, RawDevice, common_aspects, nvidia};
use crate::{DeviceInfo, DeviceKind, Result};

pub(in crate::backend) fn devices() -> Result<Vec<Arc<dyn RawDevice>>> {
    let driver = driver()?;
    // SAFETY: `cuInit` comes first, and may be repeated.
    let count = unsafe {
        call!(driver.api, cuInit(0)).map_err(|error| driver.library.failed_to_start(error))?;
        obtain!(driver.api, cuDeviceGetCount())?
    };
    let device = |index| Ok(Arc::new(Device::new(driver, index)?) as Arc<dyn RawDevice>);
    survivors((0..count).map(device))
}

pub(super) struct Device {
    pub(super) driver: &'static Driver,
    pub(super) id: i32,
    pub(super) arch: Arch,
    /// The most shared memory that a kernel can ask for.
    pub(super) shared_memory: u32,
    info: DeviceInfo,
}

impl Device {
    fn new(driver: &'static Driver, index: i32) -> Result<Self> {
        let api = &driver.api;
        let mut name = [0_u8; 256];
        // SAFETY: the buffer has the stated length.
        let (id, version): (i32, i32) = unsafe {
            let id = obtain!(api, cuDeviceGet(index))?;
            call!(api, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, id))?;
            (id, obtain!(api, cuDriverGetVersion())?)
        };
        // SAFETY: every attribute is a 32-bit number.
        let ask = |key| -> Result<u32> { unsafe { obtain!(api, cuDeviceGetAttribute(key, id)) } };
        let size = |key| ask(key).map(|size| size as usize);
        let major = ask(sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = ask(sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let arch = Arch::from_compute_capability(major, minor);
        let shared_memory = ask(sys::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let facts = aspects((major, minor), |key| ask(key).is_ok_and(|value| value != 0));
        let info = DeviceInfo {
            name: text(&name),
            backend: Some(BACKEND),
            driver_version: Some(format!("{}.{}", version / 1000, version % 1000 / 10)),
            kind: DeviceKind::Gpu,
            family: Some(Family::NvidiaGpu),
            arch: Some(arch.clone()),
            aspects: common_aspects(DeviceKind::Gpu, facts),
            formats: vec![Format::Ptx, Format::Native],
            max_work_group_size: Some(size(sys::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?),
            max_work_item_sizes: Some([
                size(sys::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                size(sys::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                size(sys::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ]),
            sub_group_sizes: Some(vec![nvidia::WARP_SIZE]),
            local_memory_size: Some(shared_memory as usize),
            ..DeviceInfo::default()
        };
        Ok(Self { driver, id, arch, shared_memory, info })
    }
}

fn aspects(
    capability: (u32, u32),
    has: impl Fn(u32) -> bool,
) -> impl Iterator<Item = (&'static str, bool)> {
    let atomic64 = capability >= (6, 0);
    let concurrent = has(sys::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    nvidia::aspects(capability).chain([
        ("online_compiler", true),
        ("online_linker", true),
        ("usm_device_allocations", true),
        ("usm_host_allocations", has(sys::CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)),
        ("usm_shared_allocations", has(sys::CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY)),
        ("usm_system_allocations", has(sys::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)),
        ("usm_atomic_host_allocations", false),
        ("usm_atomic_shared_allocations", atomic64 && concurrent),
    ])
}

impl RawDevice for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn sub_devices(self: Arc<Self>) -> Result<Vec<Arc<dyn RawDevice>>> {
        Ok(Vec::new())
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn RawContext>> {
        Ok(Arc::new(Context::new(self)?))
    }
}

#[test]
fn aspects_follow_the_compute_capability() {
    let has = |capability, name| aspects(capability, |_| true).any(|fact| fact == (name, true));
    assert!(!has((5, 2), "fp16") && has((5, 3), "fp16") && has((12, 0), "fp16"));
    assert!(!has((5, 3), "atomic64") && has((6, 0), "atomic64"));
    let facts = common_aspects(DeviceKind::Gpu, aspects((9, 0), |_| true));
    assert!(facts[&syclbin::properties::Aspect::from_name("fp64").unwrap()]);
}
