//! What the writers share.

use std::io::{self, Write};

use binrw::BinWrite;
use binrw::io::NoSeek;

/// Writes a fixed-size structure.
pub(crate) fn put<T>(record: &T, out: &mut impl Write) -> io::Result<()>
where
    T: for<'a> BinWrite<Args<'a> = ()>,
{
    record.write_le(&mut NoSeek::new(out)).map_err(|error| match error {
        binrw::Error::Io(error) => error,
        other => io::Error::other(other),
    })
}

/// Writes the zeros that bring `written` bytes to a multiple of 8.
pub(crate) fn pad_to_8(written: u64, out: &mut impl Write) -> io::Result<()> {
    out.write_all(&[0; 8][..(written.next_multiple_of(8) - written) as usize])
}
