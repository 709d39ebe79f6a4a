//! Programs. Each is loaded from one cubin, which is thus always at hand as its native code.

use std::sync::Arc;

use syclbin::payload::PayloadKind;

use super::BACKEND;
use super::context::{Context, pointer};
use super::kernel::Kernel;
use super::link::{best, link};
use super::sys::{self, obtain};
use crate::Result;
use crate::backend::ffi::{Handle, c_string, unsupported, with_log};
use crate::backend::kernels::Kernels;
use crate::backend::{BuildUnit, Global, RawKernel, RawProgram};

pub(super) struct Program {
    pub(super) module: Handle,
    pub(super) context: Arc<Context>,
    pub(super) kernels: Kernels,
    cubin: Vec<u8>,
    log: String,
}

impl Program {
    pub(super) fn build(context: Arc<Context>, units: &[BuildUnit<'_>]) -> Result<Self> {
        if units.iter().any(|unit| !unit.options.is_empty()) {
            return Err(unsupported(BACKEND, "build options"));
        }
        if let [unit] = units
            && let Some(cubin) = best(unit.code, PayloadKind::Cubin, &context.device.arch)?
        {
            // It may be relocatable, or too new for a driver that can compile the PTX beside it.
            match Self::load(&context, cubin.into_owned(), String::new()) {
                Ok(program) => return Ok(program),
                Err(error) => log::debug!("linking a cubin that does not load as it is: {error}"),
            }
        }
        let (cubin, log) = link(&context, units)?;
        Self::load(&context, cubin, log)
    }

    fn load(context: &Arc<Context>, cubin: Vec<u8>, log: String) -> Result<Self> {
        let kernels = Kernels::read(BACKEND, &cubin)?;
        // SAFETY: the driver takes its sizes from the cubin's tables, which we have just read.
        let module =
            context.enter(|api| unsafe { obtain!(api, cuModuleLoadData(cubin.as_ptr().cast())) });
        let module = module.map_err(|error| with_log(error, &log))?;
        Ok(Self { module, context: Arc::clone(context), kernels, cubin, log })
    }

    fn global(&self, symbol: &str) -> Result<Option<Global>> {
        let name = c_string(BACKEND, symbol)?;
        self.context.enter(|api| {
            let (mut address, mut size) = (0, 0);
            // SAFETY: the module is alive, and the outputs have the declared types.
            let status = unsafe {
                (api.cuModuleGetGlobal_v2)(&mut address, &mut size, self.module, name.as_ptr())
            };
            if status.0 == sys::CUDA_ERROR_NOT_FOUND {
                return Ok(None);
            }
            status.check("cuModuleGetGlobal_v2")?;
            Ok(Some(Global { address: pointer(address), size }))
        })
    }
}

impl RawProgram for Program {
    fn log(&self) -> &str {
        &self.log
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self.kernels.names())
    }

    fn kernel(self: Arc<Self>, symbol: &str) -> Result<Box<dyn RawKernel>> {
        Ok(Box::new(Kernel::new(self, symbol)?))
    }

    fn native_code(&self, _index: usize) -> Result<Vec<u8>> {
        Ok(self.cubin.clone())
    }

    fn globals(&self, symbol: &str) -> Result<Vec<Global>> {
        Ok(Vec::from_iter(self.global(symbol)?))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and no work is running.
        self.context.release(|api| unsafe { (api.cuModuleUnload)(self.module) });
    }
}
