//! Command queues.

use std::hint::cold_path;
use std::ptr;
use std::sync::Arc;

use super::BACKEND;
use super::context::Context;
use super::event::Event;
use super::kernel::Kernel;
use super::query::ask;
use super::sys::{self, Api, Status, create};
use crate::Result;
use crate::backend::ffi::{
    Handle, Owned, call, check_belongs, lock, own_event, own_kernel, unsupported,
};
use crate::backend::{Command, Foreign, RawArg, RawLaunch, RawQueue};
use crate::event::EventRequest;

const NO_EVENTS: *const Handle = ptr::null();

pub(super) struct Queue {
    handle: Owned<Status>,
    /// That of the context, kept here to spare each command a cache miss.
    api: &'static Api,
    context: Arc<Context>,
    is_timed: bool,
}

impl Queue {
    pub(super) fn new(context: Arc<Context>, is_timed: bool) -> Result<Self> {
        let (api, device) = (context.api, context.device.handle.get());
        let flags = if is_timed { sys::CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the handles are alive, and the new queue is ours.
        let handle = unsafe {
            let queue = create!(api, clCreateCommandQueue(context.handle.get(), device, flags))?;
            Owned::new(queue, api.clReleaseCommandQueue)
        };
        Ok(Self { handle, api, context, is_timed })
    }

    /// # Safety
    /// `queue` is an OpenCL command queue.
    pub(super) unsafe fn adopt(context: Arc<Context>, queue: Foreign) -> Result<Self> {
        // SAFETY: the caller vouches for it.
        let ask = |key| unsafe { ask!(context.api, clGetCommandQueueInfo(queue.handle, key)) };
        for (key, ours, what) in [
            (sys::CL_QUEUE_CONTEXT, context.handle.get(), "context"),
            (sys::CL_QUEUE_DEVICE, context.device.handle.get(), "device"),
        ] {
            check_belongs(ask(key)?.position_of(ours).is_some(), "queue", what)?;
        }
        let flags: u64 = ask(sys::CL_QUEUE_PROPERTIES)?.number();
        if flags & sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(unsupported(BACKEND, "out-of-order queues"));
        }
        let is_timed = flags & sys::CL_QUEUE_PROFILING_ENABLE != 0;
        Ok(Self { handle: queue.into(), api: context.api, context, is_timed })
    }

    /// # Safety
    /// The caller holds the kernel's lock, and the argument suits the parameter.
    #[inline(never)]
    unsafe fn set_argument(&self, kernel: Handle, index: u32, arg: &RawArg<'_>) -> Result<()> {
        let (size, value) = match arg {
            RawArg::Value { bytes, .. } => (bytes.len(), bytes.as_ptr().cast()),
            RawArg::MemoryObject(handle) => (size_of::<usize>(), ptr::from_ref(handle).cast()),
            RawArg::Local(size) => (*size, ptr::null()),
            RawArg::Pointer(address) => {
                let (usm, address) = (self.context.usm()?, ptr::with_exposed_provenance(*address));
                // SAFETY: the driver only keeps the address.
                return unsafe {
                    call!(usm, clSetKernelArgMemPointerINTEL(kernel, index, address))
                };
            }
        };
        // SAFETY: the driver copies the value.
        unsafe { call!(self.api, clSetKernelArg(kernel, index, size, value)) }
    }

    /// # Safety
    /// As for `submit`, and `event` is null or a place for one.
    #[inline(always)]
    unsafe fn launch(
        &self,
        kernel: &Kernel,
        launch: &RawLaunch<'_>,
        event: *mut Handle,
    ) -> Result<()> {
        let kernel = lock(&kernel.handle);
        let local = launch.local.as_ref().map_or(ptr::null(), |local| local.as_ptr());
        let offset = if launch.has_offset() { launch.offset.as_ptr() } else { ptr::null() };
        // SAFETY: we hold the lock, each range has three sizes, and the caller vouches for the rest.
        unsafe {
            for (index, arg) in (0..).zip(launch.args) {
                self.set_argument(kernel.get(), index, arg)?;
            }
            call!(
                self.api,
                clEnqueueNDRangeKernel(
                    self.handle.get(),
                    kernel.get(),
                    launch.dimensions,
                    offset,
                    launch.global.as_ptr(),
                    local,
                    0,
                    NO_EVENTS,
                    event,
                )
            )
        }
    }

    /// # Safety
    /// As for `launch`.
    #[inline(never)]
    unsafe fn enqueue(&self, command: &Command<'_>, event: *mut Handle) -> Result<()> {
        let (api, queue) = (self.api, self.handle.get());
        // SAFETY: the caller vouches for the command, and the driver copies a pattern.
        unsafe {
            match *command {
                Command::Launch(kernel, launch) => self.launch(own_kernel(kernel), launch, event),
                Command::Copy { to, from, size } => {
                    let (usm, to, from) = (self.context.usm()?, to.address(), from.address());
                    let blocks = sys::CL_FALSE;
                    call!(
                        usm,
                        clEnqueueMemcpyINTEL(queue, blocks, to, from, size, 0, NO_EVENTS, event)
                    )
                }
                Command::Fill { to, pattern, size } => {
                    let (usm, to) = (self.context.usm()?, ptr::with_exposed_provenance_mut(to));
                    let (start, length) = (pattern.as_ptr().cast(), pattern.len());
                    call!(
                        usm,
                        clEnqueueMemFillINTEL(queue, to, start, length, size, 0, NO_EVENTS, event)
                    )
                }
                Command::WaitFor(other) => {
                    let other = own_event::<Event>(other).handle.get();
                    call!(api, clEnqueueBarrierWithWaitList(queue, 1, &other, event))
                }
                Command::Marker => {
                    call!(api, clEnqueueMarkerWithWaitList(queue, 0, NO_EVENTS, event))
                }
            }
        }
    }
}

impl RawQueue for Queue {
    unsafe fn submit(
        &self,
        command: Command<'_>,
        request: Option<EventRequest<'_>>,
    ) -> Result<Option<crate::Event>> {
        let (api, mut made) = (self.api, Handle::NULL);
        let event = if request.is_some() { &raw mut made } else { ptr::null_mut() };
        // SAFETY: the contract is the same, and a new event is ours.
        unsafe {
            // The commonest call takes the shortest way.
            if let Command::Launch(kernel, launch) = command {
                self.launch(own_kernel(kernel), launch, event)?;
            } else {
                cold_path();
                self.enqueue(&command, event)?;
            }
            let own = || Event { handle: Owned::new(made, api.clReleaseEvent), api };
            Ok(request.map(|request| request.answer(own())))
        }
    }

    fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.api, clFlush(self.handle.get())) }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.api, clFinish(self.handle.get())) }
    }

    fn is_timed(&self) -> bool {
        self.is_timed
    }

    fn native(&self) -> Handle {
        self.handle.get()
    }
}
