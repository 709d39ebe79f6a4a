//! Memory. The library has no contexts, so the device stands for one.

use std::sync::Arc;

use super::device::Device;
use super::kernel::Kernel;
use super::program::Program;
use super::queue::{Mark, Queue};
use super::sys::{self, Status};
use crate::backend::clock::Clock;
use crate::backend::ffi::{Handle, Owned, fetch};
use crate::backend::{BuildUnit, Foreign, RawContext, RawKernel, RawMemory, RawProgram, RawQueue};
use crate::{MemoryKind, Result};

pub(super) struct Context {
    pub(super) device: Arc<Device>,
    pub(super) clock: Clock<Arc<Mark>>,
}

impl Context {
    pub(super) fn new(device: Arc<Device>) -> Self {
        Self { device, clock: Clock::default() }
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
        Ok(Box::new(Memory(address)))
    }

    fn queue(self: Arc<Self>, is_timed: bool) -> Result<Box<dyn RawQueue>> {
        Ok(Box::new(Queue::new(self, is_timed)?))
    }

    unsafe fn adopt_queue(self: Arc<Self>, queue: Foreign) -> Result<Box<dyn RawQueue>> {
        Ok(Box::new(Queue::with(self, queue.into(), false)))
    }

    unsafe fn adopt_kernel(self: Arc<Self>, kernel: Foreign) -> Result<Box<dyn RawKernel>> {
        Ok(Box::new(Kernel::new(&self.device, kernel, None, true)))
    }

    fn native(&self) -> Handle {
        self.device.handle
    }

    fn build(self: Arc<Self>, units: &[BuildUnit<'_>], _: &str) -> Result<Arc<dyn RawProgram>> {
        Ok(Arc::new(Program::build(self, units)?))
    }
}

struct Memory(Owned<Status>);

impl RawMemory for Memory {
    fn address(&self) -> Handle {
        self.0.get()
    }
}
