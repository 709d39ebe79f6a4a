//! Launches and copies.

use std::ptr;
use std::sync::Arc;

use super::context::Context;
use super::kernel::Kernel;
use super::sys::{self, Status, create};
use crate::Result;
use crate::backend::ffi::{Handle, Owned, call, lock, own_kernel};
use crate::backend::{RawArg, RawKernel, RawLaunch, RawQueue, Side};

pub(super) struct Queue {
    handle: Owned<Status>,
    context: Arc<Context>,
}

impl Queue {
    pub(super) fn new(context: Arc<Context>) -> Result<Self> {
        let (api, device) = (context.api, context.device.handle.get());
        // SAFETY: the handles are alive, and the new queue is ours.
        let handle = unsafe {
            let queue = create!(api, clCreateCommandQueue(context.handle.get(), device, 0))?;
            Owned::new(queue, api.clReleaseCommandQueue)
        };
        Ok(Self { handle, context })
    }

    /// # Safety
    /// The caller holds the kernel's lock, and the argument suits the parameter.
    unsafe fn set_argument(&self, kernel: Handle, index: u32, arg: &RawArg<'_>) -> Result<()> {
        let api = self.context.api;
        // SAFETY: the driver copies the value.
        unsafe {
            match *arg {
                RawArg::Value { bytes, .. } => {
                    call!(api, clSetKernelArg(kernel, index, bytes.len(), bytes.as_ptr().cast()))
                }
                RawArg::Local(size) => call!(api, clSetKernelArg(kernel, index, size, ptr::null())),
                RawArg::Pointer(address) => {
                    let usm = self.context.usm()?;
                    call!(usm, clSetKernelArgMemPointerINTEL(kernel, index, address as *const _))
                }
            }
        }
    }
}

impl RawQueue for Queue {
    unsafe fn launch(&self, kernel: &dyn RawKernel, launch: &RawLaunch<'_>) -> Result<()> {
        let kernel = lock(&own_kernel::<Kernel>(kernel).handle);
        let local = launch.local.as_ref().map_or(ptr::null(), |local| local.as_ptr());
        // SAFETY: we hold the lock, each range has three sizes, and the caller vouches for the rest.
        unsafe {
            for (index, arg) in (0..).zip(launch.args) {
                self.set_argument(kernel.get(), index, arg)?;
            }
            call!(
                self.context.api,
                clEnqueueNDRangeKernel(
                    self.handle.get(),
                    kernel.get(),
                    launch.dimensions,
                    launch.offset.as_ptr(),
                    launch.global.as_ptr(),
                    local,
                    0,
                    ptr::null(),
                    ptr::null_mut(),
                )
            )
        }
    }

    unsafe fn copy(&self, to: Side, from: Side, size: usize) -> Result<()> {
        if size == 0 {
            return self.wait();
        }
        let (queue, to, from) = (self.handle.get(), to.address(), from.address());
        // SAFETY: the caller vouches for the ranges, and the call blocks until it is done with them.
        unsafe {
            call!(
                self.context.usm()?,
                clEnqueueMemcpyINTEL(
                    queue,
                    sys::CL_TRUE,
                    to,
                    from,
                    size,
                    0,
                    ptr::null(),
                    ptr::null_mut()
                )
            )
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.context.api, clFinish(self.handle.get())) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
