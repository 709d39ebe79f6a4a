//! One SPIR-V instruction, at any alignment.

use std::fmt::Display;

use spirv::{Decoration, LinkageType, Op};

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
    #[inline(always)]
    pub(super) fn first(code: Region<'data>) -> Result<Self> {
        Self::whole(code).ok_or_else(|| Self::damage(code))
    }

    #[inline(always)]
    fn whole(code: Region<'data>) -> Option<Self> {
        let word = u32::from_le_bytes(*code.bytes.first_chunk()?);
        let (opcode, count) = (word as u16, word as usize >> 16);
        let bytes = code.bytes.get(..4 * count).filter(|_| count > 0)?;
        let op = grammar::of(opcode).map_or(Op::Nop, |known| known.opcode);
        Some(Self { opcode, op, words: Region { bytes, start: code.start } })
    }

    /// Why `code` starts with no whole instruction.
    #[cold]
    fn damage(code: Region<'_>) -> Error {
        let count = match *code.bytes {
            [_, _, low, high, ..] => u16::from_le_bytes([low, high]),
            _ => 1,
        };
        let cut = code.slice(0, u64::from(count) * 4, "a SPIR-V instruction").err();
        cut.unwrap_or_else(|| {
            code.error(ErrorKind::Malformed, 0, "a SPIR-V instruction has no words")
        })
    }

    /// The instructions of a little-endian module, up to any damage.
    pub(super) fn all(module: Region<'data>) -> impl Iterator<Item = Self> {
        let is_readable = !super::is_big_endian(module.bytes);
        Instructions(module.tail(if is_readable { super::HEADER_SIZE } else { module.len() }))
    }

    /// The instructions before the first function.
    pub(super) fn preamble(module: Region<'data>) -> impl Iterator<Item = Self> {
        Self::all(module).take_while(|instruction| instruction.op != Op::Function)
    }

    /// The decoration that it applies to its first operand, if it is one.
    pub(super) fn decoration(self) -> Option<Decoration> {
        match (self.op, self.word(1)?) {
            (Op::Decorate | Op::DecorateString, OLD_HOST_ACCESS) => {
                Some(Decoration::HostAccessINTEL)
            }
            (Op::Decorate | Op::DecorateString, number) => Decoration::from_u32(number),
            _ => None,
        }
    }

    /// Whether it imports or exports its first operand, if it does either.
    pub(super) fn linkage(self) -> Option<LinkageType> {
        self.decoration().filter(|&it| it == Decoration::LinkageAttributes)?;
        LinkageType::from_u32(self.operands_from(2).last()?)
    }

    /// The ID and the name of the entry point or linked symbol that it declares, if it does.
    #[inline(always)]
    pub(super) fn symbol(self) -> Option<(u32, &'data [u8])> {
        let id = match self.op {
            Op::EntryPoint => self.operand(1),
            Op::Decorate if self.word(1)? == Decoration::LinkageAttributes as u32 => {
                self.operand(0)
            }
            _ => return None,
        };
        id.ok().zip(self.string(2).ok())
    }

    pub(super) fn size(self) -> u64 {
        self.words.len()
    }

    #[inline]
    pub(super) fn operand(self, index: usize) -> Result<u32> {
        self.word(index).ok_or_else(|| self.too_short())
    }

    /// The operand at `index`, if it has that many.
    #[inline]
    pub(super) fn word(self, index: usize) -> Option<u32> {
        self.words.bytes.as_chunks().0.get(1 + index).copied().map(u32::from_le_bytes)
    }

    #[cold]
    fn too_short(self) -> Error {
        self.malformed(format_args!("SPIR-V opcode {} has too few operands", self.opcode))
    }

    #[inline]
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

/// The code that is left. It is no closure, as that would cost a call for each instruction.
struct Instructions<'data>(Region<'data>);

impl<'data> Iterator for Instructions<'data> {
    type Item = Instruction<'data>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let instruction = Instruction::whole(self.0)?;
        self.0 = self.0.tail(instruction.size());
        Some(instruction)
    }
}
