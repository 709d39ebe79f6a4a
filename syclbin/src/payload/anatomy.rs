//! How much of some code is what, for reports. What cannot be read counts as nothing.

use foldhash::HashMap;

use super::intel::zebin;
use super::spirv::{digest, measure};
use super::{Payload, PayloadKind, amd};
use crate::budget::Budget;
use crate::elf::Elf;
use crate::fingerprint;
use crate::region::Region;

const DEBUG_SECTIONS: [&str; 4] =
    [".debug_", ".zdebug_", ".nv_debug_", "Intel(R) OpenCL Device Debug"];
/// The section of a kernel's machine code, in a zebin or a cubin, is this and its symbol.
const KERNEL_SECTION: &str = ".text.";

impl<'data> Payload<'data> {
    /// The bytes of debug information. Members are not looked into.
    pub(crate) fn debug_size(&self) -> u64 {
        let size = match self.kind {
            PayloadKind::Spirv => measure::debug_size(self.code),
            PayloadKind::Ptx => ptx_debug_size(self.code.bytes),
            PayloadKind::OpenClCpu => {
                let object = Elf::parse(self.code).and_then(|elf| elf.named(".ocl.obj"));
                object.ok().flatten().map_or(0, elf_debug_size)
            }
            _ => {
                let source = zebin::embedded_spirv(self.code).map_or(0, measure::debug_size);
                elf_debug_size(self.code).saturating_add(source)
            }
        };
        size.min(self.code.len())
    }

    /// The bytes that each kernel has to itself, where the format shows that. Members are not
    /// looked into.
    pub(crate) fn kernel_sizes(&self) -> HashMap<&'data [u8], u64> {
        match self.kind {
            PayloadKind::Spirv => measure::function_sizes(self.code),
            PayloadKind::Amdgpu => amd::kernel_sizes(self.code),
            _ => kernel_sections(self.code).map(|(name, code)| (name, code.len())).collect(),
        }
    }

    /// Fingerprints of those kernels and exports whose code can be told from that of the others.
    pub(crate) fn symbol_digests(&self) -> HashMap<&'data [u8], u64> {
        match (self.kind, zebin::embedded_spirv(self.code)) {
            (PayloadKind::Spirv, _) => digest::by_symbol(self.code),
            // A kernel's section leaves out the data and functions that it uses; its source does not.
            (PayloadKind::Zebin, Some(source)) => {
                let sources = digest::by_symbol(source);
                let digest = |(name, code): (&'data [u8], Region<'_>)| {
                    Some((name, fingerprint::of((sources.get(name)?, code.bytes))))
                };
                kernel_sections(self.code).filter_map(digest).collect()
            }
            _ => HashMap::default(),
        }
    }
}

fn kernel_sections(code: Region<'_>) -> impl Iterator<Item = (&[u8], Region<'_>)> {
    let mut budget = Budget::of(code);
    Elf::parse(code).into_iter().flat_map(move |elf| {
        let named = elf.sections.iter().filter_map(|section| {
            Some((
                section.name_after(KERNEL_SECTION)?,
                budget.visit(elf.contents(section).ok()?).ok()?,
            ))
        });
        named.collect::<Vec<_>>()
    })
}

fn elf_debug_size(code: Region<'_>) -> u64 {
    let sections = Elf::parse(code).map(|elf| elf.sections).unwrap_or_default();
    let debug = sections.iter().filter(|section| {
        let name =
            section.name_after(".rela").or(section.name_after(".rel")).unwrap_or(section.name);
        // Unwinding tables are there in every build.
        name != b".debug_frame"
            && DEBUG_SECTIONS.iter().any(|start| name.starts_with(start.as_bytes()))
    });
    debug.fold(0, |size, section| size.saturating_add(section.size))
}

fn ptx_debug_size(text: &[u8]) -> u64 {
    let (mut size, mut in_section) = (0, false);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let first = words.next().unwrap_or_default();
        in_section |=
            first == b".section" && words.next().is_some_and(|name| name.starts_with(b".debug_"));
        if in_section || first == b".loc" || first == b".file" {
            size += line.len() as u64;
        }
        in_section &= !line.contains(&b'}');
    }
    size
}
