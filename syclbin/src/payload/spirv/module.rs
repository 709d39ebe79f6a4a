//! A module's entry points, parameters, linkage and constants, in one pass over its instructions.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};
use spirv::{
    Capability, Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, LinkageType,
    Op, StorageClass,
};

use super::globals::{self, Variable};
use super::grammar::{self, Operand};
use super::instruction::Instruction;
use super::types::{Decorations, Types};
use super::usage::Usage;
use crate::payload::parameter::Value;
use crate::payload::symbols::Linkage;
use crate::payload::{
    Constant, ConstantKind, KernelCode, Parameter, PayloadKind, Symbols, Tie, text,
};
use crate::properties::Aspect;
use crate::region::Region;
use crate::target::extensions;
use crate::{ErrorKind, Result};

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
pub(super) struct Module<'data> {
    extensions: Vec<String>,
    entry_points: Vec<Instruction<'data>>,
    modes: HashMap<(u32, ExecutionMode), Instruction<'data>>,
    /// The bytes of each `OpName` after its ID.
    names: HashMap<u32, &'data [u8]>,
    decorations: HashMap<u32, Decorations>,
    /// The functions and variables that have linkage.
    exports: Vec<(&'data [u8], u32)>,
    imports: Vec<(&'data [u8], u32)>,
    /// Imported variables that no instruction has used so far. They need no definition.
    unused_imports: HashSet<u32>,
    /// The names by which the host finds variables.
    host_names: Vec<(u32, &'data [u8])>,
    /// The pointer type of each variable.
    variables: HashMap<u32, u32>,
    /// The size of each variable in work-group memory.
    local_sizes: HashMap<u32, u64>,
    spec_ids: HashMap<u32, u32>,
    constants: Vec<Constant>,
    is_esimd: bool,
    uses_function_pointers: bool,
    types: Types<'data>,
    usage: Usage,
    functions: HashMap<u32, Function>,
    open_function: Option<(u32, Function)>,
    parameters: Vec<Declared>,
}

impl<'data> Module<'data> {
    /// Its largest tables start at about the size that they reach in a compiler's output, but
    /// never at more than some 50 KB.
    pub(super) fn sized_for(code: Region<'_>) -> Self {
        let count = (code.bytes.len() / 256).clamp(14, 896);
        Self {
            names: HashMap::with_capacity(count),
            decorations: HashMap::with_capacity(count),
            types: Types::with_capacity(count / 4 + 10),
            ..Self::default()
        }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, instruction: Instruction<'data>) -> Result<()> {
        let operand = |index| instruction.operand(index);
        if !self.unused_imports.is_empty() {
            self.note_uses(instruction);
        }
        let Some((id, function)) = &mut self.open_function else {
            return self.declare(instruction);
        };
        self.usage.read(instruction);
        match instruction.op {
            Op::FunctionParameter => {
                self.parameters.push(Declared { type_id: operand(0)?, id: operand(1)? });
                function.parameters.end += 1;
            }
            Op::Label => function.has_body = true,
            Op::FunctionEnd => {
                self.usage.close(*id);
                self.functions.extend(self.open_function.take());
            }
            _ => {}
        }
        Ok(())
    }

    fn note_uses(&mut self, instruction: Instruction<'_>) {
        if !instruction.operands_from(0).any(|word| self.unused_imports.contains(&word)) {
            return;
        }
        let mut operands = Vec::new();
        let is_known =
            grammar::operands(instruction, |_| false, |_| false, &mut operands).is_some();
        for (_, id) in operands.iter().filter(|(kind, _)| !is_known || *kind == Operand::Id) {
            self.unused_imports.remove(id);
        }
    }

    fn declare(&mut self, instruction: Instruction<'data>) -> Result<()> {
        let operand = |index| instruction.operand(index);
        match instruction.op {
            Op::Function => {
                let parameters = self.parameters.len()..self.parameters.len();
                self.open_function = Some((operand(1)?, Function { parameters, has_body: false }));
            }
            Op::Capability => {
                self.uses_function_pointers |=
                    operand(0)? == Capability::FunctionPointersINTEL as u32
            }
            Op::Extension => self.extensions.push(text(instruction.string(0)?)),
            Op::EntryPoint => self.entry_points.push(instruction),
            Op::ExecutionMode | Op::ExecutionModeId => {
                if let Some(mode) = ExecutionMode::from_u32(operand(1)?) {
                    self.modes.insert((operand(0)?, mode), instruction);
                }
            }
            Op::Name => drop(self.names.insert(operand(0)?, instruction.words.tail(8).bytes)),
            Op::Decorate | Op::DecorateString => self.decorate(instruction)?,
            Op::GroupDecorate => {
                let group = self.decorations_of(operand(0)?);
                for target in instruction.operands_from(1) {
                    let own = self.decorations.entry(target).or_default();
                    own.packed |= group.packed;
                    own.by_value |= group.by_value;
                    own.alignment = own.alignment.or(group.alignment);
                }
            }
            Op::TypeStruct => {
                let packed = self.decorations_of(operand(0)?).packed;
                self.types.declare_struct(instruction, packed)?;
            }
            Op::Variable | Op::UntypedVariableKHR => {
                let (id, decorations) = (operand(1)?, self.decorations_of(operand(1)?));
                if operand(2)? == StorageClass::Workgroup as u32 {
                    let size = self.types.pointee(operand(0)?).and_then(|it| self.types.size(it));
                    self.local_sizes.extend(size.map(|size| (id, size as u64)));
                }
                // The driver sets the built-in ones, such as a work-item's id.
                if !decorations.builtin {
                    self.variables.insert(id, operand(0)?);
                    self.unused_imports.extend(decorations.imported.then_some(id));
                }
            }
            _ => {
                self.declare_constant(instruction);
                self.usage.declare(instruction);
                self.types.declare(instruction)?;
            }
        }
        Ok(())
    }

    fn declare_constant(&mut self, instruction: Instruction<'_>) -> Option<()> {
        let mut default: Vec<u8> = match instruction.op {
            Op::SpecConstantTrue => vec![1],
            Op::SpecConstantFalse => vec![0],
            Op::SpecConstant => instruction.operands_from(2).flat_map(u32::to_le_bytes).collect(),
            _ => return None,
        };
        let id = *self.spec_ids.get(&instruction.operand(1).ok()?)?;
        let type_id = instruction.operand(0).ok()?;
        default.truncate(self.types.size(type_id)?);
        let kind = match (instruction.op, self.types.value(type_id)) {
            (Op::SpecConstant, Value::Float(_)) => ConstantKind::Float,
            (Op::SpecConstant, _) => ConstantKind::Integer,
            _ => ConstantKind::Bool,
        };
        self.constants.push(Constant { id, kind, size: default.len(), default });
        Some(())
    }

    fn decorate(&mut self, instruction: Instruction<'data>) -> Result<()> {
        let operand = |index| instruction.operand(index);
        let target = operand(0)?;
        match instruction.decoration() {
            Some(Decoration::CPacked) => self.decorations.entry(target).or_default().packed = true,
            Some(Decoration::FuncParamAttr)
                if operand(2)? == FunctionParameterAttribute::ByVal as u32 =>
            {
                self.decorations.entry(target).or_default().by_value = true;
            }
            Some(Decoration::Alignment) => {
                self.decorations.entry(target).or_default().alignment = operand(2).ok();
            }
            Some(Decoration::LinkageAttributes) => {
                let name = instruction.string(2)?;
                match LinkageType::from_u32(operand(2 + name.len() / 4 + 1)?) {
                    Some(LinkageType::Import) => {
                        self.decorations.entry(target).or_default().imported = true;
                        self.imports.push((name, target));
                    }
                    _ => self.exports.push((name, target)),
                }
            }
            Some(Decoration::BuiltIn) => self.decorations.entry(target).or_default().builtin = true,
            Some(Decoration::SpecId) => drop(self.spec_ids.insert(target, operand(2)?)),
            Some(Decoration::HostAccessINTEL) => {
                self.host_names.push((target, instruction.string(3)?))
            }
            Some(Decoration::VectorComputeFunctionINTEL) => self.is_esimd = true,
            _ => {}
        }
        Ok(())
    }

    fn decorations_of(&self, id: u32) -> Decorations {
        self.decorations.get(&id).copied().unwrap_or_default()
    }

    /// `end` is the place after the last instruction.
    pub(super) fn finish(mut self, end: Region<'_>) -> Result<Symbols> {
        if self.open_function.is_some() {
            return Err(end.error(ErrorKind::OutOfBounds, 0, "SPIR-V ends inside a function"));
        }
        let mut symbols = Symbols::new(PayloadKind::Spirv, self.kernels()?, self.linkage());
        let is_lost = |(_, id): &&(_, u32)| !self.variables.contains_key(id);
        if self.functions.is_empty()
            && let Some((name, _)) = self.exports.iter().find(is_lost)
        {
            let message = format!("SPIR-V ends before it defines its export {:?}", text(name));
            return Err(end.error(ErrorKind::OutOfBounds, 0, message));
        }
        let kernels = || self.entry_points.iter().filter_map(|entry| entry.operand(1).ok());
        let exports = || self.exports.iter().map(|&(_, id)| id);
        let imports = self.imports.iter().map(|&(name, id)| (id, name)).collect();
        let esimd = self.is_esimd.then_some(Aspect::ESIMD);
        symbols.aspects = self.usage.aspects(kernels()).into_iter().chain(esimd).collect();
        symbols.export_aspects = self.usage.aspects(exports());
        symbols.ties = self.usage.ties(kernels().chain(exports()), &imports);
        let rare = self.extensions.iter().filter(|name| !extensions::is_on_all_gpus(name));
        symbols.ties.extend(BTreeSet::from_iter(rare.cloned().map(Tie::Extension)));
        symbols.uses_function_pointers = self.uses_function_pointers;
        symbols.local_memory = self.local_memory();
        let is_kernel =
            |entry: &Instruction<'_>| entry.operand(0) == Ok(ExecutionModel::Kernel as u32);
        symbols.has_shaders = !self.entry_points.iter().all(is_kernel);
        self.add_globals(&mut symbols);
        self.constants.sort_by_key(|constant| constant.id);
        self.constants.dedup_by_key(|constant| constant.id);
        (symbols.constants, symbols.extensions) = (self.constants, self.extensions);
        Ok(symbols)
    }

    /// The most work-group memory that one kernel is seen to declare. Only from version 1.4 on does
    /// an entry point list its variables, and a driver may still drop some.
    fn local_memory(&self) -> u64 {
        let all = || self.local_sizes.values().copied();
        if self.entry_points.len() == 1 || self.local_sizes.is_empty() {
            return all().fold(0, u64::saturating_add);
        }
        let listed = self.entry_points.iter().filter_map(|entry| {
            let variables = entry.operands_from(3 + entry.string(2).ok()?.len() / 4);
            let sizes = variables.filter_map(|id| self.local_sizes.get(&id).copied());
            Some(sizes.fold(0, u64::saturating_add))
        });
        listed.chain(all()).max().unwrap_or(0)
    }

    fn linkage(&self) -> Linkage {
        let names = |linked: &[(&[u8], u32)], is_wanted: &dyn Fn(&u32) -> bool| {
            linked.iter().filter(|(_, id)| is_wanted(id)).map(|(name, _)| text(name)).collect()
        };
        let has_body = |id: &u32| self.functions.get(id).map(|function| function.has_body);
        let is_variable =
            |id: &u32| self.variables.contains_key(id) && !self.unused_imports.contains(id);
        Linkage {
            exports: names(&self.exports, &|id| has_body(id) == Some(true)),
            variables: names(&self.exports, &is_variable),
            imports: names(&self.imports, &|id| has_body(id) == Some(false) || is_variable(id)),
        }
    }

    fn add_globals(&self, symbols: &mut Symbols) {
        if self.variables.is_empty() {
            return;
        }
        let mut linked: HashMap<u32, &[u8]> = self.exports.iter().map(|&(n, id)| (id, n)).collect();
        let mut seen = HashSet::default();
        for &(id, name) in &self.host_names {
            let Some(&pointer_type) = self.variables.get(&id) else { continue };
            if self.decorations_of(id).imported || !seen.insert(id) {
                continue;
            }
            let symbol = linked.remove(&id).or_else(|| until_nul(self.names.get(&id)?));
            match globals::describe(Variable { name, symbol, pointer_type }, &self.types) {
                Some(global) => symbols.globals.push(global),
                None => symbols.unclear_globals.push(text(name)),
            }
        }
        // Without Intel's extension, a global that is behind a pointer has only its shape.
        let is_behind_pointer = |id: &u32| {
            let whole = self.variables.get(id).and_then(|&pointer| self.types.pointee(pointer));
            whole.is_some_and(|whole| globals::starts_with_pointer(whole, &self.types))
        };
        let unnamed =
            self.exports.iter().filter(|(_, id)| !seen.contains(id) && is_behind_pointer(id));
        symbols.unclear_globals.extend(unnamed.map(|(name, _)| text(name)));
    }

    fn kernels(&mut self) -> Result<Vec<KernelCode>> {
        let exported: HashMap<&[u8], u32> = self.exports.iter().copied().collect();
        let mut signatures: HashMap<u32, Arc<[Parameter]>> = HashMap::default();
        let mut kernels = Vec::with_capacity(self.entry_points.len());
        for entry_point in self.entry_points.clone() {
            let (id, name) = (entry_point.operand(1)?, entry_point.string(2)?);
            if !self.functions.contains_key(&id) {
                let message = format!("entry point {:?} has no function", text(name));
                return Err(entry_point.malformed(message));
            }
            let wrapped = exported.get(name).copied().unwrap_or(id);
            let parameters = signatures.entry(id).or_insert_with(|| self.signature(id, wrapped));
            let size = self.mode(id, ExecutionMode::LocalSize);
            let sub_group_size = self.mode(id, ExecutionMode::SubgroupSize).map(|[size]| size);
            let limit = self.mode(id, ExecutionMode::MaxWorkgroupSizeINTEL);
            kernels.push(KernelCode {
                parameters: Some(Arc::clone(parameters)),
                work_group_size: size.or_else(|| self.mode(id, ExecutionMode::LocalSizeId)),
                sub_group_size: sub_group_size.filter(|_| !self.is_esimd),
                ..KernelCode::new(name, None).limited_to(limit)
            });
        }
        Ok(kernels)
    }

    /// An entry point often just calls `wrapped`, whose parameters have the names.
    fn signature(&mut self, function: u32, wrapped: u32) -> Arc<[Parameter]> {
        let range = |id| self.functions.get(&id).map_or(0..0, |found| found.parameters.clone());
        let (own, wrapped) = (&self.parameters[range(function)], &self.parameters[range(wrapped)]);
        let mut signature = Vec::with_capacity(own.len());
        for (index, declared) in own.iter().enumerate() {
            // A name is used up, so that a repeated ID cannot multiply it.
            let mut name_of = |declared: &Declared| until_nul(self.names.remove(&declared.id)?);
            let name = name_of(declared).or_else(|| name_of(wrapped.get(index)?));
            let decorations = self.decorations_of(declared.id);
            let pointee = self.types.pointee(declared.type_id).filter(|_| decorations.by_value);
            let type_name = self.names.get(&pointee.unwrap_or(declared.type_id));
            let type_name = type_name.copied().unwrap_or_default();
            let parameter = self.types.parameter(declared.type_id, decorations);
            signature.push(parameter.named(name).of_type(type_name));
        }
        signature.into()
    }

    /// The numbers that an execution mode of `function` has.
    fn mode<const N: usize>(&self, function: u32, mode: ExecutionMode) -> Option<[u32; N]> {
        let instruction = self.modes.get(&(function, mode))?;
        let numbers = instruction.operands_from(2).take(N).map(|word| match instruction.op {
            Op::ExecutionModeId => self.types.constant(word)?.try_into().ok(),
            _ => Some(word),
        });
        numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
    }
}

fn until_nul(bytes: &[u8]) -> Option<&[u8]> {
    Some(&bytes[..memchr::memchr(0, bytes)?])
}
