//! SPIR-V: entry points, their parameters and linkage, in one pass over the instructions.

pub(super) mod digest;
mod grammar;
mod instruction;
pub(super) mod measure;
mod specialize;
mod types;
mod unify;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use instruction::{Instruction, op};
pub use specialize::specialize;
use types::Types;
pub use unify::unify_globals;

use super::symbols::Linkage;

use super::{KernelCode, Parameter, Symbols, text};
use crate::Result;
use crate::region::Region;

const MAGIC: u32 = 0x0723_0203;
const HEADER_SIZE: u64 = 20;

const MODE_LOCAL_SIZE: u32 = 17;
const MODE_LOCAL_SIZE_ID: u32 = 38;
const DECORATION_PACKED: u32 = 10;
const DECORATION_PARAMETER_ATTRIBUTE: u32 = 38;
const DECORATION_LINKAGE: u32 = 41;
const DECORATION_ALIGNMENT: u32 = 44;
const ATTRIBUTE_BY_VALUE: u32 = 2;
const LINKAGE_IMPORT: u32 = 1;

pub(super) fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes()) || is_big_endian(bytes)
}

fn is_big_endian(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_be_bytes())
}

pub(super) fn version(bytes: &[u8]) -> Option<(u8, u8)> {
    match *bytes.get(5..7).filter(|_| has_magic(bytes))? {
        [major, minor] if is_big_endian(bytes) => Some((major, minor)),
        [minor, major] => Some((major, minor)),
        _ => None,
    }
}

pub(super) fn symbols(code: Region<'_>) -> Result<Symbols> {
    if is_big_endian(code.bytes) {
        let mut swapped = code.bytes.to_vec();
        swapped.chunks_exact_mut(4).for_each(<[u8]>::reverse);
        return symbols(Region { bytes: &swapped, start: code.start });
    }
    code.slice(0, HEADER_SIZE, "the SPIR-V header")?;
    let mut module = Module::default();
    let mut rest = code.tail(HEADER_SIZE);
    while rest.len() > 0 {
        let instruction = Instruction::first(rest)?;
        module.read(instruction)?;
        rest = rest.tail(instruction.size());
    }
    if module.open_function.is_some() {
        return Err(rest.error(crate::ErrorKind::OutOfBounds, 0, "SPIR-V ends inside a function"));
    }
    module.into_symbols()
}

/// The decorations that change a type's layout or how a parameter is passed.
#[derive(Clone, Copy, Default)]
struct Decorations {
    packed: bool,
    by_value: bool,
    alignment: Option<u32>,
}

#[derive(Clone, Default)]
struct Function {
    /// Its part of [`Module::parameters`].
    parameters: Range<usize>,
    has_body: bool,
}

#[derive(Clone, Copy)]
struct Declared {
    type_id: u32,
    id: u32,
}

