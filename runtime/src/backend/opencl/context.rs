//! Contexts and their memory.

use std::ptr;
use std::sync::Arc;

use super::BACKEND;
use super::device::{Device, USM_EXTENSION};
use super::kernel::Kernel;
use super::program::Program;
use super::query::ask;
use super::queue::Queue;
use super::sys::{self, Api, Status, Usm, create};
use crate::backend::ffi::{Handle, Owned, check_belongs, unsupported};
use crate::backend::{BuildUnit, Foreign, RawContext, RawKernel, RawMemory, RawProgram, RawQueue};
use crate::{MemoryKind, Result};

pub(super) struct Context {
    pub(super) handle: Owned<Status>,
    pub(super) device: Arc<Device>,
    pub(super) api: &'static Api,
}

impl Context {
    pub(super) fn new(device: Arc<Device>) -> Result<Self> {
        let api = device.platform.api;
        let none = Handle::NULL;
        // SAFETY: the list holds one live device, and the new context is ours.
        let handle = unsafe {
            let context =
                create!(api, clCreateContext(ptr::null(), 1, &device.handle.get(), none, none))?;
            Owned::new(context, api.clReleaseContext)
        };
        Ok(Self { handle, device, api })
    }

    /// # Safety
    /// `context` is an OpenCL context.
    pub(super) unsafe fn adopt(device: Arc<Device>, context: Foreign) -> Result<Self> {
        let api = device.platform.api;
        // SAFETY: the caller vouches for it.
        let devices =
            unsafe { ask!(api, clGetContextInfo(context.handle, sys::CL_CONTEXT_DEVICES)) }?;
        check_belongs(devices.position_of(device.handle.get()).is_some(), "context", "device")?;
        Ok(Self { handle: context.into(), device, api })
    }

    pub(super) fn usm(&self) -> Result<&Usm> {
        let missing =
            || unsupported(BACKEND, format!("memory on a driver without {USM_EXTENSION}"));
        self.device.platform.usm.as_ref().ok_or_else(missing)
    }
}

impl RawContext for Context {
    fn allocate(self: Arc<Self>, kind: MemoryKind, size: usize) -> Result<Box<dyn RawMemory>> {
        let usm = self.usm()?;
        let (context, device) = (self.handle.get(), self.device.handle.get());
        // SAFETY: the handles are alive, and there are no properties.
        let address = unsafe {
            match kind {
                MemoryKind::Host => {
                    create!(usm, clHostMemAllocINTEL(context, ptr::null(), size, 0))
                }
                MemoryKind::Device => {
                    create!(usm, clDeviceMemAllocINTEL(context, device, ptr::null(), size, 0))
                }
                MemoryKind::Shared => {
                    create!(usm, clSharedMemAllocINTEL(context, device, ptr::null(), size, 0))
                }
            }
        }?;
        Ok(Box::new(Memory { address, context: self }))
    }

    fn queue(self: Arc<Self>, is_timed: bool) -> Result<Box<dyn RawQueue>> {
        Ok(Box::new(Queue::new(self, is_timed)?))
    }

    unsafe fn adopt_queue(self: Arc<Self>, queue: Foreign) -> Result<Box<dyn RawQueue>> {
        // SAFETY: the caller vouches for the queue.
        Ok(Box::new(unsafe { Queue::adopt(self, queue) }?))
    }

    unsafe fn adopt_kernel(self: Arc<Self>, kernel: Foreign) -> Result<Box<dyn RawKernel>> {
        // SAFETY: the caller vouches for the kernel.
        Ok(Box::new(unsafe { Kernel::adopt(self, kernel) }?))
    }

    fn native(&self) -> Handle {
        self.handle.get()
    }

    fn build(
        self: Arc<Self>,
        units: &[BuildUnit<'_>],
        link_options: &str,
    ) -> Result<Arc<dyn RawProgram>> {
        Ok(Arc::new(Program::build(self, units, link_options)?))
    }
}

struct Memory {
    address: Handle,
    context: Arc<Context>,
}

impl RawMemory for Memory {
    fn address(&self) -> Handle {
        self.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Ok(usm) = self.context.usm() {
            // SAFETY: the allocation is ours, and no work is using it.
            unsafe { (usm.clMemBlockingFreeINTEL)(self.context.handle.get(), self.address) };
        }
    }
}
