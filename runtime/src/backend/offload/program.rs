//! Programs. The library loads one finished image: it neither links nor reads back.

use std::sync::Arc;

use syclbin::offload::{EntryWriter, ImageKind, OffloadKind, OffloadWriter, Version};
use syclbin::payload::{KernelCode, PayloadKind};
use syclbin::target::CodeFormat;

use super::BACKEND;
use super::context::Context;
use super::device::{Device, machine_code};
use super::kernel::Kernel;
use super::platform::Platform;
use super::sys::{self, Status, ask};
use crate::Result;
use crate::backend::ffi::{Handle, Owned, c_string, fetch, unsupported, with_log};
use crate::backend::kernels::Kernels;
use crate::backend::{BuildUnit, Foreign, Global, RawKernel, RawProgram};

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
        let Device { api, handle: device, platform, .. } = *context.device;
        if !unit.options.is_empty() && platform != Platform::LevelZero {
            return Err(unsupported(BACKEND, "build options"));
        }
        let machine_code = machine_code(api, device, unit.code);
        let kernels = Kernels::read(BACKEND, machine_code.as_deref().unwrap_or(unit.code))?;
        let image = match &machine_code {
            Some(code) => code,
            None => &source(unit, platform)?,
        };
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

/// The unit as the driver behind the library compiles or judges it.
fn source(unit: &BuildUnit<'_>, platform: Platform) -> Result<Vec<u8>> {
    match (platform, PayloadKind::of(unit.code)) {
        (Platform::LevelZero, PayloadKind::Spirv) => {
            let code = syclbin::payload::spirv::specialize(unit.code, &unit.constants);
            match &*unit.options {
                "" => Ok(code.into_owned()),
                options => wrapped(ImageKind::SPIRV, &code, options),
            }
        }
        (Platform::LevelZero, _) if unit.format == CodeFormat::Native => {
            wrapped(ImageKind::OBJECT, unit.code, "")
        }
        (Platform::Cuda, PayloadKind::Ptx) => Ok([unit.code, b"\0"].concat()),
        (Platform::Cuda, PayloadKind::CudaFatbin) => Ok(unit.code.to_vec()),
        (_, kind) => Err(unsupported(BACKEND, format!("this {kind} code on this device"))),
    }
}

/// Level Zero's plugin takes options and machine code only in an OffloadBinary of one entry.
fn wrapped(kind: ImageKind, code: &[u8], options: &str) -> Result<Vec<u8>> {
    let entry = EntryWriter::new(kind, OffloadKind::SYCL, code)
        .string("triple", "spirv64-intel")
        .string("compile-opts", c_string(BACKEND, options)?);
    let mut bytes = Vec::new();
    let written = OffloadWriter::new(Version::V1).entry(entry).write_to(&mut bytes);
    written.expect("no string holds a NUL, and a vector takes every byte");
    Ok(bytes)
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
        let code = self.kernels.get(symbol);
        let is_esimd = self.kernels.uses_esimd()
            || code.map(KernelCode::resources).unwrap_or_default().simd == Some(1);
        let symbol = Foreign { handle, owner: Box::new(Arc::clone(&self)) };
        Ok(Box::new(Kernel::new(&self.context.device, symbol, code, is_esimd)))
    }

    fn native_code(&self, _index: usize) -> Result<Vec<u8>> {
        let compiled = || unsupported(BACKEND, "reading back code that the driver compiled");
        self.machine_code.clone().ok_or_else(compiled)
    }

    fn globals(&self, symbol: &str) -> Result<Vec<Global>> {
        Ok(Vec::from_iter(self.global(symbol)?))
    }
}
