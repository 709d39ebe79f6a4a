//! Programs of Intel's OpenCL CPU driver: a host object in `.ocl.obj`, described by `.ocl.meta`.
//!
//! The description has no published layout. Only the start of each kernel's record is read, and
//! its parameters are believed only if they add up.

use binrw::BinRead;
use foldhash::HashSet;

use super::parameter::{Space, Value};
use super::{KernelCode, Parameter, Symbols};
use crate::Result;
use crate::elf::{Elf, Identity, Symbol};
use crate::region::{Record, Region};

/// The prefix of the vectorised copies of a kernel.
const VECTOR_VARIANT: &[u8] = b"_ZGV";

#[derive(BinRead)]
struct Argument {
    kind: u32,
    size: u64,
    offset: u32,
}

impl Record for Argument {
    const SIZE: u64 = 16;
}

pub(super) fn symbols(code: Region<'_>) -> Result<Option<Symbols>> {
    let elf = Elf::parse(code)?;
    let (Some(object), Some(meta)) = (elf.named(".ocl.obj")?, elf.named(".ocl.meta")?) else {
        return Ok(None);
    };
    if Identity::of(object.bytes).is_none() {
        return Ok(None);
    }
    let mut table = Elf::parse(object)?.symbols()?;
    // What is undefined comes from the driver: it builds no program with unresolved imports.
    table.retain(|symbol| symbol.is_defined && !symbol.name.starts_with(VECTOR_VARIANT));
    Ok(Some(Symbols::with_table(kernels(meta, &table), &table)))
}

/// A kernel's record starts with its name: a u32 length, the text and a NUL.
fn kernels(meta: Region<'_>, table: &[Symbol<'_>]) -> Vec<KernelCode> {
    let functions = table.iter().filter(|symbol| symbol.is_function);
    let mut functions: HashSet<&[u8]> = functions.map(|symbol| symbol.name).collect();
    let mut kernels = Vec::new();
    let mut offset = 0;
    while let Ok(name) = meta.c_string(offset, "a name") {
        let size = name.len() as u64 + 1;
        let is_counted = || {
            let count = offset.checked_sub(4).and_then(|at| meta.read::<u32>(at, "a length").ok());
            count.map(u64::from) == Some(size)
        };
        let is_kernel = !name.is_empty() && is_counted() && functions.remove(name);
        offset += size;
        if is_kernel {
            let parameters = parameters(meta.tail(offset));
            offset += parameters.as_ref().map_or(0, |all| all.len() as u64 * Argument::SIZE);
            kernels.push(KernelCode::new(name, parameters));
        }
    }
    kernels
}

/// After the name come 8 bytes, a count, the arguments, and the size of them all.
fn parameters(record: Region<'_>) -> Option<Vec<Parameter>> {
    const MAX_PARAMETERS: u32 = 4096;
    let count = record.read::<u32>(8, "a count").ok().filter(|&count| count <= MAX_PARAMETERS)?;
    let table = record.table::<Argument>(12, count.into(), "arguments").ok()?;
    let mut end = 0;
    let mut parameters = Vec::new();
    for offset in (0..table.len()).step_by(Argument::SIZE as usize) {
        let argument: Argument = table.read(offset, "an argument").ok()?;
        let parameter = argument.parameter()?;
        if u64::from(argument.offset) < end {
            return None;
        }
        end = u64::from(argument.offset) + parameter.size().unwrap_or(0) as u64;
        parameters.push(parameter);
    }
    let total: u32 = record.read(12 + table.len(), "a size").ok()?;
    (end <= total.into()).then_some(parameters)
}

impl Argument {
    fn parameter(&self) -> Option<Parameter> {
        let pointer = |space| Parameter::pointer(space, Value::Untyped, 8);
        Some(match (self.kind, u16::try_from(self.size).ok()?) {
            (0 | 1, size @ (1 | 2 | 4 | 8)) => Parameter::integer(size),
            (2 | 3, size @ (2 | 4 | 8)) => Parameter::float(size),
            (7, size) => Parameter::by_value(Value::Struct, Some(size.into())),
            (8, _) => pointer(Space::Local),
            (9, _) => pointer(Space::Global),
            (10, _) => pointer(Space::Constant),
            _ => return None,
        })
    }
}
