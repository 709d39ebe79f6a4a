//! Typed memory that kernels can use.

use std::marker::PhantomData;
use std::{fmt, ptr, slice};

use bytemuck::Pod;

use crate::backend::Span;
use crate::context::Site;
use crate::{Error, MemoryKind, Result};

/// An array in unified shared memory, made by a [`Queue`](crate::Queue). Dropping it waits for
/// its device's work, then frees it.
pub struct Buffer<T: Pod> {
    pub(crate) span: Span,
    pub(crate) site: Site,
    kind: MemoryKind,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// The caller fills it before anyone reads it.
    pub(crate) fn unfilled(site: &Site, kind: MemoryKind, len: usize) -> Result<Self> {
        let too_long = || Error::Invalid(format!("{len} elements are more than memory can hold"));
        let size = len.checked_mul(size_of::<T>()).filter(|&size| isize::try_from(size).is_ok());
        let span = Span::allocate(&site.raw, kind, size.ok_or_else(too_long)?)?;
        if !span.address().is_multiple_of(align_of::<T>()) {
            let feature = format!("memory aligned to {} bytes", align_of::<T>());
            return Err(Error::Unsupported { backend: site.device.backend(), feature });
        }
        Ok(Self { span, site: site.clone(), kind, len, element: PhantomData })
    }

    /// Its number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where it lives.
    pub fn kind(&self) -> MemoryKind {
        self.kind
    }

    /// The address that kernels use, for a pointer inside a struct or another buffer.
    pub fn address(&self) -> usize {
        self.span.address()
    }

    /// Its elements in place, unless it is device memory.
    #[allow(unsafe_code, reason = "the driver owns the memory")]
    pub fn as_slice(&self) -> Option<&[T]> {
        // SAFETY: it is aligned, filled and alive. A launch promises to leave borrowed memory alone.
        self.on_host().map(|start| unsafe { slice::from_raw_parts(start, self.len) })
    }

    /// Its elements in place, to be changed, unless it is device memory.
    #[allow(unsafe_code, reason = "the driver owns the memory")]
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: as in `as_slice`, and this buffer is the only way to the memory.
        self.on_host().map(|start| unsafe { slice::from_raw_parts_mut(start, self.len) })
    }

    fn on_host(&self) -> Option<*mut T> {
        (self.kind != MemoryKind::Device).then(|| ptr::with_exposed_provenance_mut(self.address()))
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("kind", &self.kind)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
