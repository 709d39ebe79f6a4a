//! Launches and copies, on an immediate command list that barriers keep in order.

use std::ptr;
use std::sync::{Arc, Mutex};

use super::context::Context;
use super::kernel::Kernel;
use super::sys::{self, Status};
use crate::Result;
use crate::backend::ffi::{Handle, Owned, call, fetch, lock, own_kernel};
use crate::backend::{RawKernel, RawLaunch, RawQueue, Side};

const NO_EVENT: Handle = Handle::NULL;
const NO_EVENTS: *mut Handle = ptr::null_mut();

pub(super) struct Queue(Mutex<Commands>);

/// A command list, which only one thread may use at a time.
struct Commands {
    list: Owned<Status>,
    done: Owned<Status>,
    _pool: Owned<Status>,
    context: Arc<Context>,
    /// Whether anything was appended since the last wait.
    busy: bool,
}

impl Queue {
    pub(super) fn new(context: Arc<Context>) -> Result<Self> {
        Ok(Self(Mutex::new(Commands::new(context)?)))
    }
}

impl Commands {
    fn new(context: Arc<Context>) -> Result<Self> {
        let (api, owner, mut device) = (context.api, context.handle.get(), context.device.handle);
        let list = sys::ze_command_queue_desc_t {
            ordinal: context.device.compute_ordinal()?,
            mode: sys::ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            ..Default::default()
        };
        let flags = sys::ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
        let pool = sys::ze_event_pool_desc_t { flags, count: 1, ..Default::default() };
        let scope = sys::ZE_EVENT_SCOPE_FLAG_HOST;
        let event = sys::ze_event_desc_t { signal: scope, wait: scope, ..Default::default() };
        // SAFETY: the handles are alive, and the three new objects are ours.
        unsafe {
            let pool = fetch!(api, zeEventPoolCreate(owner, &pool, 1, &mut device))?;
            let pool = Owned::new(pool, api.zeEventPoolDestroy);
            let done =
                Owned::new(fetch!(api, zeEventCreate(pool.get(), &event))?, api.zeEventDestroy);
            let list = fetch!(api, zeCommandListCreateImmediate(owner, device, &list))?;
            let list = Owned::new(list, api.zeCommandListDestroy);
            Ok(Self { list, done, _pool: pool, context, busy: false })
        }
    }

    fn barrier(&mut self, signal: Handle) -> Result<()> {
        // SAFETY: the list is ours alone, and `signal` is our event or none.
        unsafe {
            call!(
                self.context.api,
                zeCommandListAppendBarrier(self.list.get(), signal, 0, NO_EVENTS)
            )
        }
    }

    /// The list, ready for a command that starts after all earlier ones have ended.
    fn next(&mut self) -> Result<Handle> {
        if self.busy {
            self.barrier(NO_EVENT)?;
        }
        self.busy = true;
        Ok(self.list.get())
    }

    fn wait(&mut self) -> Result<()> {
        if !self.busy {
            return Ok(());
        }
        let (api, done) = (self.context.api, self.done.get());
        self.barrier(done)?;
        // SAFETY: the event is ours alone.
        unsafe {
            call!(api, zeEventHostSynchronize(done, u64::MAX))?;
            call!(api, zeEventHostReset(done))?;
        }
        self.busy = false;
        Ok(())
    }
}

impl RawQueue for Queue {
    unsafe fn launch(&self, kernel: &dyn RawKernel, launch: &RawLaunch<'_>) -> Result<()> {
        let kernel = own_kernel::<Kernel>(kernel);
        let mut commands = lock(&self.0);
        let mut state = lock(&kernel.state);
        // SAFETY: we hold both locks, and the caller vouches for the arguments.
        unsafe {
            let groups = kernel.prepare(&mut state, launch)?;
            let (list, kernel) = (commands.next()?, state.handle.get());
            call!(
                commands.context.api,
                zeCommandListAppendLaunchKernel(list, kernel, &groups, NO_EVENT, 0, NO_EVENTS)
            )
        }
    }

    unsafe fn copy(&self, to: Side, from: Side, size: usize) -> Result<()> {
        let mut commands = lock(&self.0);
        if size > 0 {
            let (list, to, from) = (commands.next()?, to.address(), from.address());
            // SAFETY: the caller vouches for the ranges, and we wait before they can end.
            unsafe {
                call!(
                    commands.context.api,
                    zeCommandListAppendMemoryCopy(list, to, from, size, NO_EVENT, 0, NO_EVENTS)
                )
            }?;
        }
        commands.wait()
    }

    fn wait(&self) -> Result<()> {
        lock(&self.0).wait()
    }
}