#[derive(Default)]
struct Module<'data> {
    entry_points: Vec<Instruction<'data>>,
    local_sizes: HashMap<u32, Instruction<'data>>,
    names: HashMap<u32, Instruction<'data>>,
    decorations: HashMap<u32, Decorations>,
    exports: Vec<(&'data [u8], u32)>,
    imports: Vec<(&'data [u8], u32)>,
    types: Types,
    functions: HashMap<u32, Function>,
    open_function: Option<(u32, Function)>,
    parameters: Vec<Declared>,
}

impl<'data> Module<'data> {
    fn read(&mut self, instruction: Instruction<'data>) -> Result<()> {
        let operand = |index| instruction.operand(index);
        match (instruction.opcode, &mut self.open_function) {
            (op::FUNCTION_PARAMETER, Some((_, function))) => {
                self.parameters.push(Declared { type_id: operand(0)?, id: operand(1)? });
                function.parameters.end += 1;
            }
            (op::LABEL, Some((_, function))) => function.has_body = true,
            (op::FUNCTION_END, open) => self.functions.extend(open.take()),
            (_, Some(_)) => {}
            (op::FUNCTION, open) => {
                let parameters = self.parameters.len()..self.parameters.len();
                *open = Some((operand(1)?, Function { parameters, has_body: false }));
            }
            _ => self.declare(instruction)?,
        }
        Ok(())
    }

    fn declare(&mut self, instruction: Instruction<'data>) -> Result<()> {
        let operand = |index| instruction.operand(index);
        match instruction.opcode {
            op::ENTRY_POINT => self.entry_points.push(instruction),
            op::EXECUTION_MODE | op::EXECUTION_MODE_ID => {
                if matches!(operand(1)?, MODE_LOCAL_SIZE | MODE_LOCAL_SIZE_ID) {
                    self.local_sizes.insert(operand(0)?, instruction);
                }
            }
            op::NAME => drop(self.names.insert(operand(0)?, instruction)),
            op::DECORATE => self.decorate(instruction)?,
            op::GROUP_DECORATE => {
                let group = self.decorations_of(operand(0)?);
                for target in instruction.operands_from(1) {
                    let own = self.decorations.entry(target).or_default();
                    own.packed |= group.packed;
                    own.by_value |= group.by_value;
                    own.alignment = own.alignment.or(group.alignment);
                }
            }
            op::TYPE_STRUCT => {
                let packed = self.decorations_of(operand(0)?).packed;
                self.types.declare_struct(instruction, packed)?;
            }
            _ => self.types.declare(instruction)?,
        }
        Ok(())
    }

    fn decorate(&mut self, instruction: Instruction<'data>) -> Result<()> {
        let target = instruction.operand(0)?;
        match instruction.operand(1)? {
            DECORATION_PACKED => self.decorations.entry(target).or_default().packed = true,
            DECORATION_PARAMETER_ATTRIBUTE if instruction.operand(2)? == ATTRIBUTE_BY_VALUE => {
                self.decorations.entry(target).or_default().by_value = true;
            }
            DECORATION_ALIGNMENT => {
                self.decorations.entry(target).or_default().alignment = instruction.operand(2).ok();
            }
            DECORATION_LINKAGE => {
                let name = instruction.string(2)?;
                match instruction.operand(2 + name.len() / 4 + 1)? {
                    LINKAGE_IMPORT => self.imports.push((name, target)),
                    _ => self.exports.push((name, target)),
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn decorations_of(&self, id: u32) -> Decorations {
        self.decorations.get(&id).copied().unwrap_or_default()
    }

    fn into_symbols(mut self) -> Result<Symbols> {
        let exported: HashMap<&[u8], u32> = self.exports.iter().copied().collect();
        let mut signatures: HashMap<u32, Arc<[Parameter]>> = HashMap::default();
        let mut kernels = Vec::with_capacity(self.entry_points.len());
        for entry_point in std::mem::take(&mut self.entry_points) {
            let (id, name) = (entry_point.operand(1)?, entry_point.string(2)?);
            if !self.functions.contains_key(&id) {
                let message = format!("entry point {:?} has no function", text(name));
                return Err(entry_point.malformed(message));
            }
            let wrapped = exported.get(name).copied().unwrap_or(id);
            let parameters = signatures.entry(id).or_insert_with(|| self.signature(id, wrapped));
            let parameters = Some(Arc::clone(parameters));
            let work_group_size = self.work_group_size(id);
            kernels.push(KernelCode { parameters, work_group_size, ..KernelCode::new(name, None) });
        }
        let functions = |linked: &[(&[u8], u32)], has_body: bool| -> Vec<String> {
            let fits = |id: &u32| self.functions.get(id).is_some_and(|f| f.has_body == has_body);
            linked.iter().filter(|(_, id)| fits(id)).map(|(name, _)| text(name)).collect()
        };
        let (exports, imports) = (functions(&self.exports, true), functions(&self.imports, false));
        Ok(Symbols::new(kernels, Linkage { exports, imports, variables: Vec::new() }))
    }

    /// An entry point often just calls `wrapped`, whose parameters have the names.
    fn signature(&mut self, function: u32, wrapped: u32) -> Arc<[Parameter]> {
        let range = |id| self.functions.get(&id).map_or(0..0, |found| found.parameters.clone());
        let (own, wrapped) = (&self.parameters[range(function)], &self.parameters[range(wrapped)]);
        let mut signature = Vec::with_capacity(own.len());
        for (index, declared) in own.iter().enumerate() {
            // A name is used up, so that a repeated ID cannot multiply it.
            let mut name_of = |declared: &Declared| self.names.remove(&declared.id)?.string(1).ok();
            let name = name_of(declared).or_else(|| name_of(wrapped.get(index)?));
            let decorations = self.decorations_of(declared.id);
            signature.push(self.types.parameter(declared.type_id, decorations).named(name));
        }
        signature.into()
    }

    fn work_group_size(&self, function: u32) -> Option<[u32; 3]> {
        let mode = self.local_sizes.get(&function)?;
        let extent = |index| match (mode.opcode, mode.operand(index).ok()?) {
            (op::EXECUTION_MODE_ID, id) => self.types.constant(id)?.try_into().ok(),
            (_, literal) => Some(literal),
        };
        Some([extent(2)?, extent(3)?, extent(4)?])
    }
}
