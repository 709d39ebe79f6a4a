//! Building, linking and reading back programs.

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use syclbin::target::CodeFormat;

use super::BACKEND;
use super::context::Context;
use super::globals::Globals;
use super::kernel::Kernel;
use super::query::{Answer, ask};
use super::sys::{self, Status, create};
use crate::backend::ffi::{Handle, Owned, append_log, c_string, call, unsupported, with_log};
use crate::backend::{BuildUnit, Global, RawDevice, RawKernel, RawProgram};
use crate::{Error, Result};

/// For callbacks and their data.
const NONE: Handle = Handle::NULL;

/// Stands in for the log where the driver makes no program to hold one.
const REFUSED: &str = "the driver does not take this code, and gives no reason";

pub(super) struct Program {
    pub(super) handle: Owned<Status>,
    pub(super) context: Arc<Context>,
    /// Only for source. Intel's GPU driver calls every parameter of a zebin a pointer.
    pub(super) describes_parameters: bool,
    globals: Globals,
    log: String,
}

impl Program {
    pub(super) fn build(
        context: Arc<Context>,
        units: &[BuildUnit<'_>],
        link_options: &str,
    ) -> Result<Self> {
        let mut program = if let [unit] = units {
            Self::build_alone(&context, unit)?
        } else {
            let objects = units.iter().map(|unit| Self::compile(&context, unit));
            Self::link(&context, &objects.collect::<Result<Vec<_>>>()?, link_options)?
        };
        program.describes_parameters = units.iter().any(|unit| unit.format == CodeFormat::OpenClC);
        if context.device.platform.globals.is_none() {
            program.globals = Globals::out_of_reach(units);
        }
        Ok(program)
    }

    fn build_alone(context: &Arc<Context>, unit: &BuildUnit<'_>) -> Result<Self> {
        let program = Self::create(context, unit)?;
        let options = options(unit)?;
        // SAFETY: the program is alive, and with no callback the call ends before `options` does.
        let built = unsafe {
            let (program, device) = (program.handle.get(), context.device.handle.get());
            call!(context.api, clBuildProgram(program, 1, &device, options.as_ptr(), NONE, NONE))
        };
        program.conclude(built)
    }

    /// # Safety
    /// `handle` is a new program of `context`.
    unsafe fn adopt(context: &Arc<Context>, handle: Handle) -> Self {
        // SAFETY: the caller hands it over.
        let handle = unsafe { Owned::new(handle, context.api.clReleaseProgram) };
        Self {
            handle,
            context: Arc::clone(context),
            describes_parameters: false,
            globals: Globals::default(),
            log: String::new(),
        }
    }

    fn create(context: &Arc<Context>, unit: &BuildUnit<'_>) -> Result<Self> {
        let (api, owner, device) = (context.api, context.handle.get(), context.device.handle.get());
        let code = syclbin::payload::spirv::specialize(unit.code, &unit.constants);
        // A length of zero would mean that the text ends in a NUL.
        let code = if code.is_empty() { b"\n" } else { &*code };
        let (start, size) = (code.as_ptr(), code.len());
        // SAFETY: each call copies `size` bytes, and gives us a new program.
        unsafe {
            let handle = match unit.format {
                CodeFormat::Spirv => create!(api, clCreateProgramWithIL(owner, start.cast(), size)),
                CodeFormat::OpenClC => {
                    create!(api, clCreateProgramWithSource(owner, 1, &start.cast(), &size))
                }
                CodeFormat::Native => create!(
                    api,
                    clCreateProgramWithBinary(owner, 1, &device, &size, &start, ptr::null_mut())
                ),
                CodeFormat::Ptx => Err(unsupported(BACKEND, "PTX")),
            };
            Ok(Self::adopt(context, handle.map_err(|error| with_log(error, REFUSED))?))
        }
    }

    fn compile(context: &Arc<Context>, unit: &BuildUnit<'_>) -> Result<Self> {
        let program = Self::create(context, unit)?;
        if unit.format == CodeFormat::Native {
            let stage: u32 = program.ask_build(sys::CL_PROGRAM_BINARY_TYPE)?.number();
            if stage == sys::CL_PROGRAM_BINARY_TYPE_EXECUTABLE {
                return Err(unsupported(BACKEND, "linking native code"));
            }
            return Ok(program);
        }
        let options = options(unit)?;
        // SAFETY: as for `clBuildProgram`; the list of headers is empty.
        let compiled = unsafe {
            let (program, options) = (program.handle.get(), options.as_ptr());
            call!(
                context.api,
                clCompileProgram(
                    program,
                    1,
                    &context.device.handle.get(),
                    options,
                    0,
                    ptr::null(),
                    ptr::null(),
                    NONE,
                    NONE
                )
            )
        };
        program.conclude(compiled)
    }

    fn link(context: &Arc<Context>, objects: &[Self], options: &str) -> Result<Self> {
        let options = c_string(BACKEND, options)?;
        let inputs: Vec<Handle> = objects.iter().map(|object| object.handle.get()).collect();
        let mut status = Status::default();
        // SAFETY: the inputs are live programs of this context.
        let handle = unsafe {
            (context.api.clLinkProgram)(
                context.handle.get(),
                1,
                &context.device.handle.get(),
                options.as_ptr(),
                inputs.len() as u32,
                inputs.as_ptr(),
                NONE,
                NONE,
                &mut status,
            )
        };
        let linked = status.check("clLinkProgram");
        if handle == Handle::NULL {
            linked.clone().map_err(|error| with_log(error, REFUSED))?;
        }
        // SAFETY: the program is new. A failed link makes one too, to hold the log.
        let mut program = unsafe { Self::adopt(context, handle) };
        for object in objects {
            append_log(&mut program.log, &object.log);
        }
        program.conclude(linked)
    }

    /// Collects the log of the step that ended in `outcome`.
    fn conclude(mut self, outcome: Result<()>) -> Result<Self> {
        let messages = self.ask_build(sys::CL_PROGRAM_BUILD_LOG).map(Answer::text);
        append_log(&mut self.log, &messages.unwrap_or_default());
        outcome.map_err(|error| with_log(error, &self.log))?;
        Ok(self)
    }

    fn ask(&self, key: u32) -> Result<Answer> {
        // SAFETY: the program is alive.
        unsafe { ask!(self.context.api, clGetProgramInfo(self.handle.get(), key)) }
    }

    fn ask_build(&self, key: u32) -> Result<Answer> {
        let device = self.context.device.handle.get();
        // SAFETY: the program and its device are alive.
        unsafe { ask!(self.context.api, clGetProgramBuildInfo(self.handle.get(), device, key)) }
    }
}

fn options(unit: &BuildUnit<'_>) -> Result<CString> {
    match unit.format {
        CodeFormat::OpenClC => c_string(BACKEND, &format!("-cl-kernel-arg-info {}", unit.options)),
        _ => c_string(BACKEND, &unit.options),
    }
}

impl RawProgram for Program {
    fn log(&self) -> &str {
        &self.log
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        match self.ask(sys::CL_PROGRAM_KERNEL_NAMES) {
            // The CPU driver's way to say that a built program has no kernels.
            Err(Error::Driver { code, .. })
                if code == sys::CL_INVALID_PROGRAM_EXECUTABLE.into() =>
            {
                Ok(Vec::new())
            }
            names => Ok(names?.text().split_terminator(';').map(str::to_owned).collect()),
        }
    }

