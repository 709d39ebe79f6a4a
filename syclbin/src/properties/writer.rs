//! Writes property text for metadata that a file keeps in another form.

use super::sets;
use crate::region::Region;
use crate::{ErrorKind, Result};

/// Appends lines to some text. A name that the text cannot hold is blamed on the record `at`.
pub(crate) struct TextWriter<'text>(pub(crate) &'text mut Vec<u8>);

impl TextWriter<'_> {
    /// Lists the kernels, if there are any.
    pub(crate) fn kernel_names<'name>(
        &mut self,
        names: impl IntoIterator<Item = &'name [u8]>,
        at: Region<'_>,
    ) -> Result<()> {
        let mut names = names.into_iter().peekable();
        if names.peek().is_some() {
            self.set(sets::KERNEL_NAMES.as_bytes(), at)?;
        }
        names.try_for_each(|name| self.number(name, 1, at))
    }

    pub(crate) fn set(&mut self, name: &[u8], at: Region<'_>) -> Result<()> {
        self.line(b"[", name, [b"]", b""], at)
    }

    pub(crate) fn number(&mut self, key: &[u8], value: u32, at: Region<'_>) -> Result<()> {
        self.line(b"", key, [b"=1|", itoa::Buffer::new().format(value).as_bytes()], at)
    }

    /// `stored` starts with its bit count.
    #[cfg(feature = "host")]
    pub(crate) fn bytes(&mut self, key: &[u8], stored: &[u8], at: Region<'_>) -> Result<()> {
        self.line(b"", key, [b"=2|", super::base64::encode(stored).as_bytes()], at)
    }

    fn line(
        &mut self,
        before: &[u8],
        name: &[u8],
        after: [&[u8]; 2],
        at: Region<'_>,
    ) -> Result<()> {
        if matches!(name, [] | [b'[', ..]) || memchr::memchr(b'\n', name).is_some() {
            let message =
                format!("{:?} cannot name a property or set", String::from_utf8_lossy(name));
            return Err(at.error(ErrorKind::BadProperty, 0, message));
        }
        for part in [before, name, after[0], after[1], b"\n"] {
            self.0.extend_from_slice(part);
        }
        Ok(())
    }
}
