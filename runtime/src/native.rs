//! Sharing a driver's objects with other libraries, in both directions.
//!
//! | | OpenCL | Level Zero | CUDA | liboffload |
//! |---|---|---|---|---|
//! | [`Device`] | `cl_device_id` | `ze_device_handle_t` | `CUdevice` | `ol_device_handle_t` |
//! | [`Context`] | `cl_context` | `ze_context_handle_t` | `CUcontext` | the device's |
//! | [`Queue`] | `cl_command_queue` | an immediate `ze_command_list_handle_t` | `CUstream` | `ol_queue_handle_t` |
//! | [`Kernel`] | `cl_kernel` | `ze_kernel_handle_t` | `CUfunction` | `ol_symbol_handle_t` |
//! | [`Buffer`] | a USM or SVM pointer | a pointer | `CUdeviceptr` | a pointer |
//!
//! Each type has `native_handle`, which lends its object for as long as the value lives; for a
//! buffer that is [`address`](crate::Slice::address). Each has `from_native`, which never releases
//! the object. It takes an `owner`, such as the other library's wrapper, and drops that once the
//! object is no longer needed. Pass `()` if the object is sure to live long enough.
//!
//! An OpenCL `cl_mem` is no pointer, so it is passed as [`Arg::memory_object`](crate::Arg::memory_object).
#![allow(unsafe_code, reason = "it takes the handles of C libraries")]

use std::ffi::c_void;
use std::sync::Arc;

use bytemuck::Pod;

use crate::backend::{Foreign, Handle};
use crate::memory::Region;
use crate::{Backend, Buffer, Context, Device, Error, Kernel, MemoryKind, Queue, Result};

/// A driver's handle. CUDA's device, which is a number, is cast to one.
pub type NativeHandle = *mut c_void;

fn foreign(handle: NativeHandle, owner: impl Send + Sync + 'static) -> Foreign {
    Foreign { handle: Handle(handle), owner: Box::new(owner) }
}

impl Device {
    /// The root device of `backend` that has this [handle](crate::native).
    pub fn from_native(backend: Backend, handle: NativeHandle) -> Result<Self> {
        let found = Self::of(backend)?.into_iter().find(|device| device.native_handle() == handle);
        found.ok_or_else(|| Error::Invalid(format!("{backend} has no root device {handle:?}")))
    }

    /// The driver's [handle](crate::native).
    pub fn native_handle(&self) -> NativeHandle {
        self.raw().native().0
    }
}

impl Context {
    /// Another library's context, for one of its devices.
    ///
    /// # Safety
    /// `handle` is a [context](crate::native) of the device's driver, valid while `owner` lives.
    pub unsafe fn from_native(
        device: &Device,
        handle: NativeHandle,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for it.
        let raw = unsafe { Arc::clone(device.raw()).adopt(foreign(handle, owner)) }?;
        Ok(Self::around(device, raw))
    }

    /// The driver's [context](crate::native) for one of its devices.
    pub fn native_handle(&self, device: &Device) -> Result<NativeHandle> {
        Ok(self.on(device)?.raw.native().0)
    }
}

impl Queue {
    /// Another library's in-order queue. Its events have times only if it is an OpenCL queue with
    /// profiling.
    ///
    /// # Safety
    /// `handle` is a [queue](crate::native) of this context and device, valid while `owner` lives.
    /// On Level Zero, no other thread uses it during a call on this context.
    pub unsafe fn from_native(
        context: &Context,
        device: &Device,
        handle: NativeHandle,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let home = context.on(device)?;
        // SAFETY: the caller vouches for it.
        let raw = unsafe { Arc::clone(&home.raw).adopt_queue(foreign(handle, owner)) }?;
        Ok(Self::around(context, raw, home))
    }

    /// The driver's [queue](crate::native). What is submitted to it follows all work so far, and
    /// dropping a buffer waits for that too.
    pub fn native_handle(&self) -> Result<NativeHandle> {
        self.stream.unblock().map(|()| self.stream.raw.native().0)
    }
}

impl Kernel {
    /// Another library's kernel, with a `name` for messages. It takes the compiled parameters,
    /// which are checked only as far as the driver describes them.
    ///
    /// # Safety
    /// `handle` is a [kernel](crate::native) of this context and device, valid while `owner` lives.
    /// On OpenCL and Level Zero, no other thread sets its arguments during a launch.
    pub unsafe fn from_native(
        context: &Context,
        device: &Device,
        name: &str,
        handle: NativeHandle,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let home = context.on(device)?;
        // SAFETY: the caller vouches for it.
        let raw = unsafe { Arc::clone(&home.raw).adopt_kernel(foreign(handle, owner)) }?;
        Ok(Self::bare(home, raw, name, None))
    }

    /// The driver's [kernel](crate::native), which takes the compiled
    /// [parameters](Self::parameters).
    pub fn native_handle(&self) -> NativeHandle {
        self.raw().native().0
    }
}

impl<T: Pod> Buffer<T> {
    /// Another library's memory, of the queue's device and context.
    ///
    /// # Safety
    /// `address` is the start of `len` initialized elements of this kind, valid while `owner`
    /// lives. Whatever else uses them must not race with the buffer, nor with a slice of it.
    pub unsafe fn from_native(
        queue: &Queue,
        kind: MemoryKind,
        address: usize,
        len: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let (size, align) = (Self::size_of(len)?, align_of::<T>());
        if address == 0 || !address.is_multiple_of(align) {
            let problem =
                format!("the address {address:#x} is null or not aligned to {align} bytes");
            return Err(Error::Invalid(problem));
        }
        let region = Region::owned_by(Box::new(owner), &queue.home, kind, address, size);
        region.allocation.expose();
        Ok(Self::new(region, len))
    }
}
