//! Work for one device, in order.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use crate::backend::RawQueue;
use crate::context::Site;
use crate::{
    Buffer, Context, Device, Error, Executable, Kernel, KernelBundle, Launch, MemoryKind, Result,
};

/// An in-order queue. A launch returns at once; every copy waits for all work before it.
/// Threads may share a queue, and dropping it waits for its work.
pub struct Queue {
    raw: Box<dyn RawQueue>,
    site: Site,
    context: Context,
}

impl Queue {
    /// A queue for a device of `context`, or for a part of one.
    pub fn new(context: &Context, device: &Device) -> Result<Self> {
        let site = context.site(device)?;
        Ok(Self { raw: Arc::clone(&site.raw).queue()?, site, context: context.clone() })
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.site.device
    }

    /// Its context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// A buffer of zeros.
    pub fn alloc<T: Pod>(&self, kind: MemoryKind, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::unfilled(&self.site, kind, len)?;
        buffer.span.clear(&*self.raw)?;
        Ok(buffer)
    }

    /// A buffer that holds a copy of `values`.
    pub fn alloc_from<T: Pod>(&self, kind: MemoryKind, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::unfilled(&self.site, kind, values.len())?;
        self.write(&mut buffer, values)?;
        Ok(buffer)
    }

    /// A copy of a buffer's elements.
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.check_owns(buffer)?;
        let mut values = vec![T::zeroed(); buffer.len()];
        buffer.span.read(&*self.raw, 0, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Overwrites the first elements of a buffer.
    pub fn write<T: Pod>(&self, buffer: &mut Buffer<T>, values: &[T]) -> Result<()> {
        self.check_owns(buffer)?;
        buffer.span.write(&*self.raw, 0, bytemuck::cast_slice(values))
    }

    fn check_owns<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        if buffer.site != self.site {
            let problem = "the buffer belongs to another device or context than the queue";
            return Err(Error::Invalid(problem.to_owned()));
        }
        Ok(())
    }

    /// Checks a launch against the kernel's signature and limits, and submits it.
    ///
    /// # Safety
    /// A kernel is foreign code. It must stay within the memory that it is given, and until it
    /// ends the host must hold no slice of a buffer that it uses.
    #[allow(unsafe_code, reason = "it calls foreign code")]
    pub unsafe fn launch(&self, kernel: &Kernel, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: `lower` matched the arguments to the kernel, and the caller vouches for its code.
        kernel
            .lower(&self.site, launch, |kernel, launch| unsafe { self.raw.launch(kernel, launch) })
    }

    /// Waits for all submitted work.
    pub fn wait(&self) -> Result<()> {
        self.raw.wait()
    }

    /// The bytes of a `device_global` of `bundle`, as this queue's device has them.
    pub fn read_global(&self, bundle: &KernelBundle<Executable>, name: &str) -> Result<Vec<u8>> {
        bundle.variable(&self.context, self.device(), name)?.read(&*self.raw)
    }

    /// Overwrites the first bytes of a `device_global` of `bundle` on this queue's device.
    pub fn write_global(
        &self,
        bundle: &KernelBundle<Executable>,
        name: &str,
        bytes: &[u8],
    ) -> Result<()> {
        bundle.variable(&self.context, self.device(), name)?.write(&*self.raw, bytes)
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(self.device()).finish()
    }
}
