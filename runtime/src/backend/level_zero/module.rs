//! One driver module: a native binary, or SPIR-V inputs that are linked statically.

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::ptr;

use super::context::Context;
use super::sys::{self, Api, Status};
use crate::Result;
use crate::backend::Global;
use crate::backend::ffi::{Handle, Owned, append_log, call, fetch, list, text, text_at, with_log};

/// A unit in a form that the driver takes.
pub(super) struct Input<'a> {
    pub(super) format: u32,
    pub(super) code: Cow<'a, [u8]>,
    pub(super) options: CString,
}

/// It must not outlive its context.
pub(super) struct Module {
    pub(super) handle: Owned<Status>,
    pub(super) kernel_names: Vec<String>,
    api: &'static Api,
}

impl Module {
    /// Succeeds even if some imports are unresolved. `inputs` is not empty.
    pub(super) fn new(context: &Context, inputs: &[Input<'_>], log: &mut String) -> Result<Self> {
        let api = context.api;
        let sizes: Vec<_> = inputs.iter().map(|input| input.code.len()).collect();
        let codes: Vec<_> = inputs.iter().map(|input| input.code.as_ptr()).collect();
        let options: Vec<_> = inputs.iter().map(|input| input.options.as_ptr()).collect();
        let several = sys::ze_module_program_exp_desc_t {
            count: inputs.len() as u32,
            inputSizes: sizes.as_ptr(),
            pInputModules: codes.as_ptr(),
            pBuildFlags: options.as_ptr(),
            ..Default::default()
        };
        let description = sys::ze_module_desc_t {
            pNext: if inputs.len() > 1 { (&raw const several).cast() } else { ptr::null() },
            format: inputs[0].format,
            inputSize: sizes[0],
            pInputModule: codes[0],
            pBuildFlags: options[0],
            ..Default::default()
        };
        let (owner, device, mut module) =
            (context.handle.get(), context.device.handle, Handle::NULL);
        // SAFETY: all that the description points to outlives the call, and the module is ours.
        let handle = unsafe {
            logged(api, log, |log| {
                call!(api, zeModuleCreate(owner, device, &description, &mut module, log))
            })?;
            Owned::new(module, api.zeModuleDestroy)
        };
        // SAFETY: `list` passes a buffer of the length that it states.
        let names = list(|_, items, count| unsafe {
            call!(api, zeModuleGetKernelNames(module, count, items))
        })?;
        // SAFETY: the names are C strings that live as long as the module.
        let kernel_names = names.into_iter().filter_map(|name| unsafe { text_at(name) }).collect();
        Ok(Self { handle, kernel_names, api })
    }

    /// Resolves each module's imports, or fails with a log that names the missing ones.
    pub(super) fn link(api: &Api, modules: &[Self], log: &mut String) -> Result<()> {
        let mut handles: Vec<_> = modules.iter().map(|module| module.handle.get()).collect();
        // SAFETY: the modules are alive, and none has a kernel yet.
        unsafe {
            logged(api, log, |log| {
                call!(api, zeModuleDynamicLink(handles.len() as u32, handles.as_mut_ptr(), log))
            })
        }
    }

    pub(super) fn has_imports(&self) -> Result<bool> {
        // SAFETY: the module is alive.
        let properties: sys::ze_module_properties_t =
            unsafe { fetch!(self.api, zeModuleGetProperties(self.handle.get())) }?;
        Ok(properties.flags & sys::ZE_MODULE_PROPERTY_FLAG_IMPORTS != 0)
    }

    pub(super) fn native_code(&self) -> Result<Vec<u8>> {
        // SAFETY: `sized` passes a buffer of the size that the driver asked for.
        sized(|size, buffer| unsafe {
            call!(self.api, zeModuleGetNativeBinary(self.handle.get(), size, buffer))
        })
    }

    pub(super) fn global(&self, name: &CStr) -> Result<Option<Global>> {
        let mut global = Global::default();
        // SAFETY: the module is alive, and the outputs have the declared types.
        let status = unsafe {
            let find = self.api.zeModuleGetGlobalPointer;
            find(self.handle.get(), name.as_ptr(), &mut global.size, &mut global.address)
        };
        match status.0 {
            // Each says that it is absent: for old drivers, for native code, and for SPIR-V.
            sys::ZE_RESULT_ERROR_INVALID_ARGUMENT
            | sys::ZE_RESULT_ERROR_INVALID_GLOBAL_NAME
            | sys::ZE_RESULT_ERROR_UNSUPPORTED_FEATURE => Ok(None),
            _ => status.check("zeModuleGetGlobalPointer").map(|()| Some(global)),
        }
    }
}

/// Calls `fill` for the size, then for the bytes.
fn sized(fill: impl Fn(*mut usize, *mut u8) -> Result<()>) -> Result<Vec<u8>> {
    let mut size = 0;
    fill(&mut size, ptr::null_mut())?;
    let mut bytes = vec![0; size];
    fill(&mut size, bytes.as_mut_ptr())?;
    Ok(bytes)
}

/// Runs a build step and adds its messages to `log`, all of which goes into its error.
///
/// # Safety
/// `step` leaves a new build log behind its argument, or nothing.
unsafe fn logged(
    api: &Api,
    log: &mut String,
    step: impl FnOnce(*mut Handle) -> Result<()>,
) -> Result<()> {
    let mut handle = Handle::NULL;
    let outcome = step(&mut handle);
    if handle != Handle::NULL {
        // SAFETY: the log is ours, and `sized` passes a buffer of the size that it needs.
        let messages = unsafe {
            let owned = Owned::new(handle, api.zeModuleBuildLogDestroy);
            sized(|size, buffer| {
                call!(api, zeModuleBuildLogGetString(owned.get(), size, buffer.cast()))
            })
        };
        append_log(log, &text(&messages.unwrap_or_default()));
    }
    outcome.map_err(|error| with_log(error, log))
}
