//! The fingerprints of one payload, target by target.

use foldhash::HashMap;

use crate::payload::{Payload, PayloadKind};
use crate::target::Arch;
use crate::{Result, fingerprint};

/// A payload, or one member of it.
pub(super) struct Piece<'data> {
    /// What it says it is for.
    pub(super) arch: Option<Arch>,
    pub(super) kind: PayloadKind,
    pub(super) is_member: bool,
    pub(super) print: u64,
    pub(super) digests: HashMap<&'data [u8], u64>,
}

impl<'data> Piece<'data> {
    /// A member of an archive has the fingerprint that it would have alone.
    pub(super) fn all(payload: Payload<'data>) -> Result<Vec<Self>> {
        let members = payload.members()?;
        fingerprint::check_arch_count(members.len())?;
        if members.is_empty() || !payload.kind().has_members() {
            return Ok(vec![Self::of(payload)]);
        }
        let pieces = members.iter().map(|member| {
            let mut piece = Self::of(Payload::new(member.stored()));
            if let Ok(code) = member.bytes() {
                // A fatbin pads PTX with zeros.
                let padding = code
                    .iter()
                    .rev()
                    .take_while(|&&byte| member.kind() == PayloadKind::Ptx && byte == 0);
                piece.print = fingerprint::of(&code[..code.len() - padding.count()]);
            }
            Self { arch: member.arch().cloned(), kind: member.kind(), is_member: true, ..piece }
        });
        Ok(pieces.collect())
    }

    fn of(code: Payload<'data>) -> Self {
        let (print, digests) = (fingerprint::of(code.bytes()), code.symbol_digests());
        Self { arch: None, kind: code.kind(), is_member: false, print, digests }
    }
}

/// Enough of a symbol's code for one target to tell whether it has changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Code {
    /// Of the symbol alone, if it can be told from the others in its image.
    pub(super) digest: Option<u64>,
    /// Of all the bytes around it.
    pub(super) print: u64,
    /// Of the names and digests of all the symbols around it.
    pub(super) company: u64,
}

impl Code {
    /// Different bytes are excused only where another symbol accounts for them.
    pub(super) fn is_excused_by(&self, other: &Self) -> bool {
        self.digest.is_some() && self.digest == other.digest && self.company != other.company
    }
}
