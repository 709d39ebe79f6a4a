//! Kernels. They hold no launch state, so they need no lock.

use std::sync::Arc;

use super::BACKEND;
use super::context::Context;
use super::program::Program;
use super::sys::{self, obtain};
use crate::Result;
use crate::backend::ffi::{Handle, c_string, call};
use crate::backend::{Foreign, Owner, RawKernel, Slot};

pub(super) struct Kernel {
    pub(super) handle: Handle,
    /// A function belongs to its module.
    _module: Owner,
    context: Arc<Context>,
    required_size: Option<[usize; 3]>,
    max_size: usize,
}

impl Kernel {
    pub(super) fn new(program: Arc<Program>, symbol: &str) -> Result<Self> {
        let (name, context) = (c_string(BACKEND, symbol)?, Arc::clone(&program.context));
        // SAFETY: the module is alive, and its context is current.
        let handle = context.enter(|api| unsafe {
            obtain!(api, cuModuleGetFunction(program.module, name.as_ptr()))
        })?;
        let required_size = program.kernels.required_work_group_size(symbol);
        Self::with(context, Foreign { handle, owner: Box::new(program) }, required_size)
    }

    pub(super) fn with(
        context: Arc<Context>,
        Foreign { handle: kernel, owner }: Foreign,
        required_size: Option<[usize; 3]>,
    ) -> Result<Self> {
        // SAFETY: the function is alive, and its context is current.
        let max_size = context.enter(|api| unsafe {
            let ask = |key| -> Result<u32> { obtain!(api, cuFuncGetAttribute(key, kernel)) };
            // Lifting the limit of 48 KiB here spares each launch a check. It reserves nothing.
            let fixed = ask(sys::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
            let limit = context.device.shared_memory.saturating_sub(fixed);
            let key = sys::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            call!(api, cuFuncSetAttribute(kernel, key, limit))?;
            Ok(ask(sys::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize)
        })?;
        Ok(Self { handle: kernel, _module: owner, context, required_size, max_size })
    }
}

impl RawKernel for Kernel {
    fn parameters(&self) -> Option<Vec<Slot>> {
        let context = &self.context;
        let describe = context.device.driver.parameters.as_ref()?.cuFuncGetParamInfo;
        let slots = context.enter(|_| {
            let (mut slots, mut offset, mut size) = (Vec::new(), 0, 0);
            loop {
                // SAFETY: the kernel is alive.
                let status = unsafe { describe(self.handle, slots.len(), &mut offset, &mut size) };
                // There is no count, only this answer past the last one.
                if status.0 == sys::CUDA_ERROR_INVALID_VALUE {
                    return Ok(slots);
                }
                status.check("cuFuncGetParamInfo")?;
                slots.push(Slot::Value { size: Some(size) });
            }
        });
        slots.ok()
    }

    fn required_work_group_size(&self) -> Option<[usize; 3]> {
        self.required_size
    }

    fn max_work_group_size(&self) -> usize {
        self.max_size
    }

    fn native(&self) -> Handle {
        self.handle
    }
}
