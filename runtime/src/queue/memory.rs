//! Makes, copies and fills buffers.

use std::sync::Arc;

use bytemuck::Pod;

use super::Queue;
use super::copy::End;
use crate::memory::Region;
use crate::{Buffer, Error, Event, MemoryKind, Result, Slice};

impl Queue {
    /// A buffer of zeros, ready for any queue of this device. No allocation waits for the queue.
    pub fn alloc<T: Pod>(&self, kind: MemoryKind, len: usize) -> Result<Buffer<T>> {
        self.alloc_aligned(kind, len, 1)
    }

    /// A buffer of zeros whose address is a multiple of `align`, which is a power of two.
    pub fn alloc_aligned<T: Pod>(
        &self,
        kind: MemoryKind,
        len: usize,
        align: usize,
    ) -> Result<Buffer<T>> {
        if !align.is_power_of_two() {
            return Err(Error::Invalid(format!("the alignment {align} is not a power of two")));
        }
        let region = self.region_for::<T>(kind, len, align)?;
        region.initialize(None)?;
        Ok(Buffer::new(region, len))
    }

    /// A buffer that holds a copy of `values`.
    pub fn alloc_from<T: Pod>(&self, kind: MemoryKind, values: &[T]) -> Result<Buffer<T>> {
        let region = self.region_for::<T>(kind, values.len(), 1)?;
        region.initialize(Some(bytemuck::cast_slice(values)))?;
        Ok(Buffer::new(region, values.len()))
    }

    /// A buffer that has not been zeroed.
    ///
    /// # Safety
    /// Each element must be written by a kernel, copy or fill before the host sees it.
    pub unsafe fn alloc_uninit<T: Pod>(&self, kind: MemoryKind, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::new(self.region_for::<T>(kind, len, 1)?, len))
    }

    fn region_for<T: Pod>(&self, kind: MemoryKind, len: usize, align: usize) -> Result<Region> {
        Region::allocate(&self.home, kind, Buffer::<T>::size_of(len)?, align.max(align_of::<T>()))
    }

    /// A copy of the elements.
    pub fn read<T: Pod>(&self, from: &Slice<T>) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); from.len()];
        self.read_into(from, &mut values).map(|()| values)
    }

    /// Copies the elements to the start of `to`.
    pub fn read_into<T: Pod>(&self, from: &Slice<T>, to: &mut [T]) -> Result<()> {
        check_fits(from.len(), to.len())?;
        self.stream.read(self.own(from)?, bytemuck::cast_slice_mut(&mut to[..from.len()]))
    }

    /// Overwrites the first elements of `to`.
    pub fn write<T: Pod>(&self, to: &mut Slice<T>, values: &[T]) -> Result<()> {
        check_fits(values.len(), to.len())?;
        self.stream.write(self.own(to)?, bytemuck::cast_slice(values))
    }

    /// Copies the elements to the start of `to`. One of the two may belong to any other device or
    /// context.
    pub fn copy<T: Pod>(&self, from: &Slice<T>, to: &mut Slice<T>) -> Result<()> {
        self.copy_async(from, to)?.wait()
    }

    /// Starts a [`copy`](Self::copy). Both buffers may be used or dropped at once: whatever would
    /// race with the copy waits for it, except a launch on another queue.
    ///
    /// Between a [host](MemoryKind::Host) and a device buffer, this is the way to overlap copies
    /// with kernels. Between devices that do not reach each other, a thread carries it out, and the
    /// next call that submits to this queue waits for that.
    pub fn copy_async<T: Pod>(&self, from: &Slice<T>, to: &mut Slice<T>) -> Result<Event> {
        check_fits(from.len(), to.len())?;
        self.own(from).or_else(|_| self.own(to))?;
        let (to, from) = (&to.region, &from.region);
        // SAFETY: it fits, and `to` is borrowed mutably, so it is apart from `from` and any slice.
        unsafe { self.stream.copy(&self.home, End::Memory(to), End::Memory(from), from.size) }
    }

    /// Sets every element.
    pub fn fill<T: Pod>(&self, to: &mut Slice<T>, value: T) -> Result<()> {
        self.fill_async(to, value)?.wait()
    }

    /// Starts a [`fill`](Self::fill), on the terms of [`copy_async`](Self::copy_async).
    pub fn fill_async<T: Pod>(&self, to: &mut Slice<T>, value: T) -> Result<Event> {
        self.stream.fill(self.own(to)?, bytemuck::bytes_of(&value))
    }

    pub(super) fn own<'a, T>(&self, slice: &'a Slice<T>) -> Result<&'a Region> {
        if !Arc::ptr_eq(&slice.region.allocation.context, &self.home) {
            let problem = "the buffer belongs to another device or context than the queue";
            return Err(Error::Invalid(problem.to_owned()));
        }
        Ok(&slice.region)
    }
}

pub(super) fn check_fits(len: usize, room: usize) -> Result<()> {
    if len > room {
        return Err(Error::Invalid(format!("{len} elements do not fit in {room}")));
    }
    Ok(())
}
