//! Keeps reading linear where many entries of a table may point at the same bytes.

use crate::region::Region;
use crate::{ErrorKind, Result};

/// How many bytes a reader may still visit.
pub(crate) struct Budget(u64);

impl Budget {
    /// Real files share some strings, but never come near this.
    pub(crate) fn of(file: Region<'_>) -> Self {
        Self(file.len().saturating_mul(16).saturating_add(1 << 16))
    }

    /// Pays for one visit to `bytes`.
    pub(crate) fn visit<'data>(&mut self, bytes: Region<'data>) -> Result<Region<'data>> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or_else(|| {
            bytes.error(ErrorKind::LimitExceeded, 0, "too many entries point at the same bytes")
        })?;
        Ok(bytes)
    }

    /// [`Region::c_string`], paid for.
    pub(crate) fn c_string<'data>(
        &mut self,
        strings: Region<'data>,
        offset: u64,
        what: &str,
    ) -> Result<&'data [u8]> {
        let rest = strings.tail(offset);
        let string = strings.c_string(offset, what);
        self.visit(string.as_ref().map_or(rest, |string| rest.head(string.len() as u64)))?;
        string
    }
}
