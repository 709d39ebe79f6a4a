//! The oneAPI releases whose runtimes load SYCLBIN files, and what each does with one.
//!
//! The same rules serve [`Draft::write_for`](crate::edit::Draft::write_for) and
//! [`validate::check_release`](crate::validate::check_release).

mod envelope;
mod fault;
mod linking;
mod module;
mod rules;

use std::fmt;
use std::str::FromStr;

pub(crate) use envelope::refusal as envelope_refusal;
pub use fault::Fault;
pub(crate) use module::Module;
pub(crate) use rules::{Found, builds_spirv, loading_fault, null_global};

/// A oneAPI release. No SYCLBIN loads in both 2025.3 and 2026.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
#[non_exhaustive]
pub enum Release {
    /// oneAPI 2025.3.
    V2025_3,
    /// oneAPI 2026.0, whose files load in every 2026 runtime.
    #[default]
    V2026_0,
    /// oneAPI 2026.1.
    V2026_1,
    /// oneAPI 2026.2.
    V2026_2,
}

/// A name that is no [`Release`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown oneAPI release {0:?}; choose 2025.3, 2026.0, 2026.1 or 2026.2")]
pub struct UnknownRelease(String);

impl Release {
    /// Every release, oldest first.
    pub const ALL: &[Self] = &[Self::V2025_3, Self::V2026_0, Self::V2026_1, Self::V2026_2];

    /// The version number, such as `2026.0`.
    pub fn name(self) -> &'static str {
        match self {
            Self::V2025_3 => "2025.3",
            Self::V2026_0 => "2026.0",
            Self::V2026_1 => "2026.1",
            Self::V2026_2 => "2026.2",
        }
    }

    pub(crate) fn has_2026_aspects(self) -> bool {
        self >= Self::V2026_0
    }

    pub(crate) fn last_aspect(self) -> u32 {
        match self {
            Self::V2025_3 => 90,
            Self::V2026_0 => 89,
            Self::V2026_1 => 95,
            Self::V2026_2 => 99,
        }
    }
}

impl FromStr for Release {
    type Err = UnknownRelease;

    fn from_str(text: &str) -> Result<Self, UnknownRelease> {
        // The updates of a release, such as 2025.3.2, load the same files.
        let is_number =
            |update: &str| !update.is_empty() && update.bytes().all(|c| c.is_ascii_digit());
        let is_named = |release: &Self| {
            let rest = text.strip_prefix(release.name());
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.strip_prefix('.').is_some_and(is_number)
            })
        };
        let known = Self::ALL.iter().copied().find(is_named);
        known.ok_or_else(|| UnknownRelease(text.to_owned()))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

serialize_as_text!(Release);
