//! Device architectures under every name that the ecosystem gives them.

mod amd;
mod arch;
mod cpu;
pub(crate) mod extensions;
mod family;
mod intel;
pub(crate) mod matrix;
mod nvidia;
mod profile;
mod triple;

pub use arch::{Arch, UnknownArch};
pub use cpu::InstructionSet;
pub use family::Family;
#[doc(hidden)]
pub use profile::{CodeFormat, Profile};
pub use triple::Triple;
