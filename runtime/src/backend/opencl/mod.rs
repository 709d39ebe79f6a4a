//! OpenCL, with Intel's extension for unified shared memory.

mod context;
mod device;
mod event;
mod globals;
mod kernel;
mod program;
mod query;
mod queue;
mod sys;

use std::sync::LazyLock;

pub(super) use device::devices;

use super::loader::Library;
use crate::{Backend, Result};

/// The statuses for a failed allocation, no resources, no host memory, and too large a size.
pub(super) const OUT_OF_MEMORY: [i64; 4] = [-4, -5, -6, -61];

const BACKEND: Backend = Backend::OpenCl;

struct Driver {
    library: Library,
    api: sys::Api,
}

fn driver() -> Result<&'static Driver> {
    static DRIVER: LazyLock<Result<Driver>> = LazyLock::new(|| {
        let library = Library::open(BACKEND, &["libOpenCL.so.1", "libOpenCL.so"])?;
        // SAFETY: the standard fixes these signatures, and the library stays loaded.
        let api = unsafe { sys::Api::load(|name| library.find(name)) }?;
        Ok(Driver { library, api })
    });
    DRIVER.as_ref().map_err(Clone::clone)
}
