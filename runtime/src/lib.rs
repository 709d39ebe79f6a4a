//! Build and launch the kernels of SYCL device binaries.

#[allow(unsafe_code, reason = "the drivers are C libraries")]
mod backend;
mod error;
mod info;

pub use error::{Error, Result};
pub use info::{Backend, DeviceInfo, DeviceKind, MemoryKind};
