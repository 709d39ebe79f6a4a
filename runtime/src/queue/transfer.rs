//! Copies to and from the process's own memory that do not block.
//!
//! Safe code may forget any value, so no destructor can guard a borrow. Either the copy owns its
//! memory, or a scope outlasts it.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll};
use std::{fmt, mem};

use bytemuck::Pod;

use super::Queue;
use super::copy::End;
use super::memory::check_fits;
use crate::{Completion, Event, Result, Slice};

/// A copy in flight that owns its vector. [`wait`](Self::wait) or `.await` gives that up; dropping
/// the transfer waits too.
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<T> {
    completion: Completion,
    values: Vec<T>,
}

/// Starts copies that borrow their slices; see [`Queue::scope`].
pub struct Scope<'env> {
    queue: &'env Queue,
    /// Keeps `'env` from shrinking to the life of something inside the scope.
    borrows: PhantomData<&'env mut &'env ()>,
}

impl Queue {
    /// Starts a [`read`](Self::read).
    pub fn read_async<T: Pod>(&self, from: &Slice<T>) -> Result<Transfer<T>> {
        let mut values = vec![T::zeroed(); from.len()];
        // SAFETY: the transfer keeps the vector to itself until the event, or leaks it.
        let event = unsafe { self.start_read(from, &mut values) }?;
        Ok(Transfer { completion: event.into_future(), values })
    }

    /// Starts a [`write`](Self::write). The transfer gives `values` back.
    pub fn write_async<T: Pod>(&self, to: &mut Slice<T>, values: Vec<T>) -> Result<Transfer<T>> {
        // SAFETY: as in `read_async`.
        let event = unsafe { self.start_write(to, &values) }?;
        Ok(Transfer { completion: event.into_future(), values })
    }

    /// Runs `work`, which may start copies to and from borrowed slices, then waits for the queue.
    /// It waits even if `work` fails or panics.
    ///
    /// ```no_run
    /// # use syclbin_runtime::{Buffer, Queue, Result};
    /// # fn example(queue: &Queue, input: &mut Buffer<f32>, output: &Buffer<f32>) -> Result<()> {
    /// let (next, mut results) = ([1.0; 8], [0.0; 8]);
    /// queue.scope(|scope| {
    ///     scope.read_into(output, &mut results)?;
    ///     scope.write(input, &next)
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// A slice must outlive the scope:
    ///
    /// ```compile_fail,E0597
    /// # use syclbin_runtime::{Buffer, Queue};
    /// # fn example(queue: &Queue, output: &Buffer<f32>) {
    /// queue.scope(|scope| {
    ///     let mut results = [0.0; 8];
    ///     scope.read_into(output, &mut results)
    /// });
    /// # }
    /// ```
    pub fn scope<'env, R>(&'env self, work: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
        let scope = Scope { queue: self, borrows: PhantomData };
        let outcome = work(&scope)?;
        self.wait().map(|()| outcome)
    }

    /// # Safety
    /// `to` stays valid and untouched until the event.
    unsafe fn start_read<T: Pod>(&self, from: &Slice<T>, to: &mut [T]) -> Result<Event> {
        check_fits(from.len(), to.len())?;
        let (to, from) = (End::Process(to.as_mut_ptr().expose_provenance()), self.own(from)?);
        // SAFETY: it fits, and the caller vouches for the rest.
        unsafe { self.stream.copy(&self.home, to, End::Memory(from), from.size) }
    }

    /// # Safety
    /// `values` stays valid and unchanged until the event.
    unsafe fn start_write<T: Pod>(&self, to: &mut Slice<T>, values: &[T]) -> Result<Event> {
        check_fits(values.len(), to.len())?;
        let (to, from) =
            (End::Memory(self.own(to)?), End::Process(values.as_ptr().expose_provenance()));
        // SAFETY: it fits, `to` is borrowed mutably, and the caller vouches for the rest.
        unsafe { self.stream.copy(&self.home, to, from, size_of_val(values)) }
    }
}

impl<'env> Scope<'env> {
    /// Starts a [`Queue::read_into`].
    pub fn read_into<T: Pod>(&self, from: &Slice<T>, to: &'env mut [T]) -> Result<Event> {
        // SAFETY: the borrow outlasts the scope, which waits.
        unsafe { self.queue.start_read(from, to) }
    }

    /// Starts a [`Queue::write`].
    pub fn write<T: Pod>(&self, to: &mut Slice<T>, values: &'env [T]) -> Result<Event> {
        // SAFETY: as in `read_into`.
        unsafe { self.queue.start_write(to, values) }
    }
}

/// Only [`Queue::scope`] ever owns one, so this always runs.
impl Drop for Scope<'_> {
    fn drop(&mut self) {
        let _ = self.queue.wait();
    }
}

impl<T> Transfer<T> {
    /// The end of the copy.
    pub fn event(&self) -> &Event {
        &self.completion.event
    }

    /// Waits for the copy, and gives the vector that it read into or wrote from.
    pub fn wait(mut self) -> Result<Vec<T>> {
        self.event().wait().map(|()| mem::take(&mut self.values))
    }
}

impl<T> Unpin for Transfer<T> {}

impl<T> Future for Transfer<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.completion).poll(context).map_ok(|()| mem::take(&mut self.values))
    }
}

impl<T> Drop for Transfer<T> {
    fn drop(&mut self) {
        let _ = self.event().wait();
    }
}

impl<T> fmt::Debug for Transfer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transfer").field(self.event()).finish()
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scope").field(self.queue).finish()
    }
}
