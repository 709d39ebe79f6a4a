//! A fingerprint for each kernel and export that stays the same when the rest of its module changes.
//!
//! It covers all that a function uses: types, constants, variables, decorations and callees. IDs
//! are numbered afresh. Whatever is not understood, debug instructions included, has no digest, and
//! nor has anything that uses it.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use spirv::{Op, StorageClass};

use super::grammar::{self, Operand};
use super::instruction::Instruction;
use crate::fingerprint;
use crate::region::Region;

pub(in crate::payload) fn by_symbol(code: Region<'_>) -> HashMap<&[u8], u64> {
    let mut module = Module::default();
    for instruction in Instruction::all(code) {
        if module.read(instruction).is_none()
            && let Some(open) = &mut module.open
        {
            open.is_understood = false;
        }
    }
    let mut digests = HashMap::default();
    let mut symbols = HashMap::default();
    // Entry points come first in a module, and outrank a function of the same name.
    for &(id, name) in &module.symbols {
        symbols.entry(name).or_insert_with(|| module.with_callees(id, &mut digests));
    }
    symbols.into_iter().filter_map(|(name, digest)| Some((name, digest?))).collect()
}

#[derive(Default)]
struct Module<'data> {
    symbols: Vec<(u32, &'data [u8])>,
    names: HashMap<u32, &'data [u8]>,
    /// The sum of the fingerprints of an ID's decorations and execution modes.
    annotations: HashMap<u32, u64>,
    /// Annotations whose operands are IDs, which may have yet to be defined.
    late_annotations: HashMap<u32, Vec<Instruction<'data>>>,
    globals: HashMap<u32, u64>,
    /// 64-bit integer types, and values of them.
    wide: HashSet<u32>,
    opencl: Option<u32>,
    last_global: u32,
    /// Each function's own digest and its callees.
    functions: HashMap<u32, (u64, Vec<u32>)>,
    open: Option<Function>,
    operands: Vec<(Operand, u32)>,
}

#[derive(Default)]
struct Function {
    id: u32,
    digest: u64,
    callees: Vec<u32>,
    /// The IDs by first use, and whether each is known to be defined.
    ids: HashMap<u32, (usize, bool)>,
    is_understood: bool,
}

impl<'data> Module<'data> {
    fn read(&mut self, instruction: Instruction<'data>) -> Option<()> {
        let operand = |index: usize| instruction.operands_from(index).next();
        self.symbols.extend(instruction.symbol());
        match instruction.op {
            Op::Name => drop(self.names.insert(operand(0)?, instruction.string(1).ok()?)),
            Op::Decorate | Op::DecorateString | Op::MemberDecorate | Op::ExecutionMode => {
                let words = instruction.operands_from(1).map(u64::from);
                self.annotate(operand(0)?, words.fold(instruction.opcode.into(), mix));
            }
            Op::DecorateId | Op::ExecutionModeId => {
                self.late_annotations.entry(operand(0)?).or_default().push(instruction);
            }
            Op::GroupDecorate => {
                let group = self.annotation(operand(0)?)?;
                instruction.operands_from(1).for_each(|target| self.annotate(target, group));
            }
            Op::TypeForwardPointer => drop(self.globals.insert(operand(0)?, operand(1)?.into())),
            Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL => {
                self.globals.remove(&self.last_global);
            }
            Op::FunctionEnd => {
                let open = self.open.take()?;
                if open.is_understood && open.ids.values().all(|&(_, is_defined)| is_defined) {
                    self.functions.insert(open.id, (open.digest, open.callees));
                }
            }
            Op::Function => {
                self.open =
                    Some(Function { id: operand(1)?, is_understood: true, ..Function::default() });
                self.local(instruction)?;
            }
            _ if self.open.is_some() => self.local(instruction)?,
            _ => self.global(instruction)?,
        }
        Some(())
    }

    fn annotate(&mut self, id: u32, print: u64) {
        let sum = self.annotations.entry(id).or_default();
        *sum = sum.wrapping_add(print);
    }

