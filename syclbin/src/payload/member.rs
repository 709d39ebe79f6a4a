//! One part of a payload that holds code for several devices.

use std::borrow::Cow;
use std::fmt;

use super::PayloadKind;
use crate::compression::{self, Codec};
use crate::region::Region;
use crate::target::Arch;
use crate::{ErrorKind, Result};

/// A member may expand to this many bytes, or to [`MAX_RATIO`] times its size if that is more.
const ALWAYS_ALLOWED: u64 = 16 << 20;
const MAX_RATIO: u64 = 1024;

/// A part of an ocloc archive or a CUDA fatbin.
#[derive(Clone)]
pub struct Member<'data> {
    pub(super) kind: PayloadKind,
    pub(super) arch: Option<Arch>,
    pub(super) stored: Region<'data>,
    /// The codec, and the size that the header promises.
    pub(super) compression: Option<(Codec, u64)>,
}

impl<'data> Member<'data> {
    /// Its format, once expanded.
    pub fn kind(&self) -> PayloadKind {
        self.kind
    }

    /// The architecture that it is filed under. Portable IR has none.
    pub fn arch(&self) -> Option<&Arch> {
        self.arch.as_ref()
    }

    /// Its bytes as they lie in the payload, perhaps compressed.
    pub fn stored(&self) -> &'data [u8] {
        self.stored.bytes
    }

    /// Its code. Compressed members need the `compression` feature.
    pub fn bytes(&self) -> Result<Cow<'data, [u8]>> {
        let Some((codec, size)) = self.compression else { return Ok(self.stored.bytes.into()) };
        if size > ALWAYS_ALLOWED.max(self.stored.len().saturating_mul(MAX_RATIO)) {
            let message = format_args!("{} bytes claim to expand to {size}", self.stored.len());
            return Err(self.stored.error(ErrorKind::LimitExceeded, 0, message));
        }
        compression::expand(codec, self.stored, size).map(Cow::Owned)
    }
}

impl fmt::Debug for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Member({}, {:?}, {} bytes)", self.kind, self.arch, self.stored.len())
    }
}
