//! A context and its memory. Unless it is adopted, it is the device's primary one, which other
//! CUDA code in the process shares.

use std::sync::Arc;

use super::device::Device;
use super::event::Mark;
use super::kernel::Kernel;
use super::program::Program;
use super::queue::Queue;
use super::sys::{self, Api, Status, obtain};
use crate::backend::clock::Clock;
use crate::backend::ffi::{Handle, call, check_belongs};
use crate::backend::{
    BuildUnit, Foreign, Owner, RawContext, RawKernel, RawMemory, RawProgram, RawQueue,
};
use crate::{MemoryKind, Result};

pub(super) struct Context {
    pub(super) handle: Handle,
    pub(super) device: Arc<Device>,
    pub(super) api: &'static Api,
    pub(super) clock: Clock<Mark>,
    /// `None` for the primary context.
    owner: Option<Owner>,
}

impl Context {
    pub(super) fn new(device: Arc<Device>) -> Result<Self> {
        let api = &device.driver.api;
        // SAFETY: the device exists, and `drop` releases the context.
        let handle = unsafe { obtain!(api, cuDevicePrimaryCtxRetain(device.id)) }?;
        Ok(Self { handle, device, api, clock: Clock::default(), owner: None })
    }

    /// # Safety
    /// `context` is a CUDA context.
    pub(super) unsafe fn adopt(device: Arc<Device>, context: Foreign) -> Result<Self> {
        let (api, Foreign { handle, owner }) = (&device.driver.api, context);
        let adopted = Self { handle, device, api, clock: Clock::default(), owner: Some(owner) };
        // SAFETY: a context is current.
        let id: i32 = adopted.enter(|api| unsafe { obtain!(api, cuCtxGetDevice()) })?;
        check_belongs(id == adopted.device.id, "context", "device").map(|()| adopted)
    }

    /// Runs `calls` with this context current, then gives the thread back the one that it had.
    pub(super) fn enter<T>(&self, calls: impl FnOnce(&Api) -> Result<T>) -> Result<T> {
        // SAFETY: the context is alive.
        unsafe { call!(self.api, cuCtxPushCurrent_v2(self.handle)) }?;
        let outcome = calls(self.api);
        // SAFETY: this undoes the push.
        unsafe { (self.api.cuCtxPopCurrent_v2)(&mut Handle::default()) };
        outcome
    }

    /// Frees something, once the streams of other libraries have ended too.
    pub(super) fn release(&self, free: impl FnOnce(&Api) -> Status) {
        let _ = self.enter(|api| {
            // SAFETY: a context is current.
            unsafe { (api.cuCtxSynchronize)() };
            Ok(free(api))
        });
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // Its event must go before the context does.
        self.clock = Clock::default();
        if self.owner.is_none() {
            // SAFETY: `new` retained it, and all that was made from it is gone.
            unsafe { (self.api.cuDevicePrimaryCtxRelease_v2)(self.device.id) };
        }
    }
}

impl RawContext for Context {
    fn allocate(self: Arc<Self>, kind: MemoryKind, size: usize) -> Result<Box<dyn RawMemory>> {
        // SAFETY: the context is current.
        let address = self.enter(|api| unsafe {
            match kind {
                MemoryKind::Host => obtain!(api, cuMemAllocHost_v2(size)),
                MemoryKind::Device => obtain!(api, cuMemAlloc_v2(size)).map(pointer),
                MemoryKind::Shared => {
                    obtain!(api, cuMemAllocManaged(size, sys::CU_MEM_ATTACH_GLOBAL)).map(pointer)
                }
            }
        })?;
        Ok(Box::new(Memory { address, kind, context: self }))
    }

    fn queue(self: Arc<Self>, is_timed: bool) -> Result<Box<dyn RawQueue>> {
        Ok(Box::new(Queue::new(self, is_timed)?))
    }

    unsafe fn adopt_queue(self: Arc<Self>, queue: Foreign) -> Result<Box<dyn RawQueue>> {
        // SAFETY: the caller vouches for the queue.
        Ok(Box::new(unsafe { Queue::adopt(self, queue) }?))
    }

    unsafe fn adopt_kernel(self: Arc<Self>, kernel: Foreign) -> Result<Box<dyn RawKernel>> {
        Ok(Box::new(Kernel::with(self, kernel, None)?))
    }

    fn native(&self) -> Handle {
        self.handle
    }

    fn build(self: Arc<Self>, units: &[BuildUnit<'_>], _: &str) -> Result<Arc<dyn RawProgram>> {
        Ok(Arc::new(Program::build(self, units)?))
    }
}

/// The host and the GPUs share one address space.
pub(super) fn pointer(device_address: u64) -> Handle {
    Handle(device_address as _)
}

struct Memory {
    address: Handle,
    kind: MemoryKind,
    context: Arc<Context>,
}

impl RawMemory for Memory {
    fn address(&self) -> Handle {
        self.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and no work is running.
        self.context.release(|api| unsafe {
            match self.kind {
                MemoryKind::Host => (api.cuMemFreeHost)(self.address),
                _ => (api.cuMemFree_v2)(self.address.0 as u64),
            }
        });
    }
}
