//! One SPIR-V instruction, at any alignment.

use std::fmt::Display;

use crate::region::Region;
use crate::{Error, ErrorKind, Result};

/// The opcodes that are read.
pub(super) mod op {
    pub(crate) const SOURCE_CONTINUED: u16 = 2;
    pub(crate) const NAME: u16 = 5;
    pub(crate) const STRING: u16 = 7;
    pub(crate) const LINE: u16 = 8;
    pub(crate) const EXT_INST_IMPORT: u16 = 11;
    pub(crate) const EXT_INST: u16 = 12;
    pub(crate) const MEMORY_MODEL: u16 = 14;
    pub(crate) const ENTRY_POINT: u16 = 15;
    pub(crate) const EXECUTION_MODE: u16 = 16;
    pub(crate) const TYPE_BOOL: u16 = 20;
    pub(crate) const TYPE_INT: u16 = 21;
    pub(crate) const TYPE_FLOAT: u16 = 22;
    pub(crate) const TYPE_VECTOR: u16 = 23;
    pub(crate) const TYPE_IMAGE: u16 = 25;
    pub(crate) const TYPE_SAMPLER: u16 = 26;
    pub(crate) const TYPE_SAMPLED_IMAGE: u16 = 27;
    pub(crate) const TYPE_ARRAY: u16 = 28;
    pub(crate) const TYPE_STRUCT: u16 = 30;
    pub(crate) const TYPE_POINTER: u16 = 32;
    pub(crate) const TYPE_PIPE: u16 = 38;
    pub(crate) const TYPE_FORWARD_POINTER: u16 = 39;
    pub(crate) const CONSTANT: u16 = 43;
    pub(crate) const CONSTANT_NULL: u16 = 46;
    pub(crate) const SPEC_CONSTANT_OP: u16 = 52;
    pub(crate) const FUNCTION: u16 = 54;
    pub(crate) const FUNCTION_PARAMETER: u16 = 55;
    pub(crate) const FUNCTION_END: u16 = 56;
    pub(crate) const FUNCTION_CALL: u16 = 57;
    pub(crate) const VARIABLE: u16 = 59;
    pub(crate) const DECORATE: u16 = 71;
    pub(crate) const MEMBER_DECORATE: u16 = 72;
    pub(crate) const GROUP_DECORATE: u16 = 74;
    pub(crate) const LABEL: u16 = 248;
    pub(crate) const SWITCH: u16 = 251;
    pub(crate) const NO_LINE: u16 = 317;
    pub(crate) const EXECUTION_MODE_ID: u16 = 331;
    pub(crate) const DECORATE_ID: u16 = 332;
    pub(crate) const TYPE_UNTYPED_POINTER: u16 = 4417;
    pub(crate) const DECORATE_STRING: u16 = 5632;
}

#[derive(Clone, Copy)]
pub(super) struct Instruction<'data> {
    pub(super) opcode: u16,
    words: Region<'data>,
}

impl<'data> Instruction<'data> {
    /// The instruction that `code` starts with.
    pub(super) fn first(code: Region<'data>) -> Result<Self> {
        let word = code.slice(0, 4, "a SPIR-V instruction")?.bytes;
        let opcode = u16::from_le_bytes([word[0], word[1]]);
        match u16::from_le_bytes([word[2], word[3]]) {
            0 => Err(code.error(ErrorKind::Malformed, 0, "a SPIR-V instruction has no words")),
            count => {
                let words = code.slice(0, u64::from(count) * 4, "a SPIR-V instruction")?;
                Ok(Self { opcode, words })
            }
        }
    }

    /// The instructions of a little-endian module, up to any damage.
    pub(super) fn all(module: Region<'data>) -> impl Iterator<Item = Self> {
        let mut rest = module.tail(super::HEADER_SIZE);
        std::iter::from_fn(move || {
            let is_readable = rest.len() > 0 && !super::is_big_endian(module.bytes);
            let instruction = is_readable.then(|| Self::first(rest).ok())??;
            rest = rest.tail(instruction.size());
            Some(instruction)
        })
    }

    /// The ID and the name of the entry point or linked symbol that it declares, if it does.
    pub(super) fn symbol(self) -> Option<(u32, &'data [u8])> {
        let id = match self.opcode {
            op::ENTRY_POINT => self.operand(1),
            op::DECORATE if self.operand(1).ok()? == super::DECORATION_LINKAGE => self.operand(0),
            _ => return None,
        };
        id.ok().zip(self.string(2).ok())
    }

    pub(super) fn size(self) -> u64 {
        self.words.len()
    }

    pub(super) fn operand(self, index: usize) -> Result<u32> {
        self.operands_from(index).next().ok_or_else(|| {
            self.malformed(format_args!("SPIR-V opcode {} has too few operands", self.opcode))
        })
    }

    pub(super) fn operands_from(self, index: usize) -> impl Iterator<Item = u32> {
        let (words, _) = self.words.tail(4 + 4 * index as u64).bytes.as_chunks();
        words.iter().copied().map(u32::from_le_bytes)
    }

    /// The string that starts at operand `index`.
    pub(super) fn string(self, index: usize) -> Result<&'data [u8]> {
        self.words.c_string(4 + 4 * index as u64, "a SPIR-V string")
    }

    pub(super) fn malformed(self, message: impl Display) -> Error {
        self.words.error(ErrorKind::Malformed, 0, message)
    }
}
