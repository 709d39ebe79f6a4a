//! Expands compressed streams, taking memory only as data arrives.

use std::fmt::Display;

use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Codec {
    Zstd,
    Zlib,
    /// One LZ4 block, without a frame.
    Lz4,
}

pub(crate) const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

impl Codec {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Zstd => "zstd",
            Self::Zlib => "zlib",
            Self::Lz4 => "LZ4",
        }
    }
}

/// What `stream` expands to, if that is at most `limit` bytes. Error offsets count from `stream`.
pub(crate) fn expand(codec: Codec, stream: &[u8], limit: u64) -> Result<Vec<u8>> {
    expand_prefix(codec, stream, limit).map(|(bytes, _)| bytes)
}

/// As [`expand`], for a stream whose header promises exactly `size` bytes.
pub(crate) fn expand_exactly(codec: Codec, stream: &[u8], size: u64) -> Result<Vec<u8>> {
    match expand(codec, stream, size) {
        Ok(bytes) if bytes.len() as u64 == size => Ok(bytes),
        Ok(bytes) => Err(damaged(codec, format_args!("{} bytes, not {size}", bytes.len()))),
        Err(error) if error.kind() == ErrorKind::LimitExceeded => {
            Err(damaged(codec, format_args!("more than the {size} bytes that its header gives")))
        }
        Err(error) => Err(error),
    }
}

fn damaged(codec: Codec, result: impl Display) -> Error {
    let message = format_args!("the {} stream expands to {result}", codec.name());
    Error::new(ErrorKind::BadCompression, 0, message)
}

#[cfg(feature = "compression")]
pub(crate) use codecs::expand_prefix;

#[cfg(not(feature = "compression"))]
pub(crate) fn expand_prefix(codec: Codec, _: &[u8], _: u64) -> Result<(Vec<u8>, usize)> {
    let message = format_args!("{} data needs the `compression` feature", codec.name());
    Err(Error::new(ErrorKind::Unsupported, 0, message))
}

#[cfg(feature = "compression")]
mod codecs {
    use std::cell::RefCell;

    use flate2::{Decompress, FlushDecompress, Status};
    use lz4_flex::block::{DecompressError, decompress_into};
    use zstd::zstd_safe::{self, DCtx, InBuffer, OutBuffer, ResetDirective};

    use super::{Codec, Display, Error, ErrorKind, Result, ZSTD_MAGIC};

    /// A size in a header is believed up to this many times the stream's own size.
    const BELIEVED_RATIO: usize = 32;
    const SMALLEST_STEP: usize = 4096;

    thread_local! {
        // Making a context costs more than expanding a small frame.
        static ZSTD: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    }

    /// As [`expand`](super::expand), and how many bytes of `stream` were used.
    pub(crate) fn expand_prefix(
        codec: Codec,
        stream: &[u8],
        limit: u64,
    ) -> Result<(Vec<u8>, usize)> {
        let mut output = Output { codec, bytes: Vec::new(), limit };
        let used = match codec {
            Codec::Zstd => ZSTD.with_borrow_mut(|context| zstd(context, stream, &mut output)),
            Codec::Zlib => zlib(stream, &mut output),
            Codec::Lz4 => lz4(stream, &mut output),
        }?;
        output.admit(output.bytes.len() as u64)?;
        output.bytes.shrink_to_fit();
        Ok((output.bytes, used))
    }

    struct Output {
        codec: Codec,
        bytes: Vec<u8>,
        limit: u64,
    }

    impl Output {
        fn admit(&self, size: u64) -> Result<()> {
            if size <= self.limit {
                return Ok(());
            }
            let (name, limit) = (self.codec.name(), self.limit);
            let message = format_args!("the {name} stream expands past the limit of {limit} bytes");
            Err(Error::new(ErrorKind::LimitExceeded, 0, message))
        }

        /// Makes room for `more` bytes, but for at most one byte past the limit.
        fn reserve(&mut self, more: usize) -> Result<()> {
            let size = self.bytes.len() as u64;
            self.admit(size)?;
            let more = (more as u64).min((self.limit - size).saturating_add(1)) as usize;
            self.bytes.try_reserve_exact(more).map_err(|_| {
                let message = format_args!("no memory is left after expanding {size} bytes");
                Error::new(ErrorKind::LimitExceeded, 0, message)
            })
        }

        fn is_full(&self) -> bool {
            self.bytes.len() == self.bytes.capacity()
        }

        fn double(&mut self) -> Result<()> {
            self.reserve(self.bytes.len().max(SMALLEST_STEP))
        }

        fn broken(&self, offset: usize, cause: impl Display) -> Error {
            let message = format_args!("the {} stream is damaged: {cause}", self.codec.name());
            Error::new(ErrorKind::BadCompression, offset, message)
        }
    }

    fn zstd(context: &mut DCtx<'_>, stream: &[u8], output: &mut Output) -> Result<usize> {
        let failed = |output: &Output, code| output.broken(0, zstd_safe::get_error_name(code));
        context.reset(ResetDirective::SessionOnly).map_err(|code| failed(output, code))?;
        if let Ok(Some(size)) = zstd_safe::get_frame_content_size(stream) {
            output.admit(size)?;
            output.reserve(size.min(stream.len().saturating_mul(BELIEVED_RATIO) as u64) as usize)?;
        }
        let mut input = InBuffer::around(stream);
        loop {
            if output.is_full() {
                output.double()?;
            }
            let filled = output.bytes.len();
            let mut buffer = OutBuffer::around_pos(&mut output.bytes, filled);
            let step = context.decompress_stream(&mut buffer, &mut input);
            let frame_ended = step.map_err(|code| failed(output, code))? == 0;
            let rest = &stream[input.pos()..];
            if frame_ended && !rest.starts_with(ZSTD_MAGIC) {
                return Ok(input.pos());
            }
            if rest.is_empty() && !output.is_full() {
                return Err(output.broken(stream.len(), "it ends early"));
            }
        }
    }

    fn zlib(stream: &[u8], output: &mut Output) -> Result<usize> {
        let mut decoder = Decompress::new(true);
        loop {
            output.double()?;
            let rest = &stream[decoder.total_in() as usize..];
            let step = decoder.decompress_vec(rest, &mut output.bytes, FlushDecompress::None);
            let used = decoder.total_in() as usize;
            match step.map_err(|error| output.broken(used, error))? {
                Status::StreamEnd => return Ok(used),
                _ if output.is_full() => {}
                _ => return Err(output.broken(used, "it ends early")),
            }
        }
    }

    /// A block cannot be resumed, so each attempt starts again with twice the room.
    fn lz4(stream: &[u8], output: &mut Output) -> Result<usize> {
        output.reserve(stream.len().saturating_mul(8))?;
        loop {
            output.bytes.resize(output.bytes.capacity(), 0);
            match decompress_into(stream, &mut output.bytes) {
                Ok(size) => {
                    output.bytes.truncate(size);
                    return Ok(stream.len());
                }
                Err(DecompressError::OutputTooSmall { .. }) => output.double()?,
                Err(error) => return Err(output.broken(0, error)),
            }
        }
    }
}
