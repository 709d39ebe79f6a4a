//! A fingerprint for each kernel and export that stays the same when the rest of its module changes.
//!
//! It covers all that a function uses: types, constants, variables, decorations and callees. IDs
//! are numbered afresh. Whatever is not understood, debug instructions included, has no digest, and
//! nor has anything that uses it.

use std::cell::LazyCell;
use std::collections::hash_map::Entry;
use std::hash::Hasher;
use std::mem;

use foldhash::HashMap;
use foldhash::quality::FoldHasher;
use spirv::{Decoration, LinkageType, Op, StorageClass};

use super::grammar::{self, Operand};
use super::ids::ById;
use super::instruction::Instruction;
use crate::fingerprint;
use crate::region::Region;

/// Fingerprints by name.
#[derive(Default)]
pub(crate) struct Digests<'data> {
    /// Of those kernels and exports whose code can be told from that of the others.
    pub(crate) functions: HashMap<&'data [u8], u64>,
    /// Of each variable that other code or the host can reach, if the format shows those.
    pub(crate) variables: Option<Vec<(&'data [u8], VariablePrint)>>,
}

/// The fingerprint of a variable's type and initial value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum VariablePrint {
    Own(u64),
    /// That of its whole module, as for a table of function pointers.
    Module(u64),
}

