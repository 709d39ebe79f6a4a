//! The optional features and the hardware that a module's code really uses.
//!
//! Compilers declare capabilities freely, and drivers drop what no kernel calls. So only the
//! instructions of reachable functions count.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use spirv::{Op, OpenclStd100Op};

use super::grammar;
use super::instruction::Instruction;
use crate::payload::provided::{depends_on_gpu, plain_name};
use crate::payload::{Tie, text};
use crate::properties::Aspect;

/// The aspects that instructions show. A set of them has a bit for each.
const ASPECTS: [Aspect; 4] = [Aspect::FP16, Aspect::FP64, Aspect::ATOMIC64, Aspect::MATRIX];
const FP16: u8 = 1;
const FP64: u8 = 2;
const ATOMIC64: u8 = 4;
const MATRIX: u8 = 8;

/// A type that needs an aspect, or a value of it.
#[derive(Clone, Copy)]
struct Number {
    aspect: u8,
    is_vector: bool,
}

/// What one function does itself.
#[derive(Default)]
struct Body {
    aspects: u8,
    callees: Vec<u32>,
    /// Its instructions that only some GPUs have.
    tied: Vec<Op>,
}

#[derive(Default)]
pub(super) struct Usage {
    floats: HashMap<u32, Number>,
    long_types: Vec<u32>,
    /// Functions that may be called through a pointer.
    address_taken: Vec<u32>,
    bodies: HashMap<u32, Body>,
    open: Body,
}

impl Usage {
    /// Takes note of an instruction outside any function.
    pub(super) fn declare(&mut self, instruction: Instruction<'_>) -> Option<()> {
        let word = |index| instruction.word(index);
        match instruction.op {
            // A third operand gives another encoding, such as bfloat16.
            Op::TypeFloat if word(2).is_none() => {
                let aspect = [(16, FP16), (64, FP64)].iter().find(|t| Some(t.0) == word(1))?.1;
                self.floats.insert(word(0)?, Number { aspect, is_vector: false });
            }
            // A module has one signed and one unsigned type of a width.
            Op::TypeInt if word(1)? == 64 && self.long_types.len() < 2 => {
                self.long_types.push(word(0)?)
            }
            Op::TypeVector => {
                let element = *self.floats.get(&word(1)?)?;
                self.floats.insert(word(0)?, Number { is_vector: true, ..element });
            }
            Op::ConstantFunctionPointerINTEL => self.address_taken.push(word(2)?),
            _ => drop(self.note_result(instruction)),
        }
        Some(())
    }

    /// Takes note of an instruction inside a function.
    #[inline]
    pub(super) fn read(&mut self, instruction: Instruction<'_>) -> Option<()> {
        let word = |index| instruction.word(index);
        if !self.floats.is_empty() {
            self.open.aspects |= self.float_aspects(instruction);
        }
        match instruction.op {
            Op::FunctionCall => self.open.callees.push(word(2)?),
            op if is_atomic(op) && self.long_types.contains(&word(0)?) => {
                self.open.aspects |= ATOMIC64;
            }
            op if is_tied(op) && !self.open.tied.contains(&op) => self.open.tied.push(op),
            _ if is_matrix(instruction) => self.open.aspects |= MATRIX,
            _ => {}
        }
        Some(())
    }

    pub(super) fn close(&mut self, function: u32) {
        self.bodies.insert(function, std::mem::take(&mut self.open));
    }

    fn note_result(&mut self, instruction: Instruction<'_>) -> Option<Number> {
        let mut words = instruction.operands_from(0);
        let number = *self.floats.get(&words.next()?)?;
        grammar::has_result_type(instruction.opcode).then_some(())?;
        self.floats.insert(words.next()?, number);
        Some(number)
    }

