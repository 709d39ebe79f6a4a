//! What selection hands to a build: images that suit a device and each other.

use std::sync::Arc;

use syclbin::link;
use syclbin::payload::Symbols;

use super::Sources;
use crate::ImageRef;

/// An image that suits a device.
pub(crate) type Candidate = link::Candidate<'static, ImageRef>;

/// The inputs of one program. The image that was asked for comes first.
pub(crate) struct Plan {
    pub(crate) picks: Vec<Arc<Candidate>>,
    pub(crate) sources: Vec<Sources>,
    /// Whether it is the sources that were asked for, and not the first image.
    pub(super) is_for_sources: bool,
}

impl Plan {
    pub(crate) fn root(&self) -> Option<&Candidate> {
        self.picks.first().filter(|_| !self.is_for_sources).map(|pick| &**pick)
    }

    /// How many pieces of code the driver gets.
    pub(crate) fn unit_count(&self) -> usize {
        self.picks.len() + self.sources.iter().map(|texts| texts.len()).sum::<usize>()
    }

    /// Whether its code has virtual functions or function pointers, whose addresses are valid only
    /// within one program.
    pub(crate) fn passes_addresses(&self) -> bool {
        let has_sets = |pick: &Candidate| pick.interface.virtual_sets().next().is_some();
        self.picks.iter().any(|pick| has_sets(pick) || uses_function_pointers(pick))
    }
}

pub(super) fn uses_function_pointers(pick: &Candidate) -> bool {
    pick.fit.is_jit() && pick.fit.code(&pick.interface).any(Symbols::uses_function_pointers)
}
