//! SYCLBIN version 1: abstract modules, each with properties, IR and native images.
//!
//! This is the file as it is stored. [`Binary`](crate::Binary) gives the same images without the
//! format's details.
//!
//! ```
//! use syclbin::sycl::{List, State, Syclbin, SyclbinWriter};
//!
//! let mut writer = SyclbinWriter::new(State::Input);
//! writer.module(b"[SYCL/kernel names]\nfill=1|1\n").image(List::Ir, b"", b"code");
//! let mut bytes = Vec::new();
//! writer.write_for(syclbin::Release::V2026_0, &mut bytes)?;
//!
//! let module = Syclbin::parse(&bytes)?.modules().next().unwrap()?;
//! assert!(module.properties()?.decode()?.kernel_names().eq(["fill"]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod envelope;
mod layout;
mod read;
mod state;
mod write;

pub(crate) use envelope::{envelope_of, refuse_proposals, release_of};
pub(crate) use layout::MAGIC;
pub use read::{Module, ModuleImage, Syclbin};
pub use state::{List, State, UnknownState};
pub use write::{ModuleWriter, SyclbinWriter};
