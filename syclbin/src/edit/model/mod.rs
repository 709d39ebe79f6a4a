//! What is edited: a draft, its parts, and their code and properties.

mod built;
mod code;
mod draft;
mod labels;
mod metadata;
mod origin;
mod part;

pub(super) use code::PartCode;
pub use draft::Draft;
#[cfg(feature = "host")]
pub(super) use metadata::COMPILE_TARGET;
pub(super) use metadata::{CompileTarget, Metadata};
pub use part::Part;
