//! Memory that kernels can use.

mod allocation;
mod buffer;
mod slice;

use std::sync::Arc;

pub(crate) use allocation::{Access, Allocation};
pub use buffer::Buffer;
pub use slice::{Slice, View, ViewMut};

use crate::backend::{Owner, RawProgram};
use crate::context::DeviceContext;
use crate::{Error, MemoryKind, Result};

/// Every driver aligns memory to at least this many bytes.
const DRIVERS_ALIGN: usize = 16;

/// Some bytes of an allocation or of a program's variable, which it keeps alive.
#[derive(Clone)]
pub(crate) struct Region {
    pub(crate) allocation: Arc<Allocation>,
    pub(crate) address: usize,
    pub(crate) size: usize,
}

impl Region {
    /// New memory with unspecified contents. `align` is a power of two.
    pub(crate) fn allocate(
        context: &Arc<DeviceContext>,
        kind: MemoryKind,
        size: usize,
        align: usize,
    ) -> Result<Self> {
        let padded = size.max(1).saturating_add(if align > DRIVERS_ALIGN { align } else { 0 });
        let most = isize::MAX.cast_unsigned();
        let limit = context.device.info().max_allocation().unwrap_or(most);
        let too_large = || Error::TooLarge { device: context.device.to_string(), size, limit };
        // Some drivers let the other kinds of memory exceed the limit, so those are tried.
        if padded > if kind == MemoryKind::Device { limit } else { most } {
            return Err(too_large());
        }
        let memory = Arc::clone(&context.raw).allocate(kind, padded);
        let memory = memory.map_err(|error| if padded > limit { too_large() } else { error })?;
        let address = memory.address().0.expose_provenance().next_multiple_of(align);
        Ok(Self::owned_by(Box::new(memory), context, kind, address, size))
    }

    /// Device memory that holds `bytes`.
    pub(crate) fn holding(context: &Arc<DeviceContext>, bytes: &[u8]) -> Result<Self> {
        let region = Self::allocate(context, MemoryKind::Device, bytes.len(), 128)?;
        region.initialize(Some(bytes)).map(|()| region)
    }

    /// Fills new memory with as many `bytes`, or else with zeros. The host does it where it can, as
    /// a busy device has no room for other work.
    #[allow(unsafe_code, reason = "the driver owns the memory")]
    pub(crate) fn initialize(&self, bytes: Option<&[u8]>) -> Result<()> {
        let Allocation { context, kind, .. } = &*self.allocation;
        assert!(
            Arc::strong_count(&self.allocation) == 1
                && bytes.is_none_or(|all| all.len() == self.size)
        );
        if *kind != MemoryKind::Host && !context.capabilities.has_only_host_memory {
            let stream = context.internal_stream()?;
            return bytes.map_or_else(
                || stream.fill(self, &[0])?.wait(),
                |bytes| stream.write(self, bytes),
            );
        }
        let start = std::ptr::with_exposed_provenance_mut::<u8>(self.address);
        // SAFETY: the host reaches these bytes, and nothing else knows them yet.
        unsafe {
            match bytes {
                Some(bytes) => start.copy_from_nonoverlapping(bytes.as_ptr(), self.size),
                None => start.write_bytes(0, self.size),
            }
        }
        Ok(())
    }

    /// Each copy of a program's variable, which must have at least `size` bytes.
    pub(crate) fn globals(
        context: &Arc<DeviceContext>,
        program: &Arc<dyn RawProgram>,
        symbol: &str,
        size: usize,
    ) -> Result<Vec<Self>> {
        let copies = program.globals(symbol)?.into_iter().map(|global| {
            if global.size < size {
                let symbol = symbol.to_owned();
                return Err(Error::GlobalTooSmall { symbol, size: global.size, end: size });
            }
            let (owner, address) =
                (Box::new(Arc::clone(program)), global.address.0.expose_provenance());
            Ok(Self::owned_by(owner, context, MemoryKind::Device, address, global.size))
        });
        copies.collect()
    }

    pub(crate) fn owned_by(
        owner: Owner,
        context: &Arc<DeviceContext>,
        kind: MemoryKind,
        address: usize,
        size: usize,
    ) -> Self {
        Self { allocation: Arc::new(Allocation::new(context, kind, owner)), address, size }
    }

    /// These bytes of it.
    pub(crate) fn part(&self, offset: usize, size: usize) -> Result<Self> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            let room = self.size;
            let problem = format!("{size} bytes at offset {offset} do not fit in {room} bytes");
            return Err(Error::Invalid(problem));
        }
        Ok(Self { allocation: Arc::clone(&self.allocation), address: self.address + offset, size })
    }
}
