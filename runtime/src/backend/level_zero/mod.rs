//! Intel's Level Zero. It keeps to version 1.0 and two extensions, so that old drivers work.

mod context;
mod device;
mod event;
mod kernel;
mod module;
mod ocloc;
mod program;
mod queue;
mod sys;

use std::sync::LazyLock;

pub(super) use device::devices;

use super::ffi::call;
use super::loader::Library;
use crate::{Backend, Result};

/// The statuses for no host memory, no device memory, and too large a size.
pub(super) const OUT_OF_MEMORY: [i64; 3] = [0x7000_0002, 0x7000_0003, 0x7800_0009];

const BACKEND: Backend = Backend::LevelZero;

fn api() -> Result<&'static sys::Api> {
    static API: LazyLock<Result<sys::Api>> = LazyLock::new(|| {
        let library = Library::open(BACKEND, &["libze_loader.so.1", "libze_loader.so"])?;
        // SAFETY: the specification fixes these signatures, and the library stays loaded.
        let api = unsafe { sys::Api::load(|name| library.find(name)) }?;
        // SAFETY: this is the first call.
        unsafe { call!(api, zeInit(sys::ZE_INIT_FLAG_GPU_ONLY)) }
            .map_err(|error| library.failed_to_start(error))?;
        Ok(api)
    });
    API.as_ref().map_err(Clone::clone)
}
