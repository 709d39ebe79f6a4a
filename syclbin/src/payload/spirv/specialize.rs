//! Writes specialization constants into SPIR-V, in place of their defaults.
//!
//! The drivers' own calls do not serve: Level Zero pools the ids of all the modules that it links,
//! and old OpenCL GPU drivers know no id at all.

use std::borrow::Cow;

use foldhash::HashMap;
use spirv::{Decoration, Op};

use super::instruction::Instruction;
use crate::region::Region;

/// `code` with each of `constants`, a `SpecId` and its value, set. Whatever is malformed is left
/// for the driver to report.
pub fn specialize<'a>(code: &'a [u8], constants: &[(u32, &[u8])]) -> Cow<'a, [u8]> {
    if constants.is_empty() {
        return Cow::Borrowed(code);
    }
    let by_spec_id: HashMap<u32, &[u8]> = constants.iter().copied().collect();
    let mut by_result = HashMap::default();
    let mut out = code.to_vec();
    for instruction in Instruction::preamble(Region::new(code)) {
        let word = |index| instruction.operands_from(index).next();
        if instruction.decoration() == Some(Decoration::SpecId) {
            by_result.extend(word(0).zip(word(2).and_then(|id| by_spec_id.get(&id))));
        }
        let Some(value) = word(1).and_then(|result| by_result.get(&result)) else { continue };
        let bytes = &mut out[instruction.words.range()];
        match instruction.op {
            Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let is_set = value.iter().any(|&byte| byte != 0);
                let op = if is_set { Op::SpecConstantTrue } else { Op::SpecConstantFalse };
                bytes[..2].copy_from_slice(&(op as u16).to_le_bytes());
            }
            // A kernel's integer types have no sign, so narrow values end in zeros.
            Op::SpecConstant => {
                for (index, byte) in bytes[LITERAL_OFFSET..].iter_mut().enumerate() {
                    *byte = value.get(index).copied().unwrap_or(0);
                }
            }
            _ => {}
        }
    }
    Cow::Owned(out)
}

/// A constant's value follows its opcode, type and result.
const LITERAL_OFFSET: usize = 12;

#[cfg(test)]
mod tests {
    use super::*;

    /// Constants with ids 0 to 3: a byte, a `bool`, a 64-bit number and a 32-bit one.
    fn module(byte: u32, bool_op: u32, wide: [u32; 2]) -> Vec<u8> {
        let mut words = vec![0x0723_0203, 0x0001_0000, 0, 20, 0];
        words.extend((0..4).flat_map(|id| [4 << 16 | 71, 10 + id, 1, id]));
        words.extend([4 << 16 | 50, 1, 10, byte]);
        words.extend([3 << 16 | bool_op, 2, 11]);
        words.extend([5 << 16 | 50, 3, 12, wide[0], wide[1]]);
        words.extend([4 << 16 | 50, 4, 13, 7]);
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    fn set(code: &[u8]) -> Vec<u8> {
        let constants: Vec<(u32, &[u8])> =
            vec![(0, &[0xfe]), (1, &[1]), (2, &[1, 0, 0, 0, 2, 0, 0, 0]), (9, &[9])];
        specialize(code, &constants).into()
    }

    #[test]
    fn values_replace_only_their_defaults() {
        assert_eq!(set(&module(5, 49, [8, 9])), module(0xfe, 48, [1, 2]));
    }

    #[test]
    fn damaged_code_keeps_its_length() {
        let code = module(5, 49, [8, 9]);
        for length in 0..code.len() {
            assert_eq!(set(&code[..length]).len(), length);
        }
        assert_eq!(set(&[0; 64]), [0; 64]);
    }
}
