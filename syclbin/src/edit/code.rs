//! Where a part's code comes from.

use std::borrow::Cow;
use std::io::Write;

use super::{Error, Result};
use crate::Image;
use crate::emit::Contents;
use crate::identical::Rereadable;

#[derive(Clone)]
pub(super) enum Code<'a> {
    Bytes(Cow<'a, [u8]>),
    /// Expanded only while it is looked at.
    Image(Image<'a>),
}

impl Code<'_> {
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Image(image) => image.size(),
        }
    }

    pub(super) fn bytes(&self) -> crate::Result<Cow<'_, [u8]>> {
        match self {
            Self::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Image(image) => image.read(),
        }
    }

    pub(super) fn contents(&self) -> Contents<'_> {
        Contents::deferred(self.size(), |out| self.write_to(out).map_err(Error::into_io))
    }

    fn write_to(&self, out: &mut dyn Write) -> Result<()> {
        Ok(out.write_all(&self.bytes()?)?)
    }
}

impl Rereadable for &Code<'_> {
    fn read(&self) -> crate::Result<Cow<'_, [u8]>> {
        self.bytes()
    }

    fn place(&self) -> Option<(usize, usize)> {
        match self {
            Code::Image(image) => image.place(),
            _ => None,
        }
    }
}
