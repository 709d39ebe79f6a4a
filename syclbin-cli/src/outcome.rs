//! How a command ends.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

/// A status that needs no more words, or a failure that has yet to be told.
pub(crate) type Outcome<T = Status> = Result<T, Failure>;

/// The exit statuses, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Yes = 0,
    No = 1,
    /// Wrong usage or an I/O failure.
    Trouble = 2,
}

impl Status {
    pub(crate) fn yes_if(answer: bool) -> Self {
        if answer { Self::Yes } else { Self::No }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

#[derive(Debug)]
pub(crate) enum Failure {
    Message(Status, String),
    /// Writing to stdout failed. A bare `io::Error` means this; others go through [`Failure::io`].
    Stdout(io::Error),
}

impl Failure {
    pub(crate) fn no(message: impl Display) -> Self {
        Self::Message(Status::No, message.to_string())
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::Message(Status::Trouble, message.to_string())
    }

    /// As in `Failure::io("read", path, error)`.
    pub(crate) fn io(verb: &str, path: &Path, error: impl Display) -> Self {
        Self::usage(format_args!("cannot {verb} {}: {error}", crate::text::path(path)))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Stdout(error)
    }
}

/// Why a gate fails if none of its inputs has a kernel.
pub(crate) const NOTHING_CHECKED: &str = "there are no kernels, so nothing was checked";
