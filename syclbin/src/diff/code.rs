//! The fingerprints by which code is compared.

use std::num::NonZero;

use foldhash::HashMap;

use crate::payload::{Anatomy, Member, Payload, VariablePrint};
use crate::{Limits, Result, fingerprint};

/// The fingerprints of one member. They are those that its code would have alone.
#[derive(Default)]
pub(super) struct Prints {
    pub(super) whole: u64,
    pub(super) order: u64,
    /// By the fingerprint of the name.
    by_symbol: HashMap<u64, u64>,
    /// The variables that other code or the host can reach, which no kernel here need use.
    pub(super) variables: Option<Vec<(String, VariablePrint)>>,
}

impl Prints {
    pub(super) fn of_members(payload: Payload<'_>) -> Result<Vec<Self>> {
        let members = payload.members()?;
        Limits::admit_archs(members.len())?;
        Ok(members.iter().map(Self::of).collect())
    }

    fn of(member: &Member<'_>) -> Self {
        let code = Anatomy::of(member).without_stamps();
        let digests = code.symbol_digests();
        let by_symbol = digests.functions.into_iter().map(|(name, it)| (name_print(name), it));
        let owned = |(name, print)| (String::from_utf8_lossy(name).into(), print);
        Self {
            whole: code.fingerprint(),
            order: code.order(),
            by_symbol: by_symbol.collect(),
            variables: digests.variables.map(|all| all.into_iter().map(owned).collect()),
        }
    }

    /// The digest of the symbol whose [`name_print`] this is.
    pub(super) fn digest(&self, name: u64) -> Option<NonZero<u64>> {
        NonZero::new(*self.by_symbol.get(&name)?)
    }
}

pub(super) fn name_print(name: &[u8]) -> u64 {
    fingerprint::of(name)
}

/// Enough of a symbol's code for one target to tell whether it has changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CodePrint {
    /// Of the symbol alone, if it can be told from the others in its image.
    pub(super) digest: Option<NonZero<u64>>,
    /// Of all the bytes around it.
    pub(super) print: u64,
    /// Of the names, digests and order of all the symbols around it.
    pub(super) company: u64,
}

impl CodePrint {
    /// Different bytes are excused only where another symbol, or another order, accounts for them.
    pub(super) fn is_excused_by(&self, other: &Self) -> bool {
        self.digest.is_some() && self.digest == other.digest && self.company != other.company
    }
}
