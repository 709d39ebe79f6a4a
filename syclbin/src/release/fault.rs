//! The ways in which a release fails on a sound file.

use crate::names::display_name;
use crate::sycl::State;
use crate::target::InstructionSet;

/// Why a release's runtime cannot use all of a SYCLBIN. It displays as what that release does.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// oneAPI 2025.3 ignores all SPIR-V on a device for which the file has machine code.
    #[error(
        "will not find kernel {:?} on {device}, as it ignores SPIR-V where it has native code",
        display_name(kernel)
    )]
    #[non_exhaustive]
    SkippedIr {
        /// The symbol of a kernel that has only SPIR-V there.
        kernel: String,
        /// The device, in words.
        device: String,
    },
    /// oneAPI 2026 ignores finished machine code unless the file is executable.
    #[error(
        "will not find {:?}, as it ignores its native code in the {state} state",
        display_name(symbol)
    )]
    #[non_exhaustive]
    SkippedNative {
        /// A kernel or export that has no SPIR-V.
        symbol: String,
        /// The file's state.
        state: State,
    },
    /// oneAPI 2025.3 fails or crashes when it links machine code.
    #[error("cannot link native code")]
    LinkedNative,
    /// In the executable state, each image is built alone.
    #[error("links nothing in the executable state, but the code needs {:?}", display_name(import))]
    #[non_exhaustive]
    Unlinked {
        /// An imported symbol.
        import: String,
    },
    /// The same for virtual functions, which the compiler puts in an image of their own.
    #[error(
        "links nothing in the executable state, but the code calls another image's virtual functions"
    )]
    UnlinkedVirtualFunctions,
    /// A link takes each kernel and export from one image only.
    #[error("will not link it, as two images define {:?}", display_name(symbol))]
    #[non_exhaustive]
    DefinedTwice {
        /// The kernel or export.
        symbol: String,
    },
    /// A link merges the images' requirements, such as their work-group sizes.
    #[error("will not link it, as its images differ in {property:?}")]
    #[non_exhaustive]
    Unmergeable {
        /// The property's key.
        property: String,
    },
    /// Intel's CPU driver refuses newer instructions once it has loaded code without them.
    #[error("may fail to load it, as it mixes CPU code for {} and {}", instructions[0], instructions[1])]
    #[non_exhaustive]
    MixedCpuCode {
        /// Two of its instruction sets.
        instructions: [InstructionSet; 2],
    },
    /// SPIR-V is built with its defaults, whatever values its constants were saved with.
    #[error("ignores the values that its specialization constants were saved with")]
    IgnoredConstants,
    /// No release gives memory to a SYCLBIN's device globals that lack `device_image_scope`.
    #[error(
        "gives device global {:?} no memory in a SYCLBIN, so a kernel that uses it crashes",
        display_name(name)
    )]
    #[non_exhaustive]
    NullGlobal {
        /// Its unique name.
        name: String,
    },
}
