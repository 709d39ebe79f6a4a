//! Which operands of an instruction are IDs, for the instructions that compute kernels use.

use super::instruction::{Instruction, op};

/// What a word of an instruction is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    /// The ID that the instruction defines.
    Result,
    Id,
    Literal,
}

const MEMORY_ALIGNED: u32 = 0x2;
/// The bits of a memory operand that are followed by an ID.
const MEMORY_WITH_ID: u32 = 0x3_0018;
/// Those that are followed by nothing.
const MEMORY_FLAGS: u32 = 0x25;

/// A letter for each operand, of which the last repeats: `r`esult, `i`d, `l`iteral, `m`emory
/// operand.
fn pattern(opcode: u16) -> Option<&'static str> {
    Some(match opcode {
        56 | 253 | 255 | 5887 => "l",
        224 | 225 | 228 | 249 | 254 | 260 | 319 | 5576 | 5630 | 6142 | 6143 => "i",
        247 | 256 | 257 => "il",
        246 => "iil",
        250 => "iiil",
        62 | 63 => "iim",
        64 => "iiim",
        11 | 19..=22 | 26 | 31 | 34..=38 | 73 | 248 | 4417 => "rl",
        27..=30 | 33 | 5911..=5913 => "ri",
        23..=25 => "ril",
        32 => "rli",
        41..=43 | 45 | 46 | 48..=50 => "irl",
        54 | 59 => "irli",
        61 => "irim",
        81 | 123 => "iril",
        79 | 82 => "iriil",
        264..=271 | 342 | 349..=364 | 6401..=6408 => "irili",
        1 | 44 | 51 | 55 | 57 | 65..=67 | 69 | 70 | 77 | 78 | 80 | 83 | 84 | 109..=122 | 124 => {
            "iri"
        }
        126..=152 | 154..=191 | 194..=205 | 227 | 229..=242 | 245 | 259 | 261..=263 | 318 => "iri",
        333..=341 | 343..=348 | 365 | 366 | 400..=403 | 5571..=5575 | 5614 | 5615 | 5631 => "iri",
        5934 | 5938 | 6035 | 6116 | 6117 => "iri",
        _ => return None,
    })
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
    let operand = |index: usize| instruction.operands_from(index).next();
    let (start, cycle) = match instruction.opcode {
        op::SWITCH => ("ii", if is_wide(operand(0)?) { "lli" } else { "li" }),
        op::EXT_INST => match operand(3).filter(|_| operand(2).is_some_and(&is_opencl))? {
            // These loads end in a width, and these stores in a rounding mode.
            171 | 174 | 179 => ("irilii", "l"),
            176 | 178 | 181 => ("iriliii", "l"),
            _ => ("iril", "i"),
        },
        op::SPEC_CONSTANT_OP if pattern(operand(2)?.try_into().ok()?)? == "iri" => ("irl", "i"),
        opcode => pattern(opcode).map(|pattern| pattern.split_at(pattern.len() - 1))?,
    };
    let mut letters = start.bytes().chain(cycle.bytes().cycle());
    let mut words = instruction.operands_from(0);
    out.clear();
    while let Some(word) = words.next() {
        let letter = letters.next()?;
        out.push(match letter {
            b'r' => (Operand::Result, word),
            b'i' => (Operand::Id, word),
            _ => (Operand::Literal, word),
        });
        if letter == b'm' {
            if word & !(MEMORY_ALIGNED | MEMORY_WITH_ID | MEMORY_FLAGS) != 0 {
                return None;
            }
            for (bits, kind) in [(MEMORY_ALIGNED, Operand::Literal), (MEMORY_WITH_ID, Operand::Id)]
            {
                let following = words.by_ref().take((word & bits).count_ones() as usize);
                out.extend(following.map(|word| (kind, word)));
            }
        }
    }
    Some(())
}
