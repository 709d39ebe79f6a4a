//! Checked copies to and from memory that a driver owns.

use std::any::Any;
use std::sync::Arc;

use super::ffi::Handle;
use super::{RawContext, RawProgram, RawQueue, Side};
use crate::{Error, MemoryKind, Result};

/// Where a driver says that a live program keeps one copy of a variable.
#[derive(Clone, Copy, Default)]
pub(crate) struct Global {
    pub(super) address: Handle,
    pub(super) size: usize,
}

/// An allocation or a program's variable, kept alive. Copy with a queue of its own context.
#[derive(Clone)]
pub(crate) struct Span {
    address: usize,
    size: usize,
    _owner: Arc<dyn Any + Send + Sync>,
}

impl Span {
    /// New memory with unspecified contents.
    pub(crate) fn allocate(
        context: &Arc<dyn RawContext>,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Self> {
        let memory = Arc::clone(context).allocate(kind, size.max(1))?;
        let address = memory.address().as_ptr().expose_provenance();
        Ok(Self { address, size, _owner: Arc::new(memory) })
    }

    /// Each copy of a variable, which must have at least `size` bytes.
    pub(crate) fn globals(
        program: &Arc<dyn RawProgram>,
        symbol: &str,
        size: usize,
    ) -> Result<Vec<Self>> {
        let checked = |global: Global| {
            if global.size < size {
                let symbol = symbol.to_owned();
                return Err(Error::GlobalTooSmall { symbol, size: global.size, end: size });
            }
            let address = global.address.0.expose_provenance();
            Ok(Self { address, size: global.size, _owner: Arc::new(Arc::clone(program)) })
        };
        program.globals(symbol)?.into_iter().map(checked).collect()
    }

    pub(crate) fn address(&self) -> usize {
        self.address
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn read(&self, queue: &dyn RawQueue, offset: usize, to: &mut [u8]) -> Result<()> {
        let Some(from) = self.part(offset, to.len())? else { return queue.wait() };
        // SAFETY: `part` checked one range, and the other is a slice.
        unsafe { queue.copy(Side::Process(to.as_mut_ptr()), from, to.len()) }
    }

    pub(crate) fn write(&self, queue: &dyn RawQueue, offset: usize, from: &[u8]) -> Result<()> {
        let Some(to) = self.part(offset, from.len())? else { return queue.wait() };
        // SAFETY: `part` checked one range, and the other is a slice that is only read.
        unsafe { queue.copy(to, Side::Process(from.as_ptr().cast_mut()), from.len()) }
    }

    pub(crate) fn clear(&self, queue: &dyn RawQueue) -> Result<()> {
        let zeros = vec![0; self.size.clamp(1, 16 << 20)];
        (0..self.size).step_by(zeros.len()).try_for_each(|offset| {
            self.write(queue, offset, &zeros[..zeros.len().min(self.size - offset)])
        })
    }

    /// `None` for no bytes, a copy that drivers refuse.
    fn part(&self, offset: usize, length: usize) -> Result<Option<Side>> {
        if offset.checked_add(length).is_none_or(|end| end > self.size) {
            let size = self.size;
            let problem = format!("{length} bytes at offset {offset} do not fit in {size} bytes");
            return Err(Error::Invalid(problem));
        }
        let start = std::ptr::with_exposed_provenance_mut(self.address + offset);
        Ok((length > 0).then_some(Side::Allocation(start)))
    }
}
