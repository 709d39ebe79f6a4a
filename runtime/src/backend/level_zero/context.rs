//! Contexts and their memory.

use std::ptr::NonNull;
use std::sync::Arc;

use super::device::Device;
use super::program::Program;
use super::queue::Queue;
use super::sys::{Api, Status};
use crate::backend::ffi::{Handle, Owned, fetch};
use crate::backend::queues::Queues;
use crate::backend::{RawContext, RawMemory, RawProgram, RawQueue, Unit};
use crate::{MemoryKind, Result};

/// Enough for any type, as on OpenCL.
const ALIGNMENT: usize = 128;

pub(super) struct Context {
    pub(super) handle: Owned<Status>,
    pub(super) device: Arc<Device>,
    pub(super) api: &'static Api,
    pub(super) queues: Queues,
}

impl Context {
    pub(super) fn new(device: Arc<Device>) -> Result<Self> {
        let api = device.driver.api;
        // SAFETY: the driver is alive, and the new context is ours.
        let handle = unsafe {
            let context = fetch!(api, zeContextCreate(device.driver.handle, &Default::default()))?;
            Owned::new(context, api.zeContextDestroy)
        };
        Ok(Self { handle, device, api, queues: Queues::default() })
    }
}

impl RawContext for Context {
    fn allocate(self: Arc<Self>, kind: MemoryKind, size: usize) -> Result<Box<dyn RawMemory>> {
        let (api, context, device) = (self.api, self.handle.get(), self.device.handle);
        let (on_host, on_device) = (&Default::default(), &Default::default());
        // SAFETY: the handles are alive.
        let address = unsafe {
            match kind {
                MemoryKind::Host => fetch!(api, zeMemAllocHost(context, on_host, size, ALIGNMENT)),
                MemoryKind::Device => {
                    fetch!(api, zeMemAllocDevice(context, on_device, size, ALIGNMENT, device))
                }
                MemoryKind::Shared => {
                    fetch!(
                        api,
                        zeMemAllocShared(context, on_device, on_host, size, ALIGNMENT, device)
                    )
                }
            }
        }?;
        Ok(Box::new(Memory { address, context: self }))
    }

    fn queue(self: Arc<Self>) -> Result<Box<dyn RawQueue>> {
        Ok(self.queues.watch(Queue::new(Arc::clone(&self))?))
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
        self.context.queues.settle();
        // SAFETY: the allocation is ours, and no work is running.
        unsafe { (self.context.api.zeMemFree)(self.context.handle.get(), self.address) };
    }
}
