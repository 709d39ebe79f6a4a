//! The one error type of the readers.

use std::fmt;

use crate::Limits;

/// The result of reading device code.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why some bytes could not be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The bytes are in no format that holds device code.
    UnknownFormat,
    /// The format is known, but this version or variant of it is not read.
    Unsupported,
    /// An offset, size or count reaches past the bytes that hold it.
    OutOfBounds,
    /// A field has a value that the format forbids.
    Malformed,
    /// Property text or a property's value is broken.
    BadProperty,
    /// A compressed stream does not expand as its header says.
    BadCompression,
    /// Reading on would pass one of the [`Limits`].
    LimitExceeded,
    /// The file lists kernels whose code a link without the offload compiler dropped.
    DroppedCode,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
struct Details {
    kind: ErrorKind,
    offset: u64,
    message: String,
    path: Vec<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, offset: usize, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, offset: offset as u64, message, path: Vec::new() }))
    }

    /// Turns an offset within some bytes into one within whatever holds them at `start`.
    pub(crate) fn shifted(mut self, start: usize) -> Self {
        self.0.offset = self.0.offset.saturating_add(start as u64);
        self
    }

    /// Records a container around those already recorded.
    pub(crate) fn within(mut self, container: impl fmt::Display) -> Self {
        self.0.path.insert(0, container.to_string());
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The offset of the offending bytes: in the input, or, where the [path](Self::path) goes
    /// through compressed data, in the innermost expanded stream.
    pub fn offset(&self) -> u64 {
        self.0.offset
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The containers around the offending bytes, outermost first.
    pub fn path(&self) -> &[String] {
        &self.0.path
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (offset {}", self.message, self.offset)?;
        if !self.path.is_empty() {
            write!(f, ", in {}", self.path.join(" > "))?;
        }
        f.write_str(")")
    }
}

/// The errors of one file, of which only so many are kept.
#[derive(Default)]
pub(crate) struct ErrorList(Vec<Error>);

impl ErrorList {
    /// Adds the error that `make` gives, unless the list is full.
    pub(crate) fn add(&mut self, make: impl FnOnce() -> Error) {
        if self.0.len() < Limits::LISTED {
            self.0.push(make());
        } else if self.0.len() == Limits::LISTED {
            let message =
                format_args!("errors past the limit of {} are not listed", Limits::LISTED);
            self.0.push(Error::new(ErrorKind::LimitExceeded, make().offset() as usize, message));
        }
    }

    pub(crate) fn errors(&self) -> &[Error] {
        &self.0
    }
}
