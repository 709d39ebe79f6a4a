//! Cuts a module down to one kernel.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use spirv::Op;

use super::HEADER_SIZE;
use super::grammar::{self, Operand};
use super::instruction::Instruction;
use crate::region::Region;

/// A module with the kernel, all that it uses, and their names and decorations. `None` if there
/// is no such kernel.
pub(in crate::payload) fn excerpt(code: Region<'_>, kernel: &str) -> Option<Vec<u8>> {
    if super::is_big_endian(code.bytes) {
        return excerpt(Region::new(&super::swapped(code.bytes)), kernel);
    }
    let all = Vec::from_iter(Instruction::all(code));
    let entry = all.iter().position(|instruction| {
        instruction.op == Op::EntryPoint && instruction.string(2) == Ok(kernel.as_bytes())
    })?;
    let mut definitions = definitions(&all);
    let mut is_kept = vec![true; all.len()];
    definitions.values().for_each(|range| is_kept[range.clone()].fill(false));

    let (mut used, mut pending) = (HashSet::default(), ids(all[entry]));
    while let Some(id) = pending.pop() {
        used.insert(id);
        for position in definitions.remove(&id).unwrap_or_default() {
            is_kept[position] = true;
            pending.extend(ids(all[position]));
        }
    }
    let mut module = code.head(HEADER_SIZE).bytes.to_vec();
    for (position, instruction) in all.iter().enumerate() {
        let is_wanted = match instruction.op {
            Op::EntryPoint => position == entry,
            Op::Name
            | Op::MemberName
            | Op::Decorate
            | Op::DecorateId
            | Op::DecorateString
            | Op::MemberDecorate
            | Op::ExecutionMode
            | Op::ExecutionModeId
            | Op::TypeForwardPointer => instruction.operand(0).is_ok_and(|id| used.contains(&id)),
            _ => is_kept[position],
        };
        module.extend_from_slice(if is_wanted { instruction.words.bytes } else { &[] });
    }
    Some(module)
}

/// The positions of the instructions that define each function, and each ID outside functions.
fn definitions(all: &[Instruction<'_>]) -> HashMap<u32, Range<usize>> {
    let (mut definitions, mut open) = (HashMap::default(), None);
    for (position, instruction) in all.iter().enumerate() {
        match (instruction.op, open) {
            (Op::Function, _) => open = instruction.operand(1).ok().map(|id| (id, position)),
            (Op::FunctionEnd, Some((id, start))) => {
                definitions.insert(id, start..position + 1);
                open = None;
            }
            (Op::DecorationGroup, _) | (_, Some(_)) => {}
            (_, None) => {
                let id = grammar::result_position(instruction.opcode)
                    .and_then(|index| instruction.operand(index).ok());
                definitions.extend(id.map(|id| (id, position..position + 1)));
            }
        }
    }
    definitions
}

/// Where the grammar does not tell, any word may be an ID. That only keeps more.
fn ids(instruction: Instruction<'_>) -> Vec<u32> {
    let mut operands = Vec::new();
    let is_known = !matches!(instruction.op, Op::ExtInst | Op::Switch)
        && grammar::operands(instruction, |_| false, |_| false, &mut operands).is_some();
    if !is_known {
        // An extended instruction's number is no ID.
        let number = (instruction.op == Op::ExtInst).then_some(3);
        let words = instruction.operands_from(0).enumerate();
        return words.filter(|(index, _)| Some(*index) != number).map(|(_, word)| word).collect();
    }
    operands.into_iter().filter(|(kind, _)| *kind != Operand::Literal).map(|(_, id)| id).collect()
}
