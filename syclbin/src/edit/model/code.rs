//! Where a part's code comes from.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use crate::Image;
use crate::edit::{Error, Result};
use crate::emit::Contents;
use crate::identical::Rereadable;
use crate::payload::Payload;
use crate::target::Arch;

#[derive(Clone)]
pub(crate) enum PartCode<'a> {
    Bytes(Cow<'a, [u8]>),
    /// Expanded only while it is looked at.
    Image(Image<'a>),
    /// Put together only while it is looked at.
    Derived(Arc<Derived<'a>>),
}

/// An ocloc archive or a fatbin that is made from other code.
pub(crate) struct Derived<'a> {
    source: PartCode<'a>,
    change: Change,
    size: u64,
}

pub(crate) enum Change {
    /// Only the members at these positions stay, each perhaps under another architecture.
    Keep(Vec<(usize, Option<Arch>)>),
    /// Machine code joins it. The options are for the SPIR-V of an archive that is new.
    #[cfg(feature = "host")]
    Add(Vec<(Arch, Vec<u8>)>, String),
}

impl Change {
    fn apply(&self, source: &[u8], out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Keep(kept) => Payload::new(source).write_subset(kept, out),
            #[cfg(feature = "host")]
            Self::Add(added, options) => Payload::new(source).write_with(added, options, out),
        }
    }
}

impl<'a> PartCode<'a> {
    pub(crate) fn changed(&self, change: Change) -> Result<Self> {
        let mut size = Counter(0);
        change.apply(&self.bytes()?, &mut size)?;
        Ok(Self::Derived(Arc::new(Derived { source: self.clone(), change, size: size.0 })))
    }

    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Image(image) => image.size(),
            Self::Derived(derived) => derived.size,
        }
    }

    pub(crate) fn bytes(&self) -> crate::Result<Cow<'_, [u8]>> {
        match self {
            Self::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Image(image) => image.read(),
            Self::Derived(derived) => {
                let mut bytes = Vec::with_capacity(derived.size as usize);
                let written = derived.change.apply(&derived.source.bytes()?, &mut bytes);
                written.expect("its members were read when it was measured");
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
            Self::Derived(derived) => derived.change.apply(&derived.source.bytes()?, out),
            _ => out.write_all(&self.bytes()?),
        }?)
    }
}

impl Rereadable for &PartCode<'_> {
    fn read(&self) -> crate::Result<Cow<'_, [u8]>> {
        self.bytes()
    }

    fn place(&self) -> Option<(usize, usize)> {
        match self {
            PartCode::Image(image) => image.place(),
            PartCode::Bytes(Cow::Borrowed(bytes)) => Some((bytes.as_ptr().addr(), bytes.len())),
            PartCode::Derived(derived) => Some((Arc::as_ptr(derived).addr(), 0)),
            PartCode::Bytes(Cow::Owned(_)) => None,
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
