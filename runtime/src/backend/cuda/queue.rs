//! Launches and copies, on a stream.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use smallvec::SmallVec;

use super::BACKEND;
use super::context::Context;
use super::kernel::Kernel;
use super::sys::{self, Api, obtain};
use crate::Result;
use crate::backend::ffi::{Handle, call, own_kernel};
use crate::backend::{RawKernel, RawLaunch, RawQueue, Side};

/// A launch with more arguments than this allocates.
const INLINE_ARGUMENTS: usize = 64;

pub(super) struct Queue {
    stream: Handle,
    context: Arc<Context>,
}

impl Queue {
    pub(super) fn new(context: Arc<Context>) -> Result<Self> {
        // SAFETY: the context is current.
        let stream = context
            .enter(|api| unsafe { obtain!(api, cuStreamCreate(sys::CU_STREAM_NON_BLOCKING)) })?;
        Ok(Self { stream, context })
    }
}

impl RawQueue for Queue {
    unsafe fn launch(&self, kernel: &dyn RawKernel, launch: &RawLaunch<'_>) -> Result<()> {
        let kernel = own_kernel::<Kernel>(kernel).handle;
        let ([width, height, depth], [x, y, z]) = launch.grid(BACKEND)?;
        let shared = launch.shared_memory.try_into().unwrap_or(u32::MAX);
        let mut args = SmallVec::<[*mut c_void; INLINE_ARGUMENTS]>::new();
        for arg in launch.args {
            args.push(arg.value(BACKEND)?.0.as_ptr().cast_mut().cast());
        }
        let (stream, args, extra) = (self.stream, args.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the caller vouches for the arguments, which the driver copies.
        let submit = |api: &Api| unsafe {
            call!(
                api,
                cuLaunchKernel(kernel, width, height, depth, x, y, z, shared, stream, args, extra)
            )
        };
        // The kernel and the stream name their context. A driver that also wants it to be current
        // refuses and submits nothing, so only then do we pay for entering it.
        submit(self.context.api).or_else(|_| self.context.enter(submit))
    }

    unsafe fn copy(&self, to: Side, from: Side, size: usize) -> Result<()> {
        let (to, from) = (to.address() as u64, from.address() as u64);
        // SAFETY: the caller vouches for the ranges, and we wait before they can end.
        self.context.enter(|api| unsafe {
            if size > 0 {
                call!(api, cuMemcpyAsync(to, from, size, self.stream))?;
            }
            call!(api, cuStreamSynchronize(self.stream))
        })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.context.enter(|api| unsafe { call!(api, cuStreamSynchronize(self.stream)) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let _ = self.wait();
        // SAFETY: the stream is ours.
        let _ = self.context.enter(|api| unsafe { call!(api, cuStreamDestroy_v2(self.stream)) });
    }
}
