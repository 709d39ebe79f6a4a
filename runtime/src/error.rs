//! What can go wrong, by cause.

use crate::Backend;

/// The result of a runtime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a runtime call failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A backend's library is absent, unusable or of an unknown version.
    #[error("{backend}: cannot use {library}: {cause}")]
    #[non_exhaustive]
    DriverUnavailable {
        /// The backend.
        backend: Backend,
        /// The library that was looked for.
        library: String,
        /// What went wrong.
        cause: String,
    },
    /// A driver call failed.
    #[error("{backend}: {call} failed with {name} ({code})")]
    #[non_exhaustive]
    Driver {
        /// The backend.
        backend: Backend,
        /// The function.
        call: &'static str,
        /// The driver's status code.
        code: i64,
        /// The name of that code.
        name: String,
    },
    /// A program's global variable is smaller than its metadata says.
    #[error("the global {symbol:?} has {size} bytes in the built code, but {end} are needed")]
    #[non_exhaustive]
    GlobalTooSmall {
        /// Its symbol.
        symbol: String,
        /// Its size, as the driver reports it.
        size: usize,
        /// Where the access ends.
        end: usize,
    },
    /// The driver could not compile or link the code.
    #[error("{backend}: {call} failed with {name}\n{log}")]
    #[non_exhaustive]
    Build {
        /// The backend.
        backend: Backend,
        /// The function.
        call: &'static str,
        /// The name of the driver's status code.
        name: String,
        /// The driver's build log.
        log: String,
    },
    /// The backend has no way to do what was asked.
    #[error("{backend} does not support {feature}")]
    #[non_exhaustive]
    Unsupported {
        /// The backend.
        backend: Backend,
        /// What it lacks.
        feature: String,
    },
}
