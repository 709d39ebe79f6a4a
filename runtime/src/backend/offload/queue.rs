//! Queues and their events.

use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::device::Device;
use super::sys::{self, Api, Status, ask};
use super::{BACKEND, llvm22};
use crate::Result;
use crate::backend::ffi::{Handle, Owned, call, fetch, own_event, unsupported};
use crate::backend::{Command, RawEvent, RawQueue, Side};

pub(super) struct Queue {
    handle: Arc<Owned<Status>>,
    device: Arc<Device>,
}

impl Queue {
    pub(super) fn new(device: &Arc<Device>) -> Result<Self> {
        let api = device.api;
        // SAFETY: the device is alive, and the new queue is ours.
        let handle =
            unsafe { Owned::new(fetch!(api, olCreateQueue(device.handle))?, api.olDestroyQueue) };
        Ok(Self::with(device, handle))
    }

    pub(super) fn with(device: &Arc<Device>, handle: Owned<Status>) -> Self {
        Self { handle: Arc::new(handle), device: Arc::clone(device) }
    }

    fn owner(&self, side: Side) -> Handle {
        match side {
            Side::Process(_) => self.device.host,
            Side::Allocation(_) => self.device.handle,
        }
    }
}

impl RawQueue for Queue {
    unsafe fn submit(
        &self,
        command: Command<'_>,
        wants_event: bool,
    ) -> Result<Option<Box<dyn RawEvent>>> {
        let (api, queue) = (self.device.api, self.handle.get());
        // SAFETY: the caller vouches for the command, the library copies a pattern, and a new
        // event is ours.
        unsafe {
            match command {
                Command::Launch(kernel, launch) => {
                    llvm22::launch(&self.device, queue, kernel.native(), launch)
                }
                Command::Copy { to, from, size } => {
                    let (target, source) = (self.owner(to), self.owner(from));
                    call!(api, olMemcpy(queue, to.address(), target, from.address(), source, size))
                }
                Command::Fill { to, pattern, size } => {
                    let to = ptr::with_exposed_provenance_mut(to);
                    call!(api, olMemFill(queue, to, pattern.len(), pattern.as_ptr().cast(), size))
                }
                Command::WaitFor(event) => {
                    call!(api, olWaitEvents(queue, &mut own_event::<Event>(event).handle.get(), 1))
                }
                Command::Marker => Ok(()),
            }?;
            if !wants_event {
                return Ok(None);
            }
            let handle = Owned::new(fetch!(api, olCreateEvent(queue))?, api.olDestroyEvent);
            Ok(Some(Box::new(Event { handle, _queue: Arc::clone(&self.handle), api })))
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.device.api, olSyncQueue(self.handle.get())) }
    }

    fn is_timed(&self) -> bool {
        false
    }

    fn native(&self) -> Handle {
        self.handle.get()
    }
}

struct Event {
    handle: Owned<Status>,
    /// The library reaches the device through it.
    _queue: Arc<Owned<Status>>,
    api: &'static Api,
}

impl RawEvent for Event {
    fn is_complete(&self) -> Result<bool> {
        // SAFETY: the answer is a `bool`.
        unsafe { ask!(self.api, olGetEventInfo(self.handle.get(), sys::OL_EVENT_INFO_IS_COMPLETE)) }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(self.api, olSyncEvent(self.handle.get())) }
    }

    fn times(&self) -> Result<Range<u64>> {
        Err(unsupported(BACKEND, "timestamps"))
    }
}
