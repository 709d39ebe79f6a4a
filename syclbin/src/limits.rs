//! Every cap on the work that a file can ask for.

use crate::region::Region;
use crate::{Error, ErrorKind, Result};

/// Caps on what reading one file may cost. The defaults are far above what real libraries need.
///
/// ```
/// let strict = syclbin::Limits::default().with_depth(4).with_expanded_size(64 << 20);
/// assert_eq!(strict.depth(), 4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    depth: u32,
    expanded_size: u64,
    reused_size: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 16, expanded_size: 16 << 30, reused_size: 64 << 20 }
    }
}

impl Limits {
    /// The most that [`depth`](Self::depth) can be, as each level takes room on the stack.
    pub const DEEPEST: u32 = 128;

    /// How many containers may lie inside one another: 16 by default.
    pub fn depth(self) -> u32 {
        self.depth
    }

    /// How many bytes a file's compressed streams may expand to, together: 16 GiB by default.
    pub fn expanded_size(self) -> u64 {
        self.expanded_size
    }

    /// How many bytes a file may make a reader visit again, through different images that point
    /// at the same bytes: 64 MiB by default, beyond 16 times the file's size. An image that
    /// repeats another in full costs nothing.
    pub fn reused_size(self) -> u64 {
        self.reused_size
    }

    /// Changes [`depth`](Self::depth), up to [`DEEPEST`](Self::DEEPEST).
    #[must_use]
    pub fn with_depth(self, depth: u32) -> Self {
        Self { depth: depth.min(Self::DEEPEST), ..self }
    }

    /// Changes [`expanded_size`](Self::expanded_size).
    #[must_use]
    pub fn with_expanded_size(self, expanded_size: u64) -> Self {
        Self { expanded_size, ..self }
    }

    /// Changes [`reused_size`](Self::reused_size).
    #[must_use]
    pub fn with_reused_size(self, reused_size: u64) -> Self {
        Self { reused_size, ..self }
    }

    /// The error for bytes `at` which the file has passed [`reused_size`](Self::reused_size).
    pub(crate) fn refuse_reuse(self, at: Region<'_>) -> Error {
        let limit = self.reused_size;
        let message = format!(
            "headers point at the same bytes too often: past the limit of {limit} reused bytes"
        );
        at.error(ErrorKind::LimitExceeded, 0, message)
    }

    /// Refuses the stream `at` if it takes a file's expanded bytes to a `total` past the limit.
    pub(crate) fn admit_expansion(self, total: u64, at: Region<'_>) -> Result<()> {
        let limit = self.expanded_size;
        if total <= limit {
            return Ok(());
        }
        let message =
            format!("compressed data would expand to {total} bytes, past the limit of {limit}");
        Err(at.error(ErrorKind::LimitExceeded, 0, message))
    }
}
