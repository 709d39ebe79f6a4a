//! What selection hands to a build: images that suit a device and each other.

use std::cmp::Ordering;
use std::sync::Arc;

use syclbin::properties::{Bfloat16Library, sets};

use super::fit::{Fit, Form};
use super::{Sources, Verdict};
use crate::ImageRef;
use crate::file::Facts;

/// An image that suits a device.
pub(crate) struct Pick {
    pub(crate) image: ImageRef,
    pub(crate) facts: Arc<Facts>,
    pub(crate) fit: Fit,
    pub(super) unchecked: Vec<String>,
}

impl Pick {
    pub(crate) fn has_kernel(&self, symbol: &str) -> bool {
        self.image.properties().get(sets::KERNEL_NAMES, symbol).is_some()
    }

    /// Lower is better.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let is_slow_bfloat16 = self.facts.bfloat16 == Some(Bfloat16Library::Fallback);
        (self.fit.rank(), is_slow_bfloat16, !self.facts.hints.constants_folded)
    }

    /// Ranks, and settles a tie by content so that the order of images never matters.
    pub(super) fn compare(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank()).then_with(|| self.content().cmp(&other.content()))
    }

    fn content(&self) -> [&[u8]; 2] {
        let image = self.image.image();
        [image.stored(), image.property_text().text()]
    }

    pub(super) fn has_code_of(&self, other: &Self) -> bool {
        self.content()[0] == other.content()[0]
            || matches!((self.image.code(), other.image.code()), (Ok(a), Ok(b)) if a == b)
    }

    /// Why `self`, which ranks no better, gives way to `winner`.
    pub(super) fn loses_to(&self, winner: &Self) -> &'static str {
        match (self.fit.form, winner.fit.form) {
            (Form::Portable, Form::Exact | Form::Compatible) => "native code is preferred",
            (Form::Unchecked, form) if form != Form::Unchecked => {
                "code that is known to suit the device is preferred"
            }
            _ if self.fit.rank() != winner.fit.rank() => {
                "code for a closer architecture is preferred"
            }
            _ if self.rank() != winner.rank() => "a faster variant is preferred",
            _ => "another image does as well",
        }
    }
}

/// The inputs of one program. The image that was asked for comes first.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) picks: Vec<Arc<Pick>>,
    pub(crate) sources: Vec<Sources>,
    /// Whether it is the sources that were asked for, and not the first image.
    pub(super) is_for_sources: bool,
}

impl Plan {
    pub(crate) fn root(&self) -> Option<&Pick> {
        self.picks.first().filter(|_| !self.is_for_sources).map(|pick| &**pick)
    }

    pub(crate) fn verdict(&self) -> Verdict {
        let is_jit = !self.sources.is_empty() || self.picks.iter().any(|pick| pick.fit.is_jit());
        if is_jit { Verdict::Jit } else { Verdict::Native }
    }

    pub(super) fn unchecked(&self) -> Vec<String> {
        let mut all: Vec<String> = self.picks.iter().flat_map(|p| p.unchecked.clone()).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}
