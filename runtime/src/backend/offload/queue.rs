//! Launches and copies.

use std::sync::Arc;

use super::device::Device;
use super::llvm22;
use super::program::Kernel;
use super::sys::Status;
use crate::Result;
use crate::backend::ffi::{Handle, Owned, call, fetch, own_kernel};
use crate::backend::{RawKernel, RawLaunch, RawQueue, Side};

pub(super) struct Queue {
    handle: Owned<Status>,
    device: Arc<Device>,
}

impl Queue {
    pub(super) fn new(device: &Arc<Device>) -> Result<Self> {
        let api = device.api;
        // SAFETY: the device is alive, and the new queue is ours.
        let handle =
            unsafe { Owned::new(fetch!(api, olCreateQueue(device.handle))?, api.olDestroyQueue) };
        Ok(Self { handle, device: Arc::clone(device) })
    }

    fn owner(&self, side: Side) -> Handle {
        match side {
            Side::Process(_) => self.device.host,
            Side::Allocation(_) => self.device.handle,
        }
    }
}

impl RawQueue for Queue {
    unsafe fn launch(&self, kernel: &dyn RawKernel, launch: &RawLaunch<'_>) -> Result<()> {
        let kernel = own_kernel::<Kernel>(kernel).handle;
        // SAFETY: the caller vouches for the kernel and its arguments.
        unsafe { llvm22::launch(&self.device, self.handle.get(), kernel, launch) }
    }

    unsafe fn copy(&self, to: Side, from: Side, size: usize) -> Result<()> {
        self.wait()?;
        if size == 0 {
            return Ok(());
        }
        let (target, source) = (self.owner(to), self.owner(from));
        // SAFETY: the caller vouches for the ranges, and without a queue the call blocks.
        unsafe {
            let (to, from) = (to.address(), from.address());
            call!(self.device.api, olMemcpy(Handle::NULL, to, target, from, source, size))
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.device.api, olSyncQueue(self.handle.get())) }
    }
}
