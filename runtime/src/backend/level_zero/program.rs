//! Programs: one module from SPIR-V, or one for each unit where some are native code.

use std::borrow::Cow;
use std::sync::Arc;

use syclbin::target::CodeFormat;

use super::context::Context;
use super::kernel::Kernel;
use super::module::{Input, Module};
use super::{BACKEND, ocloc, sys};
use crate::Result;
use crate::backend::ffi::{c_string, unsupported};
use crate::backend::{BuildUnit, Global, RawKernel, RawProgram};

const STATIC_LINKING: &str = "ZE_experimental_module_program";
const UNRESOLVED: &str = "error : unresolved external symbol";

pub(super) struct Program {
    modules: Vec<Module>,
    pub(super) context: Arc<Context>,
    log: String,
}

impl Program {
    pub(super) fn build(
        context: Arc<Context>,
        units: &[BuildUnit<'_>],
        link_options: &str,
    ) -> Result<Self> {
        if units.len() > 1 && !link_options.is_empty() {
            return Err(unsupported(BACKEND, "options for a link"));
        }
        let has_native = units.iter().any(|unit| unit.format == CodeFormat::Native);
        let dynamic = units.len() > 1 && (has_native || !context.device.driver.has(STATIC_LINKING));
        let mut log = String::new();
        let inputs = units.iter().map(|unit| input(&context, unit, dynamic, &mut log));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let groups = inputs.chunk_by(|_, _| !dynamic);
        let modules = groups.map(|inputs| Module::new(&context, inputs, &mut log));
        let modules = modules.collect::<Result<Vec<_>>>()?;
        // A module with unresolved imports builds. Linking it alone is what makes that an error.
        if dynamic || modules[0].has_imports()? {
            Module::link(context.api, &modules, &mut log)?;
            // Each module complained of its imports before the link resolved them.
            log = log.split_inclusive('\n').filter(|line| !line.starts_with(UNRESOLVED)).collect();
        }
        Ok(Self { modules, context, log })
    }
}

fn input<'a>(
    context: &Context,
    unit: &BuildUnit<'a>,
    dynamic: bool,
    log: &mut String,
) -> Result<Input<'a>> {
    let (format, code) = match unit.format {
        CodeFormat::Native => (sys::ZE_MODULE_FORMAT_NATIVE, Cow::Borrowed(unit.code)),
        CodeFormat::Spirv => (
            sys::ZE_MODULE_FORMAT_IL_SPIRV,
            syclbin::payload::spirv::specialize(unit.code, &unit.constants),
        ),
        CodeFormat::OpenClC => {
            let spirv = ocloc::compile(unit, context.device.pci_id, log)?;
            (sys::ZE_MODULE_FORMAT_IL_SPIRV, Cow::Owned(spirv))
        }
        CodeFormat::Ptx => return Err(unsupported(BACKEND, "PTX")),
    };
    // Without this option the compiler drops every function that no kernel of the module calls.
    let keep_exports = if dynamic { " -library-compilation" } else { "" };
    let zebin = if context.device.must_ask_for_zebin { " -ze-allow-zebin" } else { "" };
    // A static link joins its inputs' options with nothing between them, so each ends in a space.
    let options = c_string(BACKEND, &format!("{}{keep_exports}{zebin} ", unit.options))?;
    Ok(Input { format, code, options })
}

impl RawProgram for Program {
    fn log(&self) -> &str {
        &self.log
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self.modules.iter().flat_map(|module| module.kernel_names.clone()).collect())
    }

    fn kernel(self: Arc<Self>, symbol: &str) -> Result<Box<dyn RawKernel>> {
        let has_it = |module: &&Module| module.kernel_names.iter().any(|name| name == symbol);
        // If none has it, any module will give the driver's own error.
        let module = self.modules.iter().find(has_it).unwrap_or(&self.modules[0]);
        Ok(Box::new(Kernel::new(Arc::clone(&self), module, symbol)?))
    }

    fn native_code(&self, index: usize) -> Result<Vec<u8>> {
        self.modules.get(index).unwrap_or(&self.modules[0]).native_code()
    }

    fn globals(&self, symbol: &str) -> Result<Vec<Global>> {
        let name = c_string(BACKEND, symbol)?;
        self.modules.iter().filter_map(|module| module.global(&name).transpose()).collect()
    }
}
