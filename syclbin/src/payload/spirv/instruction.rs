//! One SPIR-V instruction, at any alignment.

use std::fmt::Display;

use spirv::{Decoration, Op};

use super::grammar;
use crate::region::Region;
use crate::{Error, ErrorKind, Result};

/// The number that `HostAccessINTEL` had before its extension was published. DPC++ still writes it.
const OLD_HOST_ACCESS: u32 = 6147;

#[derive(Clone, Copy)]
pub(super) struct Instruction<'data> {
    pub(super) opcode: u16,
    /// `Nop` for an opcode that the grammar lacks.
    pub(super) op: Op,
    pub(super) words: Region<'data>,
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
                let op = grammar::of(opcode).map_or(Op::Nop, |known| known.opcode);
                Ok(Self { opcode, op, words })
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

    /// The instructions before the first function.
    pub(super) fn preamble(module: Region<'data>) -> impl Iterator<Item = Self> {
        Self::all(module).take_while(|instruction| instruction.op != Op::Function)
    }

    /// The decoration that it applies to its first operand, if it is one.
    pub(super) fn decoration(self) -> Option<Decoration> {
        match (self.op, self.operands_from(1).next()?) {
            (Op::Decorate | Op::DecorateString, OLD_HOST_ACCESS) => {
                Some(Decoration::HostAccessINTEL)
            }
            (Op::Decorate | Op::DecorateString, number) => Decoration::from_u32(number),
            _ => None,
        }
    }

    /// The ID and the name of the entry point or linked symbol that it declares, if it does.
    pub(super) fn symbol(self) -> Option<(u32, &'data [u8])> {
        let id = match self.op {
            Op::EntryPoint => self.operand(1),
            Op::Decorate if self.decoration()? == Decoration::LinkageAttributes => self.operand(0),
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
