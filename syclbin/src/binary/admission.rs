//! Charges an image's code to the file's [`Budget`] when it is first read.
//!
//! Stored code is paid for by its size. Compressed code is not: a few kilobytes can expand to
//! millions of kernels, each of which takes a reader time and memory.

use std::sync::PoisonError;

use super::Image;
use crate::elf::Elf;
use crate::interface::MemberInfo;
use crate::payload::{Payload, PayloadKind};
use crate::region::Region;
use crate::{Budget, Result};

/// An entry pays for parsing this many bytes of compressed code.
const PARSED_PER_ENTRY: u64 = 1024;
/// An entry pays for this many bytes of the names in it, which reports demangle and print.
const NAMES_PER_ENTRY: u64 = 256;
/// A kernel's parameter counts as a name of this size.
const PARAMETER_SIZE: usize = 8;

/// Each mark that starts or ends a node of YAML counts as this many bytes, which is about what it
/// stands for in a compiler's text. The parser's time goes by nodes.
const YAML_MARK_SIZE: u64 = 12;

/// The sections of device code that hold instructions and data, which are not parsed.
const UNPARSED_SECTIONS: [&str; 6] =
    [".text", ".rodata", ".data", ".debug", ".nv.constant", ".nv.global"];

impl Image<'_> {
    /// A view of its `code`, within what the file may expand to.
    pub(super) fn view<'code>(&self, code: &'code [u8]) -> Payload<'code> {
        let limits = self.binary.limits();
        let size = limits.expanded_size_for(self.binary.bytes().len() as u64);
        Payload::new(code).within(limits.with_expanded_size(size))
    }

    /// Pays, once, for expanding the members of its `code` and for parsing what was compressed.
    pub(super) fn admit(&self, code: &[u8]) -> Result<()> {
        if !self.is_compressed() && PayloadKind::of(code) != PayloadKind::CudaFatbin {
            return Ok(());
        }
        let pay = || {
            let payload = Payload::new(code);
            let (mut expanded, mut parsed, mut entries) = (0_u64, 0_u64, 0);
            if payload.kind().has_members() {
                // Damage is for the readers to tell of.
                for member in payload.list_members().unwrap_or_default() {
                    if member.is_compressed() {
                        expanded = expanded.saturating_add(member.size());
                    } else if self.is_compressed() {
                        parsed = parsed.saturating_add(parsed_size(member.stored(), member.kind()));
                        entries += 1;
                    }
                }
            } else {
                parsed = parsed_size(code, payload.kind());
            }
            self.pay(|budget, at| {
                budget.count_expansion(expanded, at)?;
                budget
                    .count_entries(entries + parsed.saturating_add(expanded) / PARSED_PER_ENTRY, at)
            })
        };
        self.cache().admitted.get_or_init(pay).clone()
    }

    /// Pays for what was read from the `members` of its `code`, if that was compressed.
    pub(super) fn admit_symbols(&self, code: &[u8], members: &[MemberInfo]) -> Result<()> {
        let size = members.iter().map(|member| member.size).fold(0, u64::saturating_add);
        if !self.is_compressed() && size <= code.len() as u64 {
            return Ok(());
        }
        let (mut count, mut size) = (0, 0);
        for symbols in members.iter().filter_map(MemberInfo::symbols) {
            let lists =
                [symbols.exports(), symbols.imports(), symbols.variables(), symbols.extensions()];
            let others = lists.into_iter().flatten().map(String::len);
            let kernels = symbols.kernels().iter().map(|kernel| {
                kernel.name().len() + kernel.parameters().map_or(0, <[_]>::len) * PARAMETER_SIZE
            });
            for name in kernels.chain(others) {
                (count, size) = (count + 1, size + name as u64);
            }
        }
        self.pay(|budget, at| budget.count_entries(count + size / NAMES_PER_ENTRY, at))
    }

    fn pay(&self, pay: impl FnOnce(&mut Budget, Region<'_>) -> Result<()>) -> Result<()> {
        let mut budget = self.binary.index.budget.lock().unwrap_or_else(PoisonError::into_inner);
        self.locate(pay(&mut budget, self.binary.region(self.slot().stored)))
    }
}

/// How many bytes of one member's `code` its reader goes through.
fn parsed_size(code: &[u8], kind: PayloadKind) -> u64 {
    const PROGBITS: u32 = object::elf::SHT_PROGBITS.0;
    const NOTE: u32 = object::elf::SHT_NOTE.0;
    const NOBITS: u32 = object::elf::SHT_NOBITS.0;
    let whole = code.len() as u64;
    let Ok(elf) = Elf::parse(Region::new(code)) else {
        return if kind == PayloadKind::Unknown { 0 } else { whole };
    };
    let sizes = elf.sections.iter().map(|section| {
        let is_named = UNPARSED_SECTIONS.iter().any(|name| section.name_after(name).is_some());
        let is_parsed = section.kind != NOBITS && !(section.kind == PROGBITS && is_named);
        (size_of_val(section) as u64).saturating_add(if is_parsed { section.size } else { 0 })
    });
    let size = sizes.fold(0, u64::saturating_add).min(whole);
    // Intel's YAML has a section of its own, and AMD's is in a note.
    let ze_info = elf.named(".ze_info").ok().flatten();
    let notes = elf.sections.iter().filter(|section| section.kind == NOTE);
    let notes =
        notes.filter(|_| kind == PayloadKind::Amdgpu).filter_map(|it| elf.contents(it).ok());
    let text = ze_info.into_iter().chain(notes).flat_map(|region| region.bytes).take(code.len());
    let marks =
        text.filter(|byte| matches!(byte, b'\n' | b'\r' | b':' | b',' | b'-' | b'?' | b'[' | b'{'));
    size.max(marks.count() as u64 * YAML_MARK_SIZE)
}
