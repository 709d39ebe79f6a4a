//! Finds device globals, or keeps kernels from them on a driver that cannot.

use std::sync::OnceLock;

use foldhash::HashMap;
use syclbin::names::display_name;
use syclbin::payload::{Member, Payload, Symbols, spirv};
use syclbin::target::CodeFormat;

use super::program::Program;
use super::{BACKEND, sys};
use crate::Result;
use crate::backend::ffi::{c_string, unreadable, unsupported};
use crate::backend::{BuildUnit, Global, RawProgram};

/// What one program knows of its globals.
#[derive(Default)]
pub(super) struct Globals {
    /// Each one's symbol by its name, once a name has found nothing.
    symbols: OnceLock<Result<HashMap<String, String>>>,
    /// Its SPIR-V, if that has globals which the driver cannot find.
    out_of_reach: Vec<Vec<u8>>,
}

impl Globals {
    /// For a driver that cannot find any.
    pub(super) fn out_of_reach(units: &[BuildUnit<'_>]) -> Self {
        let modules = units.iter().filter(|unit| unit.format == CodeFormat::Spirv);
        let modules = modules.map(|unit| unit.code);
        let has_any = modules.clone().any(has_globals);
        let out_of_reach = modules.filter(|_| has_any).map(<[u8]>::to_vec).collect();
        Self { out_of_reach, ..Self::default() }
    }

    /// Refuses a kernel that may use a global to which we could give no memory and no value.
    pub(super) fn check_kernel(&self, symbol: &str) -> Result<()> {
        let modules = &self.out_of_reach;
        let reached = modules.iter().find_map(|module| spirv::reached_by(module, symbol));
        let may_use = match reached {
            Some(code) => {
                let calls_out = !code.imports().is_empty() || code.uses_function_pointers();
                shows_globals(&code) || calls_out
            }
            None => !modules.is_empty(),
        };
        let feature =
            || format!("device globals on this driver, which {} uses", display_name(symbol));
        if may_use { Err(unsupported(BACKEND, feature())) } else { Ok(()) }
    }

    /// Intel's CPU driver knows a global by its name, and its GPU driver only by its symbol.
    pub(super) fn find(&self, program: &Program, name: &str) -> Result<Option<Global>> {
        if let Some(global) = ask(program, name)? {
            return Ok(Some(global));
        }
        let symbols = self.symbols.get_or_init(|| symbols(program));
        let symbol = symbols.as_ref().map_err(Clone::clone)?.get(name);
        symbol.map_or(Ok(None), |symbol| ask(program, symbol))
    }
}

fn has_globals(module: &[u8]) -> bool {
    let members = Payload::new(module).members().unwrap_or_default();
    members.iter().filter_map(|member| member.symbols().ok()?).any(|code| shows_globals(&code))
}

fn shows_globals(code: &Symbols) -> bool {
    !code.globals().is_empty() || !code.unclear_globals().is_empty()
}

fn symbols(program: &Program) -> Result<HashMap<String, String>> {
    if !program.context.device.is_intel_gpu() {
        return Ok(HashMap::default());
    }
    let code = program.native_code(0)?;
    let members = Payload::new(&code).members().map_err(unreadable(BACKEND))?;
    let tables = members.iter().map(Member::global_symbols).collect::<Result<Vec<_>, _>>();
    Ok(tables.map_err(unreadable(BACKEND))?.into_iter().flatten().collect())
}

fn ask(program: &Program, name: &str) -> Result<Option<Global>> {
    let device = &program.context.device;
    let Some(extension) = &device.platform.globals else { return Ok(None) };
    let (name, mut global) = (c_string(BACKEND, name)?, Global::default());
    // SAFETY: the handles are alive, and the outputs have the declared types.
    let status = unsafe {
        (extension.clGetDeviceGlobalVariablePointerINTEL)(
            device.handle.get(),
            program.handle.get(),
            name.as_ptr(),
            &mut global.size,
            &mut global.address,
        )
    };
    if status.0 == sys::CL_INVALID_ARG_VALUE {
        return Ok(None);
    }
    status.check("clGetDeviceGlobalVariablePointerINTEL").map(|()| Some(global))
}
