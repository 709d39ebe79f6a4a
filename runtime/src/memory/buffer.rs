//! Typed memory that frees itself.

use std::fmt;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::slice::SizedSlice;
use super::{Region, Slice};
use crate::{Error, Result};

/// An array in unified shared memory, made by a [`Queue`](crate::Queue). It is to a [`Slice`] what
/// a `Vec<T>` is to a `[T]`.
///
/// It may be dropped at any time. That waits for the work on all queues of its context, since any
/// kernel might hold a pointer to it, and then frees it.
pub struct Buffer<T: Pod>(SizedSlice<T>);

impl<T: Pod> Buffer<T> {
    /// `region` is aligned for `len` elements, and nothing else refers to it.
    pub(crate) fn new(region: Region, len: usize) -> Self {
        Self(SizedSlice::new(region, len))
    }

    /// The bytes of `len` elements.
    pub(crate) fn size_of(len: usize) -> Result<usize> {
        let too_long = || Error::Invalid(format!("{len} elements are more than memory can hold"));
        len.checked_mul(size_of::<T>()).ok_or_else(too_long)
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        &self.0
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        &mut self.0
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Buffer", f)
    }
}
