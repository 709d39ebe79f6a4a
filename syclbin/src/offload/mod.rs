//! LLVM's OffloadBinary, versions 1 and 2: images with their kinds and a few strings each.
//!
//! ```
//! use syclbin::offload::{EntryWriter, ImageKind, OffloadBinary, OffloadKind, OffloadWriter, Version};
//!
//! let entry = EntryWriter::new(ImageKind::PTX, OffloadKind::CUDA, b".version 8.0").string("arch", "sm_90");
//! let mut bytes = Vec::new();
//! OffloadWriter::new(Version::V2).entry(entry).write_to(&mut bytes)?;
//!
//! let entry = OffloadBinary::parse(&bytes)?.entries().next().unwrap()?;
//! assert_eq!(entry.string("arch")?, Some(&b"sm_90"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod kinds;
mod layout;
mod read;
mod write;

pub use kinds::{ImageKind, OffloadKind, Version};
pub(crate) use layout::MAGIC;
pub use read::{Entry, OffloadBinary};
pub(crate) use write::envelope;
pub use write::{EntryWriter, OffloadWriter};
