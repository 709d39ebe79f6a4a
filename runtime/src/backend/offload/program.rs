//! Programs and kernels. The library loads one finished image: it neither links nor reads back.

use std::sync::Arc;

use syclbin::payload::PayloadKind;

use super::BACKEND;
use super::context::Context;
use super::device::{Device, machine_code};
use super::platform::Platform;
use super::sys::{self, Status, ask};
use crate::Result;
use crate::backend::ffi::{Handle, Owned, c_string, fetch, unsupported, with_log};
use crate::backend::kernels::Kernels;
use crate::backend::{BuildUnit, Foreign, Global, Owner, RawDevice, RawKernel, RawProgram, Slot};

pub(super) struct Program {
    handle: Owned<Status>,
    context: Arc<Context>,
    kernels: Kernels,
    /// Nothing if the driver had to compile the image.
    machine_code: Option<Vec<u8>>,
}

impl Program {
    pub(super) fn build(context: Arc<Context>, units: &[BuildUnit<'_>]) -> Result<Self> {
        let [unit] = units else { return Err(unsupported(BACKEND, "linking")) };
        if !unit.options.is_empty() {
            return Err(unsupported(BACKEND, "build options"));
        }
        let (api, device) = (context.device.api, context.device.handle);
        let machine_code = machine_code(api, device, unit.code);
        let image = match &machine_code {
            Some(code) => code,
            None => &source(unit, context.device.platform)?,
        };
        let kernels = Kernels::read(BACKEND, image)?;
        // SAFETY: the library copies the image, and the new program is ours.
        let handle = unsafe {
            let program = fetch!(api, olCreateProgram(device, image.as_ptr().cast(), image.len()));
            Owned::new(program.map_err(|error| with_log(error, ""))?, api.olDestroyProgram)
        };
        Ok(Self { handle, context, kernels, machine_code })
    }

    /// The symbol belongs to the program.
    fn symbol(&self, symbol: &str, kind: u32) -> Result<Handle> {
        let (api, name) = (self.context.device.api, c_string(BACKEND, symbol)?);
        // SAFETY: the program is alive.
        unsafe { fetch!(api, olGetSymbol(self.handle.get(), name.as_ptr(), kind)) }
    }

    fn global(&self, symbol: &str) -> Result<Option<Global>> {
        // No status code tells a missing symbol from another failure.
        let found = self.symbol(symbol, sys::OL_SYMBOL_KIND_GLOBAL_VARIABLE);
        let Ok(found) = found.inspect_err(|error| log::debug!("no global {symbol:?}: {error}"))
        else {
            return Ok(None);
        };
        let api = self.context.device.api;
        // SAFETY: the answers are an address and a size.
        unsafe {
            let key = sys::OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS;
            let address = ask!(api, olGetSymbolInfo(found, key))?;
            let size = ask!(api, olGetSymbolInfo(found, sys::OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE))?;
            Ok(Some(Global { address, size }))
        }
    }
}

/// The unit as the driver behind the library compiles it.
fn source(unit: &BuildUnit<'_>, platform: Platform) -> Result<Vec<u8>> {
    match (platform, PayloadKind::of(unit.code)) {
        (Platform::LevelZero, PayloadKind::Spirv) => {
            Ok(syclbin::payload::spirv::specialize(unit.code, &unit.constants).into_owned())
        }
        (Platform::Cuda, PayloadKind::Ptx) => Ok([unit.code, b"\0"].concat()),
        (Platform::Cuda, PayloadKind::CudaFatbin) => Ok(unit.code.to_vec()),
        (_, kind) => Err(unsupported(BACKEND, format!("this {kind} code on this device"))),
    }
}

impl RawProgram for Program {
    fn log(&self) -> &str {
        ""
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self.kernels.names())
    }

    fn kernel(self: Arc<Self>, symbol: &str) -> Result<Box<dyn RawKernel>> {
        let handle = self.symbol(symbol, sys::OL_SYMBOL_KIND_KERNEL)?;
        let required_size = self.kernels.required_work_group_size(symbol);
        let symbol = Foreign { handle, owner: Box::new(Arc::clone(&self)) };
        Ok(Box::new(Kernel::with(&self.context.device, symbol, required_size)))
    }

    fn native_code(&self, _index: usize) -> Result<Vec<u8>> {
        let compiled = || unsupported(BACKEND, "reading back code that the driver compiled");
        self.machine_code.clone().ok_or_else(compiled)
    }

    fn globals(&self, symbol: &str) -> Result<Vec<Global>> {
        Ok(Vec::from_iter(self.global(symbol)?))
    }
}

pub(super) struct Kernel {
    handle: Handle,
    /// A symbol belongs to its program.
    _program: Owner,
    required_size: Option<[usize; 3]>,
    max_size: usize,
}

impl Kernel {
    /// It has the device's limit, as the library does not tell a kernel's own.
    pub(super) fn with(
        device: &Device,
        symbol: Foreign,
        required_size: Option<[usize; 3]>,
    ) -> Self {
        let max_size = device.info().max_work_group_size().unwrap_or(usize::MAX);
        Self { handle: symbol.handle, _program: symbol.owner, required_size, max_size }
    }
}

impl RawKernel for Kernel {
    fn parameters(&self) -> Option<Vec<Slot>> {
        None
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
