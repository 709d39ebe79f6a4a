//! The oneAPI releases whose runtimes load SYCLBIN files, and how they differ.

use std::fmt;
use std::str::FromStr;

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
    /// Whether its runtime leaves all of a file's IR alone once it has found native code.
    pub(crate) fn skips_ir_beside_native_code(self) -> bool {
        self == Self::V2025_3
    }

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
        let known = Self::ALL.iter().copied().find(|release| release.name() == text);
        known.ok_or_else(|| UnknownRelease(text.to_owned()))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

serialize_as_text!(Release);
