//! Which operands of an instruction are IDs, by the tables of the SPIR-V grammar.

use std::sync::LazyLock;

use rspirv::grammar::{self, LogicalOperand, OperandKind, OperandQuantifier};
use spirv::{MemoryAccess, Op};

use super::instruction::Instruction;

/// What a word of an instruction is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    /// The ID that the instruction defines.
    Result,
    Id,
    Literal,
}

/// The grammar of an opcode. Vendors use some that have none.
#[inline]
pub(super) fn of(opcode: u16) -> Option<&'static grammar::Instruction<'static>> {
    // The crate's own look-up searches its table.
    static BY_OPCODE: LazyLock<Vec<Option<&grammar::Instruction<'_>>>> = LazyLock::new(|| {
        let all = || grammar::INSTRUCTION_TABLE.iter();
        let mut table = vec![None; all().map(|known| known.opcode as usize + 1).max().unwrap_or(0)];
        all().for_each(|known| table[known.opcode as usize] = Some(known));
        table
    });
    *BY_OPCODE.get(usize::from(opcode))?
}

pub(super) fn has_result_type(opcode: u16) -> bool {
    let first = of(opcode).and_then(|known| known.operands.first());
    first.is_some_and(|operand| operand.kind == OperandKind::IdResultType)
}

/// Which operand is the ID that an instruction defines, if it defines one.
pub(super) fn result_position(opcode: u16) -> Option<usize> {
    of(opcode)?.operands.iter().position(|operand| operand.kind == OperandKind::IdResult)
}

/// Fills `out` with the operands and what each is. `None` for an instruction that is not known.
///
/// `is_wide` says whether an ID is a 64-bit integer, and `is_opencl` whether it is `OpenCL.std`.
pub(super) fn operands(
    instruction: Instruction<'_>,
    is_wide: impl Fn(u32) -> bool,
    is_opencl: impl Fn(u32) -> bool,
    out: &mut Vec<(Operand, u32)>,
) -> Option<()> {
    out.clear();
    out.extend(instruction.operands_from(0).map(|word| (Operand::Literal, word)));
    let word = |index: usize| instruction.word(index);
    let own = of(instruction.opcode)?.operands;
    // These two end in the operands of the instruction that they name.
    let lists = match instruction.op {
        Op::ExtInst => {
            let number = word(3).filter(|_| word(2).is_some_and(is_opencl))?;
            [
                own.get(..4)?,
                grammar::OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(number)?.operands,
            ]
        }
        Op::SpecConstantOp => [own, of(word(2)?.try_into().ok()?)?.operands.get(2..)?],
        _ => [own, &[]],
    };
    let has_wide_cases = instruction.op == Op::Switch && is_wide(word(0)?);
    let mut rest = &mut out[..];
    for LogicalOperand { kind, quantifier } in lists.into_iter().flatten() {
        while !rest.is_empty() {
            let count = mark(*kind, rest, has_wide_cases)?;
            rest = &mut rest[count..];
            if *quantifier != OperandQuantifier::ZeroOrMore {
                break;
            }
        }
    }
    rest.is_empty().then_some(())
}

/// Marks the IDs of the operand that `words` start with, and returns how many words it has.
#[inline(always)]
fn mark(kind: OperandKind, words: &mut [(Operand, u32)], has_wide_cases: bool) -> Option<usize> {
    use OperandKind as Kind;
    let (count, ids) = match kind {
        Kind::IdResult => {
            words[0].0 = Operand::Result;
            return Some(1);
        }
        Kind::IdResultType | Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => (1, 0..1),
        Kind::PairIdRefIdRef => (2, 0..2),
        Kind::PairIdRefLiteralInteger => (2, 0..1),
        Kind::PairLiteralIntegerIdRef if has_wide_cases => (3, 2..3),
        Kind::PairLiteralIntegerIdRef => (2, 1..2),
        Kind::LiteralString => (1 + words.iter().position(|(_, word)| word >> 24 == 0)?, 0..0),
        Kind::LiteralContextDependentNumber | Kind::LoopControl => (words.len(), 0..0),
        Kind::ImageOperands => (words.len(), 1..words.len()),
        Kind::MemoryAccess => {
            const WITH_ID: MemoryAccess = MemoryAccess::MAKE_POINTER_AVAILABLE
                .union(MemoryAccess::MAKE_POINTER_VISIBLE)
                .union(MemoryAccess::ALIAS_SCOPE_INTEL_MASK)
                .union(MemoryAccess::NO_ALIAS_INTEL_MASK);
            let access = MemoryAccess::from_bits(words[0].1)?;
            let first = 1 + usize::from(access.contains(MemoryAccess::ALIGNED));
            let count = first + (access & WITH_ID).bits().count_ones() as usize;
            (count, first..count)
        }
        _ => (1, 0..0),
    };
    words.get_mut(..count)?[ids].iter_mut().for_each(|(kind, _)| *kind = Operand::Id);
    Some(count)
}
