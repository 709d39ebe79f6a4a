//! The two ways in which a SYCLBIN labels its code: by state and by list.

use std::fmt;
use std::str::FromStr;

use crate::properties::sets;

/// The kernel bundle state that a SYCLBIN loads as. It is a label only: an executable file may
/// hold SPIR-V alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
#[non_exhaustive]
pub enum State {
    /// To be compiled and linked.
    Input = 0,
    /// To be linked.
    Object = 1,
    /// Ready to run.
    Executable = 2,
}

/// A name that is no [`State`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown state {0:?}; choose input, object or executable")]
pub struct UnknownState(String);

impl State {
    pub(super) const ALL: [Self; 3] = [Self::Input, Self::Object, Self::Executable];

    /// `input`, `object` or `executable`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Object => "object",
            Self::Executable => "executable",
        }
    }
}

impl FromStr for State {
    type Err = UnknownState;

    fn from_str(text: &str) -> Result<Self, UnknownState> {
        let known = Self::ALL.into_iter().find(|state| state.name() == text);
        known.ok_or_else(|| UnknownState(text.to_owned()))
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

serialize_as_text!(State);

/// The two lists of images in an abstract module. Compilers sometimes choose the wrong one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub enum List {
    /// IR modules, which Intel's runtime takes for SPIR-V.
    Ir = 0,
    /// Native device code images.
    Native = 1,
}

impl List {
    /// Both, in file order.
    pub const ALL: [Self; 2] = [Self::Ir, Self::Native];

    /// The property set that labels an image of this list.
    pub fn metadata_set(self) -> &'static str {
        match self {
            Self::Ir => sets::IR_METADATA,
            Self::Native => sets::NATIVE_METADATA,
        }
    }
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ir => "IR module",
            Self::Native => "native image",
        })
    }
}