    fn kernel(self: Arc<Self>, symbol: &str) -> Result<Box<dyn RawKernel>> {
        self.globals.check_kernel(symbol)?;
        Ok(Box::new(Kernel::new(&self, symbol)?))
    }

    fn native_code(&self, _index: usize) -> Result<Vec<u8>> {
        if self.context.device.info().profile.family.is_none() {
            let feature = "native code on this driver, whose binaries are in a format of its own";
            return Err(unsupported(BACKEND, feature));
        }
        // Intel's driver answers only once all devices of the context have been built for.
        if self.ask(sys::CL_PROGRAM_DEVICES)?.numbers::<usize>().len() != 1 {
            return Err(unsupported(
                BACKEND,
                "reading back native code in a context of several devices",
            ));
        }
        let size = self.ask(sys::CL_PROGRAM_BINARY_SIZES)?.number();
        if size == 0 {
            return Err(unsupported(BACKEND, "reading back native code on this driver"));
        }
        let mut code = vec![0_u8; size];
        let mut buffers = [code.as_mut_ptr()];
        // SAFETY: the program has one device, whose buffer has the size that the driver gave.
        unsafe {
            let (size, buffers) = (size_of_val(&buffers), buffers.as_mut_ptr().cast());
            let key = sys::CL_PROGRAM_BINARIES;
            call!(
                self.context.api,
                clGetProgramInfo(self.handle.get(), key, size, buffers, ptr::null_mut())
            )
        }?;
        Ok(code)
    }

    fn globals(&self, symbol: &str) -> Result<Vec<Global>> {
        Ok(Vec::from_iter(self.globals.find(self, symbol)?))
    }
}
