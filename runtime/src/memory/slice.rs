//! A buffer's elements, all or some.

use std::marker::PhantomData;
use std::ops::{Bound, Deref, DerefMut, RangeBounds};
use std::{any, fmt, ptr, slice};

use bytemuck::Pod;

use super::{Access, Allocation, Region};
use crate::{Device, Error, MemoryKind, Result};

/// The elements of a [`Buffer`](crate::Buffer), [`View`] or [`ViewMut`], which all dereference to
/// it. Copies read from a `&Slice<T>` and write to a `&mut Slice<T>`.
///
/// Leave `Tail` at its default. It makes the type unsized, so that two cannot be swapped.
///
/// ```no_run
/// # use syclbin_runtime::{MemoryKind, Queue, Result};
/// # fn example(queue: &Queue) -> Result<()> {
/// let mut buffer = queue.alloc::<f32>(MemoryKind::Device, 8)?;
/// queue.write(&mut buffer.view_mut(2..4)?, &[1.0, 2.0])?;
/// assert_eq!(queue.read(&buffer.view(1..4)?)?, [0.0, 1.0, 2.0]);
/// # Ok(()) }
/// ```
pub struct Slice<T, Tail: ?Sized = [()]> {
    pub(crate) region: Region,
    len: usize,
    element: PhantomData<T>,
    _tail: Tail,
}

pub(super) type SizedSlice<T> = Slice<T, [(); 0]>;

/// Some elements of a buffer, borrowed: a kernel's argument, or the source of a copy.
pub struct View<'a, T> {
    slice: SizedSlice<T>,
    pub(crate) allocation: &'a Allocation,
}

/// Some elements of a buffer, borrowed to be changed.
pub struct ViewMut<'a, T> {
    slice: SizedSlice<T>,
    borrow: PhantomData<&'a mut T>,
}

impl<T> SizedSlice<T> {
    pub(super) fn new(region: Region, len: usize) -> Self {
        Self { region, len, element: PhantomData, _tail: [] }
    }
}

impl<T: Pod> Slice<T> {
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
        self.region.allocation.kind
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.region.allocation.context.device
    }

    /// The address that kernels use: for a pointer inside a struct or another buffer, or for
    /// another library. From then on, [`as_slice`](Self::as_slice) waits for every queue.
    pub fn address(&self) -> usize {
        self.region.allocation.expose();
        self.region.address
    }

    /// These of its elements.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        Ok(View { slice: self.part(range)?, allocation: &self.region.allocation })
    }

    /// These of its elements, to be changed.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.part(range).map(ViewMut::new)
    }

    /// The elements before `middle` and those from it on, to be changed apart from each other.
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        Ok((ViewMut::new(self.part(..middle)?), ViewMut::new(self.part(middle..)?)))
    }

    /// Its bytes as elements of another type, whose size and alignment must suit them.
    pub fn cast<U: Pod>(&self) -> Result<View<'_, U>> {
        Ok(View { slice: self.retyped()?, allocation: &self.region.allocation })
    }

    /// As [`cast`](Self::cast), to be changed.
    pub fn cast_mut<U: Pod>(&mut self) -> Result<ViewMut<'_, U>> {
        self.retyped().map(ViewMut::new)
    }

    /// Its elements in place, unless it is device memory. This waits for the submitted work that
    /// may change its buffer.
    #[allow(unsafe_code, reason = "the driver owns the memory")]
    pub fn as_slice(&self) -> Option<&[T]> {
        // SAFETY: it is aligned, filled and alive, and earlier work has ended. A later copy needs
        // it mutably, and a later launch promises to leave borrowed memory alone.
        self.on_host(Access::Read).map(|start| unsafe { slice::from_raw_parts(start, self.len) })
    }

    /// Its elements in place, to be changed, unless it is device memory. This waits for the
    /// submitted work that uses its buffer.
    #[allow(unsafe_code, reason = "the driver owns the memory")]
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: as in `as_slice`, and this is the only way to these elements.
        self.on_host(Access::Write)
            .map(|start| unsafe { slice::from_raw_parts_mut(start, self.len) })
    }

    fn on_host(&self, access: Access) -> Option<*mut T> {
        (self.kind() != MemoryKind::Device).then(|| {
            self.region.allocation.wait_for_host(access);
            ptr::with_exposed_provenance_mut(self.region.address)
        })
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<SizedSlice<T>> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            let problem = format!("the range {start}..{end} is not within {} elements", self.len);
            return Err(Error::Invalid(problem));
        }
        let region = self.region.part(start * size_of::<T>(), (end - start) * size_of::<T>())?;
        Ok(SizedSlice::new(region, end - start))
    }

    fn retyped<U>(&self) -> Result<SizedSlice<U>> {
        let Region { address, size, .. } = self.region;
        let fits = size.is_multiple_of(size_of::<U>()) && address.is_multiple_of(align_of::<U>());
        match size.checked_div(size_of::<U>()).filter(|_| fits) {
            Some(len) => Ok(SizedSlice::new(self.region.clone(), len)),
            None => Err(Error::Invalid(format!(
                "{size} bytes at {address:#x} have not the size and alignment of an array of {}",
                any::type_name::<U>()
            ))),
        }
    }

    pub(super) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("kind", &self.kind())
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}

impl<T> ViewMut<'_, T> {
    fn new(slice: SizedSlice<T>) -> Self {
        Self { slice, borrow: PhantomData }
    }
}

impl<T> Deref for View<'_, T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        &self.slice
    }
}

impl<T> Deref for ViewMut<'_, T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        &self.slice
    }
}

impl<T> DerefMut for ViewMut<'_, T> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        &mut self.slice
    }
}

impl<T: Pod> fmt::Debug for Slice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Slice", f)
    }
}

impl<T: Pod> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("View", f)
    }
}

impl<T: Pod> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("ViewMut", f)
    }
}
