//! Property sets: the metadata that a SYCL compiler attaches to device code.
//!
//! [`Properties`] is the stored text. Walk its [lines](Properties::lines) without allocating, or
//! [decode](Properties::decode) it into [`PropertySets`], which has a typed view of each known
//! set, keeps all others, and can be changed and written again.
//!
//! ```
//! use syclbin::properties::Properties;
//!
//! let text = b"[SYCL/kernel param opt]\nscale=2|EAAAAAAAAAQB\n";
//! let mask = Properties::new(text).decode()?.argument_mask("scale")?.unwrap();
//! assert_eq!(mask.count(), 4);
//! assert!(mask.eliminated().eq([0, 2]));
//! # Ok::<(), syclbin::Error>(())
//! ```

mod arguments;
mod aspect;
mod aspect_table;
mod base64;
mod constants;
mod describe;
mod kernels;
mod map;
mod module;
mod ordered;
mod property;
mod requirements;
pub mod sets;
mod text;
mod writer;

pub use arguments::{Argument, Supplier};
pub use aspect::Aspect;
pub use constants::{Leaf, SpecConstant};
pub use kernels::{ArgumentMask, KernelLimits};
pub use map::{InvalidName, PropertySets};
pub(crate) use module::CONSTANTS_FOLDED;
pub use module::{Bfloat16Library, BuildHints, DeviceGlobal};
pub use property::{ByteArray, Property, Value};
pub use requirements::Requirements;
pub use text::{Line, Properties};
pub(crate) use writer::TextWriter;
