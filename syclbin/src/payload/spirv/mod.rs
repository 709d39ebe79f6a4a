//! Reading and rewriting SPIR-V.
//!
//! The reader walks over instructions that it does not know, as vendors add their own.

pub(super) mod digest;
mod excerpt;
mod globals;
mod grammar;
mod ids;
mod instruction;
#[cfg(feature = "host")]
mod link;
pub(super) mod measure;
mod module;
mod references;
mod specialize;
mod types;
mod unify;
mod usage;

use spirv::MAGIC_NUMBER;

pub(super) use self::excerpt::excerpt;
use self::instruction::Instruction;
#[cfg(feature = "host")]
pub(crate) use self::link::link;
use self::module::Module;
pub(crate) use self::references::used_globals;
pub use self::specialize::specialize;
pub use self::unify::unify_globals;
use super::{PayloadKind, Symbols, joined};
use crate::Result;
use crate::region::Region;

const HEADER_SIZE: u64 = 20;

pub(super) fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || is_big_endian(bytes)
}

fn is_big_endian(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

fn swapped(bytes: &[u8]) -> Vec<u8> {
    let mut swapped = bytes.to_vec();
    swapped.chunks_exact_mut(4).for_each(<[u8]>::reverse);
    swapped
}

pub(super) fn version(bytes: &[u8]) -> Option<(u8, u8)> {
    match *bytes.get(5..7).filter(|_| has_magic(bytes))? {
        [major, minor] if is_big_endian(bytes) => Some((major, minor)),
        [minor, major] => Some((major, minor)),
        _ => None,
    }
}

/// What one kernel of a module reaches, as if nothing else were in it. `None` if there is no such
/// kernel, or the module is damaged.
pub fn reached_by(module: &[u8], kernel: &str) -> Option<Symbols> {
    symbols(Region::new(&excerpt(Region::new(module), kernel)?)).ok()
}

/// Whether a module has instructions for a debugger.
#[cfg(feature = "host")]
pub(crate) fn has_debug_information(module: &[u8]) -> bool {
    let sets =
        Instruction::preamble(Region::new(module)).filter(|it| it.op == spirv::Op::ExtInstImport);
    sets.filter_map(|set| set.string(1).ok())
        .any(|name| memchr::memmem::find(name, b"ebug").is_some())
}

pub(super) fn symbols(code: Region<'_>) -> Result<Symbols> {
    if is_big_endian(code.bytes) {
        return symbols(Region { bytes: &swapped(code.bytes), start: code.start });
    }
    code.slice(0, HEADER_SIZE, "the SPIR-V header")?;
    let mut module = Module::sized_for(code);
    let mut rest = code.tail(HEADER_SIZE);
    while rest.len() > 0 {
        if rest.bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) {
            return Err(joined(PayloadKind::Spirv, rest));
        }
        let instruction = Instruction::first(rest)?;
        module.read(instruction)?;
        rest = rest.tail(instruction.size());
    }
    module.finish(rest)
}
