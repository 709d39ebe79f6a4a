//! Where a part's code comes from.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use crate::Image;
use crate::edit::{Error, Result};
use crate::emit::Contents;
use crate::identical::Rereadable;
use crate::payload::Payload;

#[derive(Clone)]
pub(crate) enum Code<'a> {
    Bytes(Cow<'a, [u8]>),
    /// Expanded only while it is looked at.
    Image(Image<'a>),
    /// Put together only while it is looked at.
    Subset(Arc<Subset<'a>>),
}

/// Some members of an ocloc archive or a fatbin.
pub(crate) struct Subset<'a> {
    whole: Code<'a>,
    kept: Vec<(usize, Option<crate::target::Arch>)>,
    size: u64,
}

impl<'a> Code<'a> {
    pub(crate) fn subset(&self, kept: Vec<(usize, Option<crate::target::Arch>)>) -> Result<Self> {
        let mut size = Counter(0);
        Payload::new(&self.bytes()?).write_subset(&kept, &mut size)?;
        Ok(Self::Subset(Arc::new(Subset { whole: self.clone(), kept, size: size.0 })))
    }

    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Image(image) => image.size(),
            Self::Subset(subset) => subset.size,
        }
    }

    pub(crate) fn bytes(&self) -> crate::Result<Cow<'_, [u8]>> {
        match self {
            Self::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Image(image) => image.read(),
            Self::Subset(subset) => {
                let mut bytes = Vec::new();
                Payload::new(&subset.whole.bytes()?)
                    .write_subset(&subset.kept, &mut bytes)
                    .expect("its members were read when it was measured");
                Ok(bytes.into())
            }
        }
    }

    /// Its bytes, if they lie in the source as they are.
    pub(crate) fn borrowed(&self) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(Cow::Borrowed(bytes)) => Some(bytes),
            Self::Image(image) if !image.is_compressed() => Some(image.stored()),
            _ => None,
        }
    }

    pub(crate) fn contents(&self) -> Contents<'_> {
        Contents::deferred(self.size(), |out| self.write_to(out).map_err(Error::into_io))
    }

    fn write_to(&self, out: &mut dyn Write) -> Result<()> {
        Ok(match self {
            Self::Subset(subset) => {
                Payload::new(&subset.whole.bytes()?).write_subset(&subset.kept, out)
            }
            _ => out.write_all(&self.bytes()?),
        }?)
    }
}

impl Rereadable for &Code<'_> {
    fn read(&self) -> crate::Result<Cow<'_, [u8]>> {
        self.bytes()
    }

    fn place(&self) -> Option<(usize, usize)> {
        match self {
            Code::Image(image) => image.place(),
            Code::Bytes(Cow::Borrowed(bytes)) => Some((bytes.as_ptr().addr(), bytes.len())),
            Code::Subset(subset) => Some((Arc::as_ptr(subset).addr(), 0)),
            Code::Bytes(Cow::Owned(_)) => None,
        }
    }
}

struct Counter(u64);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
