//! Read, validate and write SYCL device binaries.

#![forbid(unsafe_code)]

/// With the `serde` feature, serialises each type as it displays.
macro_rules! serialize_as_text {
    ($($name:ty),+) => {$(
        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )+};
}

mod archive;
mod binary;
mod budget;
pub mod bundle;
mod compression;
pub mod diff;
pub mod edit;
mod elf;
mod emit;
mod error;
mod fingerprint;
#[cfg(feature = "arbitrary")]
mod generate;
#[cfg(feature = "host")]
mod host;
mod identical;
mod limits;
pub mod names;
pub mod offload;
pub mod payload;
pub mod properties;
mod region;
mod release;
pub mod size;
pub mod sycl;
pub mod target;
pub mod validate;

pub use binary::{Binary, Container, Format, Image, ImageId, Labels};
pub use error::{Error, ErrorKind, Result};
pub use limits::Limits;
pub use release::{Release, UnknownRelease};
