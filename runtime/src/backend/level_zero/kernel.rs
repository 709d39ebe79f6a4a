//! Kernels, and the state that a launch sets on them.

use std::ptr;
use std::sync::{Arc, Mutex};

use super::BACKEND;
use super::context::Context;
use super::module::Module;
use super::program::Program;
use super::sys::{self, Api, Status};
use crate::Result;
use crate::backend::ffi::{Handle, Owned, c_string, call, fetch, lock, narrow, unsupported};
use crate::backend::{RawArg, RawDevice, RawKernel, RawLaunch, Slot};

const ALL_MEMORY: u32 = sys::ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
    | sys::ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
    | sys::ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;

pub(super) struct Kernel {
    /// Setting the state and launching share one lock.
    pub(super) state: Mutex<State>,
    _program: Option<Arc<Program>>,
    context: Arc<Context>,
    parameter_count: usize,
    required_size: Option<[u32; 3]>,
    max_size: usize,
}

pub(super) struct State {
    pub(super) handle: Owned<Status>,
    /// The offset that the driver holds. Setting one is an extension, so we do it only on a change.
    offset: [usize; 3],
}

impl Kernel {
    pub(super) fn new(program: Arc<Program>, module: &Module, symbol: &str) -> Result<Self> {
        let api = program.context.api;
        let name = c_string(BACKEND, symbol)?;
        let description =
            sys::ze_kernel_desc_t { pKernelName: name.as_ptr(), ..Default::default() };
        // SAFETY: the module is linked, and the new kernel is ours.
        let handle = unsafe {
            let kernel = fetch!(api, zeKernelCreate(module.handle.get(), &description))?;
            Owned::new(kernel, api.zeKernelDestroy)
        };
        Self::with(Arc::clone(&program.context), handle, Some(program))
    }

    pub(super) fn with(
        context: Arc<Context>,
        handle: Owned<Status>,
        program: Option<Arc<Program>>,
    ) -> Result<Self> {
        // SAFETY: the kernel is alive.
        let properties: sys::ze_kernel_properties_t = unsafe {
            call!(context.api, zeKernelSetIndirectAccess(handle.get(), ALL_MEMORY))?;
            fetch!(context.api, zeKernelGetProperties(handle.get()))?
        };
        let required = [
            properties.requiredGroupSizeX,
            properties.requiredGroupSizeY,
            properties.requiredGroupSizeZ,
        ];
        let own_limit = properties.maxSubgroupSize as usize * properties.maxNumSubgroups as usize;
        let device_limit = context.device.info().profile.max_work_group_size.unwrap_or(own_limit);
        Ok(Self {
            state: Mutex::new(State { handle, offset: [0; 3] }),
            _program: program,
            context,
            parameter_count: properties.numKernelArgs as usize,
            required_size: (required[0] != 0).then_some(required),
            max_size: if own_limit == 0 { device_limit } else { own_limit.min(device_limit) },
        })
    }

    /// Sets the arguments, group size and offset, and gives the number of groups.
    ///
    /// # Safety
    /// `state` is this kernel's, and the arguments match it.
    pub(super) unsafe fn prepare(
        &self,
        state: &mut State,
        launch: &RawLaunch<'_>,
    ) -> Result<sys::ze_group_count_t> {
        let (api, kernel) = (self.context.api, state.handle.get());
        for (index, arg) in (0..).zip(launch.args) {
            let (size, value) = match arg {
                RawArg::Value { bytes, .. } => (bytes.len(), bytes.as_ptr().cast()),
                RawArg::Pointer(0) => (size_of::<usize>(), ptr::null()),
                RawArg::Pointer(address) => (size_of::<usize>(), ptr::from_ref(address).cast()),
                RawArg::MemoryObject(_) => return Err(unsupported(BACKEND, "memory objects")),
                RawArg::Local(size) => (*size, ptr::null()),
            };
            // SAFETY: the driver copies the value.
            unsafe { call!(api, zeKernelSetArgumentValue(kernel, index, size, value)) }?;
        }
        let [x, y, z] = match launch.local {
            Some(local) => narrow(BACKEND, "a work-group size", local)?,
            None => self.required_size.map_or_else(|| suggest(api, state, launch.global), Ok)?,
        };
        // SAFETY: the kernel is alive, and we hold its lock.
        unsafe { call!(api, zeKernelSetGroupSize(kernel, x, y, z)) }?;
        if state.offset != launch.offset {
            let [x, y, z] = narrow(BACKEND, "a global offset", launch.offset)?;
            // SAFETY: as above.
            unsafe { call!(api, zeKernelSetGlobalOffsetExp(kernel, x, y, z)) }?;
            state.offset = launch.offset;
        }
        let [x, y, z] = launch.groups(BACKEND, [x, y, z])?;
        Ok(sys::ze_group_count_t { groupCountX: x, groupCountY: y, groupCountZ: z })
    }
}

fn suggest(api: &Api, state: &State, global: [usize; 3]) -> Result<[u32; 3]> {
    let [width, height, depth] = narrow(BACKEND, "a range without a work-group size", global)?;
    let (kernel, [mut x, mut y, mut z]) = (state.handle.get(), [1; 3]);
    // SAFETY: the kernel is alive.
    unsafe {
        call!(api, zeKernelSuggestGroupSize(kernel, width, height, depth, &mut x, &mut y, &mut z))
    }?;
    Ok([x, y, z])
}

impl RawKernel for Kernel {
    fn parameters(&self) -> Option<Vec<Slot>> {
        Some(vec![Slot::Unknown; self.parameter_count])
    }

    fn required_work_group_size(&self) -> Option<[usize; 3]> {
        self.required_size.map(|sizes| sizes.map(|size| size as usize))
    }

    fn max_work_group_size(&self) -> usize {
        self.max_size
    }

    fn native(&self) -> Handle {
        lock(&self.state).handle.get()
    }
}