    /// Intel's compiler refuses every instruction on a scalar `double`, loads and stores included.
    /// It takes an unused parameter, and a vector or struct that is only copied.
    fn float_aspects(&mut self, instruction: Instruction<'_>) -> u8 {
        const VLOADN: u32 = OpenclStd100Op::vloadn as u32;
        const VSTOREN: u32 = OpenclStd100Op::vstoren as u32;
        let result = self.note_result(instruction);
        let word = |index| instruction.word(index);
        let value = |index| self.floats.get(&word(index)?).copied();
        let (number, is_copy) = match instruction.op {
            Op::FunctionParameter | Op::Undef | Op::FunctionCall => return 0,
            Op::Load | Op::Phi | Op::CopyObject | Op::Select | Op::VectorShuffle => (result, true),
            Op::Store => (value(1), true),
            Op::ExtInst => (result.or_else(|| value(4)), matches!(word(3), Some(VLOADN | VSTOREN))),
            op if is_arithmetic(op) => (result.or_else(|| value(2)), op == Op::Bitcast),
            _ => (result, false),
        };
        number.filter(|number| !(is_copy && number.is_vector)).map_or(0, |number| number.aspect)
    }

    /// The functions that `roots` can reach, with them.
    fn reach(&self, roots: impl Iterator<Item = u32>) -> impl Iterator<Item = (u32, &Body)> {
        let mut pending = Vec::from_iter(roots.chain(self.address_taken.iter().copied()));
        let mut seen = HashSet::default();
        std::iter::from_fn(move || {
            loop {
                let id = pending.pop()?;
                if let Some(body) = self.bodies.get(&id).filter(|_| seen.insert(id)) {
                    pending.extend(&body.callees);
                    return Some((id, body));
                }
            }
        })
    }

    pub(super) fn aspects(&self, roots: impl Iterator<Item = u32>) -> Vec<Aspect> {
        let used = self.reach(roots).fold(0, |used, (_, body)| used | body.aspects);
        (0..ASPECTS.len()).filter(|bit| used >> bit & 1 != 0).map(|bit| ASPECTS[bit]).collect()
    }

    /// `imports` has the name of each function that the module does not define.
    pub(super) fn ties(
        &self,
        roots: impl Iterator<Item = u32>,
        imports: &HashMap<u32, &[u8]>,
    ) -> Vec<Tie> {
        let mut ties = BTreeSet::new();
        for (id, body) in self.reach(roots) {
            ties.extend(body.tied.iter().map(|op| match op {
                Op::AsmCallINTEL => Tie::InlineAssembly,
                &op if is_image(op) => Tie::Images,
                _ => Tie::Instruction(format!("Op{op:?}")),
            }));
            let Some(symbol) = imports.get(&id).map(|name| text(name)) else { continue };
            let name = plain_name(&symbol);
            if depends_on_gpu(name) {
                ties.insert(Tie::Builtin(name.to_owned()));
            }
        }
        ties.into_iter().collect()
    }
}

fn is_between(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}

/// Conversions, arithmetic and comparisons, whose first operand is a value.
fn is_arithmetic(op: Op) -> bool {
    is_between(op, Op::ConvertFToU, Op::FUnordGreaterThanEqual)
}

/// The atomic instructions that have a result of their own width.
fn is_atomic(op: Op) -> bool {
    op == Op::AtomicLoad || is_between(op, Op::AtomicExchange, Op::AtomicXor)
}

fn is_tied(op: Op) -> bool {
    matches!(
        op,
        Op::AsmCallINTEL
            | Op::SubgroupBlockPrefetchINTEL
            | Op::SubgroupImageMediaBlockReadINTEL
            | Op::SubgroupImageMediaBlockWriteINTEL
            | Op::VmeImageINTEL
    ) || is_between(op, Op::Subgroup2DBlockLoadINTEL, Op::SubgroupMatrixMultiplyAccumulateINTEL)
        || is_image(op)
}

fn is_image(op: Op) -> bool {
    is_between(op, Op::SampledImage, Op::ImageQuerySamples)
        || matches!(op, Op::SubgroupImageBlockReadINTEL | Op::SubgroupImageBlockWriteINTEL)
}

fn is_matrix(instruction: Instruction<'_>) -> bool {
    // The grammar lacks the loads, stores and products of `SPV_INTEL_joint_matrix`.
    matches!(instruction.opcode, 6120..=6122 | 6128..=6130 | 6193 | 6194)
        || is_between(instruction.op, Op::CooperativeMatrixLoadKHR, Op::CooperativeMatrixMulAddKHR)
}
