//! Reads and writes a program's global variables, once a backend has found them.

use super::ffi::Handle;
use super::{RawQueue, Side};
use crate::{Error, Result};

/// Where a driver says that a live program keeps one copy of a variable.
#[derive(Clone, Copy, Default)]
pub(super) struct Global {
    pub(super) address: Handle,
    pub(super) size: usize,
}

impl Global {
    fn part(self, symbol: &str, offset: usize, length: usize) -> Result<Side> {
        let end = offset.saturating_add(length);
        if end > self.size {
            return Err(Error::GlobalTooSmall { symbol: symbol.to_owned(), size: self.size, end });
        }
        Ok(Side::Allocation(self.address.0.cast::<u8>().wrapping_add(offset)))
    }
}

/// Reads from the first copy, if there is one.
pub(super) fn read<Queue: RawQueue>(
    copies: &[Global],
    queue: impl FnOnce() -> Result<Queue>,
    symbol: &str,
    offset: usize,
    bytes: &mut [u8],
) -> Result<bool> {
    let Some(global) = copies.first() else { return Ok(false) };
    let from = global.part(symbol, offset, bytes.len())?;
    // SAFETY: `part` checked one range, and the other is a slice.
    unsafe { queue()?.copy(Side::Process(bytes.as_mut_ptr()), from, bytes.len()) }?;
    Ok(true)
}

/// Writes to every copy, if there is one.
pub(super) fn write<Queue: RawQueue>(
    copies: &[Global],
    queue: impl FnOnce() -> Result<Queue>,
    symbol: &str,
    offset: usize,
    bytes: &[u8],
) -> Result<bool> {
    if copies.is_empty() {
        return Ok(false);
    }
    let queue = queue()?;
    for global in copies {
        let to = global.part(symbol, offset, bytes.len())?;
        // SAFETY: `part` checked one range, and the other is a slice that is only read.
        unsafe { queue.copy(to, Side::Process(bytes.as_ptr().cast_mut()), bytes.len()) }?;
    }
    Ok(true)
}