pub(in crate::payload) fn by_symbol(code: Region<'_>) -> Digests<'_> {
    let mut module = Module::new(code);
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
    let functions = symbols.into_iter().filter_map(|(name, digest)| Some((name, digest?)));
    let whole = LazyCell::new(|| VariablePrint::Module(fingerprint::of(code.bytes)));
    let variables = module.variables.iter().map(|&(id, name)| {
        (
            name,
            module.ids.get(id).and_then(|it| it.global).map_or_else(|| *whole, VariablePrint::Own),
        )
    });
    Digests { functions: functions.collect(), variables: Some(variables.collect()) }
}

struct Module<'data> {
    symbols: Vec<(u32, &'data [u8])>,
    /// The names by which other code or the host finds what is defined here. A variable takes its
    /// name along into `variables`.
    public_names: HashMap<u32, &'data [u8]>,
    variables: Vec<(u32, &'data [u8])>,
    ids: ById<Id<'data>>,
    /// Annotations whose operands are IDs, which may have yet to be defined.
    late_annotations: HashMap<u32, Vec<Instruction<'data>>>,
    opencl: Option<u32>,
    last_global: u32,
    /// Each function's own digest and its callees.
    functions: HashMap<u32, (u64, Vec<u32>)>,
    /// How many functions have begun.
    begun: u32,
    open: Option<Function>,
    operands: Vec<(Operand, u32)>,
}

/// What is known of one ID.
#[derive(Clone, Default)]
struct Id<'data> {
    name: Option<&'data [u8]>,
    /// The sum of the fingerprints of its decorations and execution modes.
    annotations: u64,
    /// Its digest, if it is defined outside all functions.
    global: Option<u64>,
    /// Whether it is a 64-bit integer type, or a value of one.
    is_wide: bool,
    /// The last function to use it, counted from 1. The next two fields hold only there.
    user: u32,
    /// Its number by first use.
    number: u32,
    is_defined: bool,
}

struct Function {
    id: u32,
    digest: FoldHasher<'static>,
    callees: Vec<u32>,
    /// How many IDs it has used, and how many of those are known to be defined.
    used: u32,
    defined: u32,
    is_understood: bool,
}

impl<'data> Module<'data> {
    fn new(code: Region<'_>) -> Self {
        let (symbols, public_names, variables, late_annotations, functions) = Default::default();
        Self {
            symbols,
            public_names,
            variables,
            ids: ById::new(code),
            late_annotations,
            opencl: None,
            last_global: 0,
            functions,
            begun: 0,
            open: None,
            operands: Vec::with_capacity(32),
        }
    }

    fn read(&mut self, instruction: Instruction<'data>) -> Option<()> {
        let operand = |index: usize| instruction.word(index);
        if let Some(symbol) = instruction.symbol() {
            self.symbols.push(symbol);
        }
        match instruction.op {
            Op::Name => self.ids.get_mut(operand(0)?).name = Some(instruction.string(1).ok()?),
            Op::Decorate | Op::DecorateString | Op::MemberDecorate | Op::ExecutionMode => {
                self.note_public_name(instruction);
                let words = instruction.words.tail(8).bytes;
                self.annotate(operand(0)?, fingerprint::of((instruction.opcode, words)));
            }
            Op::DecorateId | Op::ExecutionModeId => {
                self.late_annotations.entry(operand(0)?).or_default().push(instruction);
            }
            Op::GroupDecorate => {
                let group = self.annotations(operand(0)?)?;
                instruction.operands_from(1).for_each(|target| self.annotate(target, group));
            }
            Op::TypeForwardPointer => {
                self.ids.get_mut(operand(0)?).global = Some(operand(1)?.into())
            }
            Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL => {
                self.ids.get_mut(self.last_global).global = None;
            }
            Op::FunctionEnd => {
                let open = self.open.take()?;
                if open.is_understood && open.defined == open.used {
                    self.functions.insert(open.id, (open.digest.finish(), open.callees));
                }
            }
            Op::Function => {
                let (id, digest, callees) = (operand(1)?, fingerprint::hasher(), Vec::new());
                self.open = Some(Function {
                    id,
                    digest,
                    callees,
                    used: 0,
                    defined: 0,
                    is_understood: true,
                });
                self.begun += 1;
                self.local(instruction)?;
            }
            _ if self.open.is_some() => self.local(instruction)?,
            _ => self.global(instruction)?,
        }
        Some(())
    }

    fn note_public_name(&mut self, instruction: Instruction<'data>) -> Option<()> {
        let is_import = || instruction.linkage() == Some(LinkageType::Import);
        let name = match instruction.decoration()? {
            Decoration::LinkageAttributes if !is_import() => instruction.string(2),
            Decoration::HostAccessINTEL => instruction.string(3),
            _ => return None,
        };
        self.public_names.entry(instruction.word(0)?).or_insert(name.ok()?);
        Some(())
    }

    fn annotate(&mut self, id: u32, print: u64) {
        let sum = &mut self.ids.get_mut(id).annotations;
        *sum = sum.wrapping_add(print);
    }

    #[inline]
    fn annotations(&mut self, id: u32) -> Option<u64> {
        if !self.late_annotations.is_empty() {
            self.annotate_late(id)?;
        }
        Some(self.ids.get(id).map_or(0, |known| known.annotations))
    }

    fn annotate_late(&mut self, id: u32) -> Option<()> {
        for late in self.late_annotations.remove(&id).unwrap_or_default() {
            let mut used = late.operands_from(2).map(|id| self.ids.get(id)?.global);
            let print = used.try_fold(late.word(1)?.into(), |print, used| Some(mix(print, used?)));
            self.annotate(id, print?);
        }
        Some(())
    }

    /// Sorts out the operands, and returns the result's ID and its annotations.
    #[inline(always)]
    fn decode(&mut self, instruction: Instruction<'_>) -> Option<(Option<u32>, u64)> {
        let is_wide = |id| self.ids.get(id).is_some_and(|known| known.is_wide);
        grammar::operands(instruction, is_wide, |id| self.opencl == Some(id), &mut self.operands)?;
        let result = match (instruction.op, &self.operands[..]) {
            (Op::TypeInt, &[(_, id), (_, 64), ..]) => {
                (!mem::replace(&mut self.ids.get_mut(id).is_wide, true)).then_some(id)
            }
            (_, &[(_, kind), (Operand::Result, id), ..]) => {
                let is_wide = is_wide(kind);
                self.ids.get_mut(id).is_wide |= is_wide;
                Some(id)
            }
            (_, &[(Operand::Result, id), ..]) => Some(id),
            _ => None,
        };
        Some((result, result.map_or(Some(0), |id| self.annotations(id))?))
    }

    fn global(&mut self, instruction: Instruction<'data>) -> Option<()> {
        if let Op::Variable | Op::UntypedVariableKHR = instruction.op
            && let Some((id, name)) = self.public_names.remove_entry(&instruction.word(1)?)
        {
            self.ids.get_mut(id).name.get_or_insert(name);
            self.variables.push((id, name));
        }
        let (id, annotations) = self.decode(instruction)?;
        let (id, mut digest) = (id?, fingerprint::hasher());
        begin(&mut digest, instruction, annotations);
        for &(kind, word) in &self.operands {
            match kind {
                Operand::Result => {}
                Operand::Id => digest.write_u64(self.ids.get(word)?.global?),
                Operand::Literal => digest.write_u64(word.into()),
            }
        }
        let mut digest = digest.finish();
        match instruction.op {
            Op::ExtInstImport if instruction.string(1).ok()? == b"OpenCL.std" => {
                self.opencl = Some(id)
            }
            // Two variables of one type are not the same variable.
            Op::Variable if instruction.word(2)? != StorageClass::UniformConstant as u32 => {
                digest = fingerprint::of((digest, self.ids.get_mut(id).name.ok_or(id)));
            }
            _ => {}
        }
        self.ids.get_mut(id).global = Some(digest);
        self.last_global = id;
        Some(())
    }

    fn local(&mut self, instruction: Instruction<'data>) -> Option<()> {
        let (_, annotations) = self.decode(instruction)?;
        let open = self.open.as_mut()?;
        begin(&mut open.digest, instruction, annotations);
        for (index, &(kind, word)) in self.operands.iter().enumerate() {
            if kind == Operand::Literal {
                open.digest.write_u64(word.into());
            } else if (instruction.op, index) == (Op::FunctionCall, 2) {
                open.callees.push(word);
            } else {
                let id = self.ids.get_mut(word);
                if id.user != self.begun {
                    (id.user, id.number, id.is_defined) = (self.begun, open.used, false);
                    open.used += 1;
                }
                if !id.is_defined && (kind == Operand::Result || id.global.is_some()) {
                    id.is_defined = true;
                    open.defined += 1;
                }
                // Bit 32 tells an ID from a literal, and bit 33 that a global's digest follows.
                let marks = 1 << 32 | u64::from(id.global.is_some()) << 33;
                open.digest.write_u64(marks | u64::from(id.number));
                id.global.inspect(|&global| open.digest.write_u64(global));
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

/// Adds all of an instruction but its operands.
#[inline]
fn begin(digest: &mut FoldHasher<'_>, instruction: Instruction<'_>, annotations: u64) {
    digest.write_u64(instruction.size() << 16 | u64::from(instruction.opcode));
    digest.write_u64(annotations);
}

fn mix(digest: u64, word: u64) -> u64 {
    fingerprint::of((digest, word))
}