    fn annotation(&mut self, id: u32) -> Option<u64> {
        for late in self.late_annotations.remove(&id).unwrap_or_default() {
            let mut used = late.operands_from(2).map(|id| self.globals.get(&id).copied());
            let print =
                used.try_fold(late.operand(1).ok()?.into(), |print, used| Some(mix(print, used?)));
            self.annotate(id, print?);
        }
        Some(self.annotations.get(&id).copied().unwrap_or(0))
    }

    /// Sorts out the operands, and returns the result's ID and the start of a fingerprint.
    fn decode(&mut self, instruction: Instruction<'_>) -> Option<(Option<u32>, u64)> {
        let (is_wide, is_opencl) = (|id| self.wide.contains(&id), |id| self.opencl == Some(id));
        grammar::operands(instruction, is_wide, is_opencl, &mut self.operands)?;
        let result = match (instruction.op, &self.operands[..]) {
            (Op::TypeInt, &[(_, id), (_, 64), ..]) => self.wide.insert(id).then_some(id),
            (_, &[(_, kind), (Operand::Result, id), ..]) => {
                self.wide.extend(self.wide.contains(&kind).then_some(id));
                Some(id)
            }
            (_, &[(Operand::Result, id), ..]) => Some(id),
            _ => None,
        };
        let annotation = result.map_or(Some(0), |id| self.annotation(id))?;
        Some((result, fingerprint::of((instruction.opcode, instruction.size(), annotation))))
    }

    fn global(&mut self, instruction: Instruction<'data>) -> Option<()> {
        let (id, mut digest) = self.decode(instruction)?;
        let id = id?;
        for &(kind, word) in &self.operands {
            match kind {
                Operand::Result => {}
                Operand::Id => digest = mix(digest, *self.globals.get(&word)?),
                Operand::Literal => digest = mix(digest, word.into()),
            }
        }
        match instruction.op {
            Op::ExtInstImport if instruction.string(1).ok()? == b"OpenCL.std" => {
                self.opencl = Some(id)
            }
            // Two variables of one type are not the same variable.
            Op::Variable
                if instruction.operand(2).ok()? != StorageClass::UniformConstant as u32 =>
            {
                digest = fingerprint::of((digest, self.names.get(&id).ok_or(id)));
            }
            _ => {}
        }
        self.globals.insert(id, digest);
        self.last_global = id;
        Some(())
    }

    fn local(&mut self, instruction: Instruction<'data>) -> Option<()> {
        let (_, start) = self.decode(instruction)?;
        let open = self.open.as_mut()?;
        open.digest = mix(open.digest, start);
        for (index, &(kind, word)) in self.operands.iter().enumerate() {
            if kind == Operand::Literal {
                open.digest = mix(open.digest, word.into());
            } else if (instruction.op, index) == (Op::FunctionCall, 2) {
                open.callees.push(word);
            } else {
                let (global, next) = (self.globals.get(&word), open.ids.len());
                let (number, is_defined) = open.ids.entry(word).or_insert((next, false));
                *is_defined |= kind == Operand::Result || global.is_some();
                open.digest = fingerprint::of((open.digest, *number, global));
            }
        }
        Some(())
    }

    /// The digest of a function and all that it calls. Recursion has none.
    fn with_callees(&self, root: u32, digests: &mut HashMap<u32, Option<u64>>) -> Option<u64> {
        let mut pending = vec![(root, false)];
        while let Some((id, has_callees)) = pending.pop() {
            let Some((own, callees)) = self.functions.get(&id) else { continue };
            if has_callees {
                let mut called = callees.iter().map(|callee| *digests.get(callee)?);
                let digest = called.try_fold(*own, |digest, callee| Some(mix(digest, callee?)));
                digests.insert(id, digest);
            } else if let Entry::Vacant(unseen) = digests.entry(id) {
                unseen.insert(None);
                pending.push((id, true));
                pending.extend(callees.iter().map(|&callee| (callee, false)));
            }
        }
        *digests.get(&root)?
    }
}

fn mix(digest: u64, word: u64) -> u64 {
    fingerprint::of((digest, word))
}
