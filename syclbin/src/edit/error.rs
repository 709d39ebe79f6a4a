//! Why an edit cannot be made.

use std::io;

use crate::fit::Verdict;
use crate::properties::{Aspect, InvalidName};
use crate::release::Fault;
use crate::sycl::State;
use crate::target::Arch;
use crate::{ImageId, Release};

/// The result of an edit.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an edit cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input is damaged.
    #[error(transparent)]
    Read(#[from] crate::Error),
    /// The output failed.
    #[error(transparent)]
    Io(io::Error),
    /// Code has a symbol that a SYCLBIN cannot list.
    #[error(transparent)]
    InvalidName(#[from] InvalidName),
    /// No runtime could use the code from a SYCLBIN.
    #[error("{what} cannot go into a SYCLBIN: {why}")]
    #[non_exhaustive]
    Unusable {
        /// The code.
        what: String,
        /// What is wrong with it.
        why: String,
    },
    /// The chosen release has no number for an aspect.
    #[error("{user} requires the aspect {aspect}, which oneAPI {release} lacks")]
    #[non_exhaustive]
    MissingAspect {
        /// The kernel or module that requires it.
        user: String,
        /// The aspect.
        aspect: Aspect,
        /// The release.
        release: Release,
    },
    /// The sources of a merge differ in state.
    #[error("{} is in the {} state, but {} is in the {} state", sources[0], states[0], sources[1], states[1])]
    #[non_exhaustive]
    MixedStates {
        /// The names of the two sources.
        sources: [String; 2],
        /// Their states.
        states: [State; 2],
    },
    /// Two sources of a merge define one symbol for one device, in different ways.
    #[error("{} and {} both define {symbol} for {device}, with different {what}", sources[0], sources[1])]
    #[non_exhaustive]
    Clash {
        /// The names of the two sources.
        sources: [String; 2],
        /// The kernel or export, in words.
        symbol: String,
        /// The architecture, or the target of portable code.
        device: String,
        /// What differs, in words.
        what: &'static str,
    },
    /// Two sources of a merge each have a `static` device global of one name.
    #[error(
        "{} and {} each have a static device global {global}, and nothing tells them apart; \
         rename one",
        sources[0], sources[1]
    )]
    #[non_exhaustive]
    StaticGlobal {
        /// The names of the two sources.
        sources: [String; 2],
        /// The global's name, demangled.
        global: String,
    },
    /// Two sources of a merge give one device global different sizes or scopes.
    #[error("{} and {} give device global {global} different types", sources[0], sources[1])]
    #[non_exhaustive]
    GlobalTypes {
        /// The names of the two sources.
        sources: [String; 2],
        /// The global's name, demangled.
        global: String,
    },
    /// Two translation units each have a `static` kernel of one name.
    #[error(
        "images {} and {} each have a static kernel {kernel:?}, and the two would become one",
        images[0], images[1]
    )]
    #[non_exhaustive]
    SameName {
        /// The kernels' name, demangled.
        kernel: String,
        /// An image of each unit.
        images: [ImageId; 2],
    },
    /// The chosen release would not load the file, or would lose a kernel.
    #[error("oneAPI {release} {fault}")]
    #[non_exhaustive]
    Release {
        /// The release.
        release: Release,
        /// What it would do.
        fault: Fault,
    },
    /// An executable file would lack something that its code imports.
    #[error("{what} needs {import:?}, which nothing in the file exports for its devices")]
    #[non_exhaustive]
    UnmetImport {
        /// The code.
        what: String,
        /// The symbol, demangled.
        import: String,
    },
    /// SPIR-V is to be built with an option that can change its results.
    #[error("{what} needs the build option {option:?}, for which a SYCLBIN has no place")]
    #[non_exhaustive]
    LostOption {
        /// The code.
        what: String,
        /// The option, with its value.
        option: String,
    },
    /// Code has a property that its launches depend on.
    #[error("an OffloadBinary has no place for the {property} in {what}")]
    #[non_exhaustive]
    LostProperty {
        /// The code.
        what: String,
        /// The property, in words.
        property: String,
    },
    /// No part holds a kernel that is to be kept.
    #[error("no image holds a kernel named {0:?}")]
    NoSuchKernel(String),
    /// Nothing that would be kept can run on an architecture that is to be kept.
    #[error("no code would be left for {arch}\nthere is code for: {there}")]
    #[non_exhaustive]
    NoCodeFor {
        /// The architecture.
        arch: Arch,
        /// What the draft has code for, in words.
        there: String,
    },
    /// A file cannot be written again as the kind of file that it is.
    #[error("the file cannot be rewritten: {why}")]
    #[non_exhaustive]
    NotRewritable {
        /// What stands in the way.
        why: String,
    },
    /// The changed file would serve a device worse.
    #[error("kernel {kernel:?} would go from {} to {} on {arch}", verdicts[0], verdicts[1])]
    #[non_exhaustive]
    Worse {
        /// The kernel's name, demangled.
        kernel: String,
        /// The device.
        arch: Arch,
        /// How it runs there, before and after.
        verdicts: [Verdict; 2],
    },
    /// A file that was read back is not what was to be written.
    #[error("the new file is not what it should be: {0}")]
    Mismatch(String),
    /// Pruning would drop every part.
    #[error("no image would be left")]
    NothingLeft,
}

/// Code is expanded while it is written, so a writer's failure may be an input's.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let of_reader = |error: io::Error| error.downcast().map(Self::Read);
        error.downcast().or_else(of_reader).unwrap_or_else(Self::Io)
    }
}

impl Error {
    pub(super) fn into_io(self) -> io::Error {
        match self {
            Self::Io(error) => error,
            other => io::Error::other(other),
        }
    }
}
