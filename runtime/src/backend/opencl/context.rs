//! Contexts and their memory.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use super::BACKEND;
use super::device::{Device, USM_EXTENSION};
use super::program::Program;
use super::queue::Queue;
use super::sys::{Api, Status, Usm, create};
use crate::backend::ffi::{Handle, Owned, unsupported};
use crate::backend::{RawContext, RawMemory, RawProgram, RawQueue, Unit};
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

    fn queue(self: Arc<Self>) -> Result<Box<dyn RawQueue>> {
        Ok(Box::new(Queue::new(self)?))
    }

    fn build(self: Arc<Self>, units: &[Unit<'_>]) -> Result<Arc<dyn RawProgram>> {
        Ok(Arc::new(Program::build(self, units)?))
    }
}

struct Memory {
    address: Handle,
    context: Arc<Context>,
}

impl RawMemory for Memory {
    fn address(&self) -> NonNull<u8> {
        self.address.address()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Ok(usm) = self.context.usm() {
            // SAFETY: the allocation is ours, and the call waits for the work that uses it.
            unsafe { (usm.clMemBlockingFreeINTEL)(self.context.handle.get(), self.address) };
        }
    }
}
