//! Bounds-checked access. Every offset, size and count from a file goes through here.

use std::fmt::Display;
use std::io::Cursor;
use std::ops::Range;

use binrw::BinRead;

use crate::{Error, ErrorKind, Result};

/// A fixed-size little-endian structure, defined once for reading and writing.
pub(crate) trait Record: for<'a> BinRead<Args<'a> = ()> {
    /// Bytes on disk.
    const SIZE: u64;
}

impl Record for u16 {
    const SIZE: u64 = 2;
}

impl Record for u32 {
    const SIZE: u64 = 4;
}

impl Record for u64 {
    const SIZE: u64 = 8;
}

/// Borrowed bytes that know where they start in the outermost input.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Region<'data> {
    pub(crate) bytes: &'data [u8],
    pub(crate) start: usize,
}

impl<'data> Region<'data> {
    pub(crate) fn new(bytes: &'data [u8]) -> Self {
        Self { bytes, start: 0 }
    }

    pub(crate) fn len(self) -> u64 {
        self.bytes.len() as u64
    }

    /// Where these bytes lie in the outermost input.
    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.start + self.bytes.len()
    }

    /// An error about the bytes at `offset`, or about the end if `offset` lies past it.
    pub(crate) fn error(self, kind: ErrorKind, offset: u64, message: impl Display) -> Error {
        Error::new(kind, self.start + offset.min(self.len()) as usize, message)
    }

    /// An error that the `object` crate found in `what`.
    pub(crate) fn damaged(self, offset: u64, what: &str, error: object::Error) -> Error {
        self.error(ErrorKind::OutOfBounds, offset, format_args!("cannot read {what}: {error}"))
    }

    /// The `size` bytes at `offset`; `what` names them in the error.
    pub(crate) fn slice(self, offset: u64, size: u64, what: impl Display) -> Result<Self> {
        match offset.checked_add(size) {
            Some(end) if end <= self.len() => Ok(Self {
                bytes: &self.bytes[offset as usize..end as usize],
                start: self.start + offset as usize,
            }),
            _ => Err(self.out_of_bounds(offset, size, &what)),
        }
    }

    /// Like [`slice`](Self::slice), but blames the `field` that holds the offset and size.
    pub(crate) fn slice_for(
        self,
        field: Region<'_>,
        offset: u64,
        size: u64,
        what: &str,
    ) -> Result<Self> {
        if offset.checked_add(size).is_some_and(|end| end <= self.len()) {
            return Ok(self.tail(offset).head(size));
        }
        let length = self.len();
        let message =
            format!("{what} takes {size} bytes from {offset}, but only {length} are there");
        Err(field.error(ErrorKind::OutOfBounds, 0, message))
    }

    #[cold]
    fn out_of_bounds(self, offset: u64, size: u64, what: &dyn Display) -> Error {
        let message = match self.len().checked_sub(offset) {
            Some(left) => format!("{what} needs {size} bytes, but only {left} remain"),
            None => format!("{what} starts {} bytes past the end", offset - self.len()),
        };
        self.error(ErrorKind::OutOfBounds, offset, message)
    }

    /// The bytes from `offset` on; none if it lies past the end.
    pub(crate) fn tail(self, offset: u64) -> Self {
        let offset = offset.min(self.len()) as usize;
        Self { bytes: &self.bytes[offset..], start: self.start + offset }
    }

    /// The first `size` bytes, or as many as there are.
    pub(crate) fn head(self, size: u64) -> Self {
        Self { bytes: &self.bytes[..size.min(self.len()) as usize], start: self.start }
    }

    /// Gives `part`, which was borrowed from these bytes, its place among them.
    pub(crate) fn locate(self, part: &[u8]) -> Self {
        let offset = part.as_ptr().addr().wrapping_sub(self.bytes.as_ptr().addr());
        self.tail(offset as u64).head(part.len() as u64)
    }

    /// The bytes from the first one that is not zero. Linkers pad what they join with zeros.
    pub(crate) fn after_zeros(self) -> Self {
        self.tail(self.bytes.iter().take_while(|&&byte| byte == 0).count() as u64)
    }

    /// Whether the bytes start with `magic`, or are cut off inside it.
    pub(crate) fn may_start_with(self, magic: &[u8]) -> bool {
        magic.starts_with(self.head(magic.len() as u64).bytes)
    }

    /// The structure at `offset`.
    pub(crate) fn read<T: Record>(self, offset: u64, what: impl Display) -> Result<T> {
        let field = self.slice(offset, T::SIZE, &what)?;
        T::read_le(&mut Cursor::new(field.bytes))
            .map_err(|_| field.error(ErrorKind::Malformed, 0, format_args!("{what} is malformed")))
    }

    /// The bytes of `count` structures at `offset`.
    pub(crate) fn table<T: Record>(self, offset: u64, count: u64, what: &str) -> Result<Self> {
        let what = format_args!("the table of {count} {what}");
        self.slice(offset, count.saturating_mul(T::SIZE), what)
    }

    /// The bytes from `offset` up to the next NUL.
    pub(crate) fn c_string(self, offset: u64, what: impl Display) -> Result<&'data [u8]> {
        self.slice(offset, 1, &what)?;
        let rest = self.tail(offset);
        let length = memchr::memchr(0, rest.bytes).ok_or_else(|| {
            rest.error(ErrorKind::OutOfBounds, 0, format_args!("{what} has no closing NUL"))
        })?;
        Ok(&rest.bytes[..length])
    }
}
