//! Every cap on the work that a file can ask for.

use std::fmt::Display;

use crate::region::Region;
use crate::{Error, ErrorKind, Result};

/// By default any file may expand to this many bytes, and to [`EXPANSION_RATIO`] times its size more.
const SMALLEST_EXPANSION: u64 = 32 << 20;
const EXPANSION_RATIO: u64 = 256;
const LARGEST_EXPANSION: u64 = 16 << 30;

/// Caps on what reading one file may cost. The defaults are far above what real libraries need.
///
/// A refusal names its limit: `max-depth`, `max-expanded`, `max-reused` or `max-entries`.
///
/// ```
/// let strict = syclbin::Limits::default().with_depth(4).with_expanded_size(64 << 20);
/// assert_eq!(strict.depth(), 4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    depth: u32,
    /// `None` for the default, which depends on the file.
    expanded_size: Option<u64>,
    reused_size: u64,
    entries: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 16, expanded_size: None, reused_size: 4 << 20, entries: 10_000 }
    }
}

impl Limits {
    /// The most that [`depth`](Self::depth) can be, as each level takes room on the stack.
    pub const DEEPEST: u32 = 128;

    /// How many errors of one file are listed, and how many findings of one code.
    pub(crate) const LISTED: usize = 1000;

    /// How many architectures one image may be for, and how many aspects it may need: far more than
    /// exist. Each of its kernels is held against each, and is shown with all.
    pub(crate) const ARCHS: usize = 256;
    /// How many bytes the names of those architectures may take.
    const ARCH_NAMES: usize = 4096;

    /// How many containers may lie inside one another: 16 by default.
    pub fn depth(self) -> u32 {
        self.depth
    }

    /// How many bytes a file's compressed streams may expand to, together: 16 GiB by default.
    /// Unless this is changed, a small file gets [less](Self::expanded_size_for).
    pub fn expanded_size(self) -> u64 {
        self.expanded_size.unwrap_or(LARGEST_EXPANSION)
    }

    /// The [`expanded_size`](Self::expanded_size) for a file of this size. By default that is
    /// 32 MiB plus 256 times the size, so that no small file can ask for much memory or time.
    pub fn expanded_size_for(self, file_size: u64) -> u64 {
        let earned = file_size.saturating_mul(EXPANSION_RATIO).saturating_add(SMALLEST_EXPANSION);
        self.expanded_size.unwrap_or(earned.min(LARGEST_EXPANSION))
    }

    /// How many bytes a file may make a reader visit again, through different images that point
    /// at the same bytes: 4 MiB by default, beyond 16 times the file's size. An image that
    /// repeats another in full costs nothing.
    pub fn reused_size(self) -> u64 {
        self.reused_size
    }

    /// How many containers, table entries and images a file may have: 10,000 by default, beyond
    /// one for each 16 bytes of it. Only compressed data and overlapping headers can hold so many.
    pub fn entries(self) -> u64 {
        self.entries
    }

    /// Changes [`depth`](Self::depth), up to [`DEEPEST`](Self::DEEPEST).
    #[must_use]
    pub fn with_depth(self, depth: u32) -> Self {
        Self { depth: depth.min(Self::DEEPEST), ..self }
    }

    /// Changes [`expanded_size`](Self::expanded_size), for files of any size.
    #[must_use]
    pub fn with_expanded_size(self, expanded_size: u64) -> Self {
        Self { expanded_size: Some(expanded_size), ..self }
    }

    /// Changes [`reused_size`](Self::reused_size).
    #[must_use]
    pub fn with_reused_size(self, reused_size: u64) -> Self {
        Self { reused_size, ..self }
    }

    /// Changes [`entries`](Self::entries).
    #[must_use]
    pub fn with_entries(self, entries: u64) -> Self {
        Self { entries, ..self }
    }

    pub(crate) fn admit_archs(count: usize) -> Result<()> {
        admit_in_image(count, Self::ARCHS, "architectures")
    }

    pub(crate) fn admit_arch_names(size: usize) -> Result<()> {
        admit_in_image(size, Self::ARCH_NAMES, "bytes of architectures' names")
    }

    pub(crate) fn admit_aspects(count: usize) -> Result<()> {
        admit_in_image(count, Self::ARCHS, "aspects")
    }

    /// Each of them is taken to hold every kernel that its image lists.
    pub(crate) fn admit_unread_members(count: usize) -> Result<()> {
        admit_in_image(count, Self::ARCHS, "members that cannot be read")
    }

    pub(crate) fn refuse_depth(self, at: Region<'_>) -> Error {
        let cause = format_args!("containers are nested deeper than the limit of {}", self.depth);
        refusal("max-depth", cause, at)
    }

    pub(crate) fn refuse_reuse(self, at: Region<'_>) -> Error {
        let limit = self.reused_size;
        let cause = format_args!(
            "headers point at the same bytes too often: past the limit of {limit} reused bytes"
        );
        refusal("max-reused", cause, at)
    }

    pub(crate) fn refuse_expansion(total: u64, limit: u64, at: Region<'_>) -> Error {
        let cause = format_args!(
            "compressed data would expand to {total} bytes, past the limit of {limit}"
        );
        refusal("max-expanded", cause, at)
    }

    pub(crate) fn refuse_entries(limit: u64, at: Region<'_>) -> Error {
        let cause = format_args!("the file has too many entries: past the limit of {limit}");
        refusal("max-entries", cause, at)
    }
}

fn admit_in_image(count: usize, limit: usize, items: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let message = format_args!("one image has {count} {items}, past the fixed limit of {limit}");
    Err(Error::new(ErrorKind::LimitExceeded, 0, message))
}

fn refusal(limit: &str, cause: impl Display, at: Region<'_>) -> Error {
    at.error(ErrorKind::LimitExceeded, 0, format_args!("{cause}, which {limit} sets"))
}
