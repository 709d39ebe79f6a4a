//! Fingerprints of a zebin that leave out its build stamp.
//!
//! Current compilers end each kernel with four moves to the null register. The first two hold a
//! hash of the whole module, so every kernel's bytes change with any other kernel.

use std::ops::Range;

use foldhash::HashMap;
use object::elf::{SHT_REL, SHT_RELA, SectionType};

use super::zebin::{self, FUNCTION_HOLDER, KERNEL_SECTION};
use crate::budget::Budget;
use crate::elf::Elf;
use crate::payload::spirv::digest::{self, Digests};
use crate::payload::yaml::{self, Node};
use crate::region::Region;
use crate::{Result, fingerprint};

const INSTRUCTION_SIZE: usize = 16;
/// `mov (1) null<1>:ud` up to its 32-bit value, before Ponte Vecchio and since.
const MOVES: [&[u8; 12]; 2] =
    [b"\x61\x00\x04\x80\x20\x42\x01\0\0\0\0\0", b"\x61\x00\x10\x80\x20\x42\x01\0\0\0\0\0"];

/// Where the moves that hold the hash lie in a kernel's code. Only zeros follow the stamp.
fn hash_in(code: &[u8]) -> Option<Range<usize>> {
    // Instructions start at multiples of 8, and the last one's value may be zero.
    let last = code.iter().rposition(|&byte| byte != 0)? / 8 * 8;
    [last, last.checked_sub(8)?].into_iter().find_map(|last| {
        let start = last.checked_sub(3 * INSTRUCTION_SIZE)?;
        let (moves, _) = code.get(start..last + INSTRUCTION_SIZE)?.as_chunks::<INSTRUCTION_SIZE>();
        let is_stamp = MOVES.iter().any(|head| moves.iter().all(|one| one.starts_with(*head)));
        is_stamp.then_some(start..start + 2 * INSTRUCTION_SIZE)
    })
}

/// A copy of `code` with the hash of every kernel cleared.
pub(in crate::payload) fn without_stamps(code: Region<'_>) -> Vec<u8> {
    let mut cleared = code.bytes.to_vec();
    for (_, kernel) in zebin::kernel_sections(code) {
        if let Some(hash) = hash_in(kernel.bytes) {
            cleared[kernel.start - code.start..][hash].fill(0);
        }
    }
    cleared
}

/// A fingerprint of each kernel of a zebin [without its stamps](without_stamps).
pub(in crate::payload) fn digests(code: Region<'_>) -> Digests<'_> {
    // A kernel's section leaves out the data and functions that it uses; its source does not.
    let Digests { functions: mut uses, variables } = match zebin::embedded_spirv(code) {
        Some(source) => digest::by_symbol(source),
        None => Digests { functions: surroundings(code).unwrap_or_default(), ..Digests::default() },
    };
    let digest = |(name, own): (_, Region<'_>)| {
        Some((name, fingerprint::of((uses.remove(name)?, own.bytes))))
    };
    Digests { functions: zebin::kernel_sections(code).filter_map(digest).collect(), variables }
}

/// For each kernel: its description, its relocations, and all data and functions of the file.
fn surroundings(code: Region<'_>) -> Result<HashMap<&[u8], u64>> {
    let (elf, mut budget) = (Elf::parse(code)?, Budget::of(code));
    let (mut shared, mut relocations) = (0, HashMap::default());
    let symbols = elf.symbols()?.into_iter();
    let symbols = symbols.map(|it| (it.index, fingerprint::of((it.name, it.value)))).collect();
    for section in elf.sections.iter().skip(1) {
        let name = section.name_after(".rela").or(section.name_after(".rel"));
        let owner = name.unwrap_or(section.name).strip_prefix(KERNEL_SECTION.as_bytes());
        let mut print = || -> Result<u64> {
            let contents = budget.visit(elf.contents(section)?)?;
            let print = match SectionType(section.kind) {
                SHT_REL if elf.identity.is_64 => relocations_print(contents.bytes, 16, &symbols),
                SHT_RELA if elf.identity.is_64 => relocations_print(contents.bytes, 24, &symbols),
                _ => fingerprint::of(contents.bytes),
            };
            Ok(fingerprint::of((section.name, section.size, print)))
        };
        match owner.filter(|owner| *owner != FUNCTION_HOLDER.as_bytes()) {
            Some(kernel) if name.is_some() => drop(relocations.insert(kernel, print()?)),
            Some(_) => {}
            None if is_loaded(name.unwrap_or(section.name)) => {
                shared = fingerprint::of((shared, print()?))
            }
            None => {}
        }
    }
    let descriptions = descriptions(zebin::ze_info(&elf)?.unwrap_or_default())?;
    let kernels = zebin::kernel_sections(code).filter_map(|(name, _)| {
        let description = descriptions.get(name)?;
        Some((name, fingerprint::of((shared, relocations.get(name), description))))
    });
    Ok(kernels.collect())
}

/// Takes each symbol by its name and value, as its number depends on the other kernels.
fn relocations_print(table: &[u8], entry_size: usize, symbols: &HashMap<usize, u64>) -> u64 {
    const SYMBOL_OFFSET: usize = 12;
    table.chunks_exact(entry_size).fold(0, |print, entry| {
        let (before, rest) = entry.split_at(SYMBOL_OFFSET);
        let Some((number, addend)) = rest.split_first_chunk() else { return print };
        let symbol = symbols.get(&(u32::from_le_bytes(*number) as usize)).ok_or(number);
        fingerprint::of((print, before, symbol, addend))
    })
}

fn is_loaded(section: &[u8]) -> bool {
    [&b".text"[..], b".data", b".bss"].iter().any(|start| section.starts_with(start))
}

/// A fingerprint of each item of `.ze_info`'s `kernels`.
fn descriptions(info: Region<'_>) -> Result<HashMap<Vec<u8>, u64>> {
    let mut kernels: Vec<(Vec<u8>, u64)> = Vec::new();
    yaml::walk(info, ".ze_info", |keys, node| match (keys, node, kernels.last_mut()) {
        (["kernels"], Node::Mapping, _) => kernels.push((Vec::new(), 0)),
        (["kernels", "name"], Node::Scalar(value), Some((name, _))) => *name = value.into(),
        (["kernels", .., key], Node::Scalar(value), Some((_, print))) => {
            // A prefix tells the keys apart, and keeps a long one from being hashed many times.
            *print = fingerprint::of((*print, key.get(..64).unwrap_or(key), value));
        }
        _ => {}
    })?;
    Ok(kernels.into_iter().collect())
}
