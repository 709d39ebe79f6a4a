//! Work for one device, in order.
#![allow(unsafe_code, reason = "it submits foreign code and raw addresses to a driver")]

mod copy;
mod fill;
mod memory;
mod stream;
#[cfg(test)]
mod tests;
mod transfer;

use std::fmt;
use std::hint::cold_path;
use std::sync::{Arc, MutexGuard};

use bytemuck::Pod;
pub(crate) use stream::{Stream, wait_for_all};
pub use transfer::{Scope, Transfer};

use crate::backend::{Command, RawQueue};
use crate::context::DeviceContext;
use crate::memory::Access;
use crate::{Context, Device, Error, Event, Executable, Kernel, KernelBundle, Launch, Result};

/// An in-order queue. Threads may share one, and dropping it waits for its work.
///
/// A launch returns at once, as do the calls whose names end in `_async`. The other copies and
/// fills wait for all earlier work of the queue, and for their own.
///
/// Queues run side by side. Copies and fills that touch one buffer keep the order of their calls
/// even across queues. A launch is ordered with another queue's work only by
/// [`wait_for`](Self::wait_for).
pub struct Queue {
    pub(crate) stream: Arc<Stream>,
    pub(crate) home: Arc<DeviceContext>,
    context: Context,
}

impl Queue {
    /// A queue for a device of `context`, or for a part of one.
    pub fn new(context: &Context, device: &Device) -> Result<Self> {
        let home = context.on(device)?;
        Ok(Self::around(context, Arc::clone(&home.raw).queue(false)?, home))
    }

    /// A queue whose events have [times](Event::times), which makes its work dearer to submit.
    pub fn timed(context: &Context, device: &Device) -> Result<Self> {
        let home = context.on(device)?;
        if !home.capabilities.has_timestamps {
            let feature = "timestamps".to_owned();
            return Err(Error::Unsupported { backend: device.backend(), feature });
        }
        Ok(Self::around(context, Arc::clone(&home.raw).queue(true)?, home))
    }

    pub(crate) fn around(
        context: &Context,
        raw: Box<dyn RawQueue>,
        home: Arc<DeviceContext>,
    ) -> Self {
        let stream = Stream::new(&home, raw);
        stream.open();
        Self { stream, home, context: context.clone() }
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.home.device
    }

    /// Its context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Checks a launch against the kernel's signature and limits, and submits it. The kernel, its
    /// bundle and any buffer may be dropped while it runs.
    ///
    /// # Safety
    /// A kernel is foreign code. It must stay within memory of this queue's context, and must not
    /// race with the work of another queue. The host must not be holding
    /// [a slice](crate::Slice::as_slice) of a buffer that it uses; one that is taken later waits.
    /// On a CUDA device without concurrent managed access, as on Windows, every kernel uses all
    /// [shared](crate::MemoryKind::Shared) buffers.
    pub unsafe fn launch(&self, kernel: &Kernel, launch: &Launch<'_>) -> Result<()> {
        let turn = self.turn_for(launch);
        kernel.lower(
            &self.home,
            launch,
            #[inline(always)]
            // SAFETY: `lower` matched the arguments to the kernel, and the caller vouches for its code.
            |command| unsafe { self.stream.submit(command) },
        )?;
        if let Some(turn) = turn {
            self.record(turn, launch, None);
        }
        Ok(())
    }

    /// As [`launch`](Self::launch), with an event for the kernel's end.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_with_event(&self, kernel: &Kernel, launch: &Launch<'_>) -> Result<Event> {
        let turn = self.turn_for(launch);
        // SAFETY: as in `launch`.
        let submit = |command: Command<'_>| unsafe { self.stream.submit_with_event(command, None) };
        let event = match kernel.lower(&self.home, launch, submit)? {
            Some(event) => event,
            None => self.event()?,
        };
        if let Some(turn) = turn {
            self.record(turn, launch, Some(&event));
        }
        Ok(event)
    }

    /// The stream's turn, if the launch has buffers that must [record](Self::record) it.
    #[inline(always)]
    fn turn_for(&self, launch: &Launch<'_>) -> Option<MutexGuard<'_, ()>> {
        launch.has_host_memory().then(|| {
            cold_path();
            self.stream.turn()
        })
    }

    /// Makes the host wait for the launch before it takes a slice of one of its buffers.
    #[cold]
    fn record(&self, _turn: MutexGuard<'_, ()>, launch: &Launch<'_>, event: Option<&Event>) {
        launch.host_memory().for_each(|memory| memory.record(Access::Kernel, &self.stream, event));
    }

    /// An event for the end of all work that has been submitted so far.
    pub fn event(&self) -> Result<Event> {
        self.stream.mark()
    }

    /// Makes later work wait for an event of any queue. This call does not wait.
    ///
    /// Where the driver cannot wait for another device's event, the host does, in the next call
    /// that hands the driver work for this queue.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.stream.wait_for(event)
    }

    /// Waits for all submitted work.
    pub fn wait(&self) -> Result<()> {
        self.stream.wait()
    }

    /// The bytes of a `device_global` of `bundle`, as this queue's device has them.
    pub fn read_global(&self, bundle: &KernelBundle<Executable>, name: &str) -> Result<Vec<u8>> {
        bundle.variable(&self.context, self.device(), name)?.read(&self.stream)
    }

    /// Overwrites the first bytes of a `device_global` of `bundle` on this queue's device.
    pub fn write_global(
        &self,
        bundle: &KernelBundle<Executable>,
        name: &str,
        bytes: &[u8],
    ) -> Result<()> {
        bundle.variable(&self.context, self.device(), name)?.write(&self.stream, bytes)
    }

    /// The value of a `device_global`, which must have the size of `T`.
    pub fn global<T: Pod>(&self, bundle: &KernelBundle<Executable>, name: &str) -> Result<T> {
        let variable = bundle.variable(&self.context, self.device(), name)?;
        variable.check_size(name, size_of::<T>())?;
        Ok(bytemuck::pod_read_unaligned(&variable.read(&self.stream)?))
    }

    /// Sets a `device_global`, which must have the size of `T`.
    pub fn set_global<T: Pod>(
        &self,
        bundle: &KernelBundle<Executable>,
        name: &str,
        value: &T,
    ) -> Result<()> {
        let variable = bundle.variable(&self.context, self.device(), name)?;
        variable.check_size(name, size_of::<T>())?;
        variable.write(&self.stream, bytemuck::bytes_of(value))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.stream.close();
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(self.device()).finish()
    }
}
