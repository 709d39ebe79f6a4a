//! Memory. LLVM 22 has no contexts, so ours only groups what is made for a device.

use std::ptr::NonNull;
use std::sync::Arc;

use super::device::Device;
use super::program::Program;
use super::queue::Queue;
use super::sys::{self, Status};
use crate::backend::ffi::{Owned, fetch};
use crate::backend::queues::Queues;
use crate::backend::{RawContext, RawMemory, RawProgram, RawQueue, Unit};
use crate::{MemoryKind, Result};

pub(super) struct Context {
    pub(super) device: Arc<Device>,
    pub(super) queues: Queues,
}

impl Context {
    pub(super) fn new(device: Arc<Device>) -> Self {
        Self { device, queues: Queues::default() }
    }
}

impl RawContext for Context {
    fn allocate(self: Arc<Self>, kind: MemoryKind, size: usize) -> Result<Box<dyn RawMemory>> {
        let (api, device) = (self.device.api, self.device.handle);
        let kind = match kind {
            MemoryKind::Host => sys::OL_ALLOC_TYPE_HOST,
            MemoryKind::Device => sys::OL_ALLOC_TYPE_DEVICE,
            MemoryKind::Shared => sys::OL_ALLOC_TYPE_MANAGED,
        };
        // SAFETY: the device is alive, and the new allocation is ours.
        let address =
            unsafe { Owned::new(fetch!(api, olMemAlloc(device, kind, size))?, api.olMemFree) };
        Ok(Box::new(Memory { address, context: self }))
    }

    fn queue(self: Arc<Self>) -> Result<Box<dyn RawQueue>> {
        Ok(self.queues.watch(Queue::new(&self.device)?))
    }

    fn build(self: Arc<Self>, units: &[Unit<'_>]) -> Result<Arc<dyn RawProgram>> {
        Ok(Arc::new(Program::build(self, units)?))
    }
}

struct Memory {
    address: Owned<Status>,
    context: Arc<Context>,
}

impl RawMemory for Memory {
    fn address(&self) -> NonNull<u8> {
        self.address.get().address()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.context.queues.settle();
    }
}
