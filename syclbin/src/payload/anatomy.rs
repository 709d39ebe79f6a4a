//! How much of a member's code is what, for reports. What cannot be read counts as nothing.

use std::borrow::Cow;

use foldhash::HashMap;

use super::intel::{stamp, zebin};
use super::spirv::digest::{self, Digests};
use super::spirv::measure;
use super::{Member, PayloadKind, amd};
use crate::elf::Elf;
use crate::fingerprint;
use crate::region::Region;

const DEBUG_SECTIONS: [&str; 4] =
    [".debug_", ".zdebug_", ".nv_debug_", "Intel(R) OpenCL Device Debug"];

/// A member's code, expanded once for several measurements.
pub(crate) struct Anatomy<'data> {
    kind: PayloadKind,
    code: Cow<'data, [u8]>,
}

impl<'data> Anatomy<'data> {
    /// Code that cannot be expanded is taken as it is stored.
    pub(crate) fn of(member: &Member<'data>) -> Self {
        Self { kind: member.kind, code: member.bytes().unwrap_or(member.stored().into()) }
    }

    /// The same code without what differs between builds and changes nothing: a zebin's stamps.
    pub(crate) fn without_stamps(self) -> Self {
        match self.kind {
            PayloadKind::Zebin => Self { code: stamp::without_stamps(self.code()).into(), ..self },
            _ => self,
        }
    }

    fn code(&self) -> Region<'_> {
        Region::new(&self.code)
    }

    /// The same for a member as for that code alone.
    pub(crate) fn fingerprint(&self) -> u64 {
        fingerprint::of(&self.code)
    }

    /// The part of it, from 0 to 1, that is debug information.
    pub(crate) fn debug_fraction(&self) -> f64 {
        let code = self.code();
        let size = match self.kind {
            PayloadKind::Spirv => measure::debug_size(code),
            PayloadKind::Ptx => ptx_debug_size(code.bytes),
            PayloadKind::OpenClCpu => {
                let object = Elf::parse(code).and_then(|elf| elf.named(".ocl.obj"));
                object.ok().flatten().map_or(0, elf_debug_size)
            }
            _ => {
                let source = zebin::embedded_spirv(code).map_or(0, measure::debug_size);
                elf_debug_size(code).saturating_add(source)
            }
        };
        size.min(code.len()) as f64 / code.len().max(1) as f64
    }

    /// The bytes that each kernel has to itself, where the format shows that.
    pub(crate) fn kernel_sizes(&self) -> HashMap<&[u8], u64> {
        match self.kind {
            PayloadKind::Spirv => measure::function_sizes(self.code()),
            PayloadKind::Amdgpu => amd::kernel_sizes(self.code()),
            // A cubin names its sections as a zebin does.
            _ => zebin::kernel_sections(self.code()).map(|(name, own)| (name, own.len())).collect(),
        }
    }

    /// A fingerprint of the order and numbering of its functions, which compilers do not keep
    /// between builds.
    pub(crate) fn order(&self) -> u64 {
        match self.kind {
            PayloadKind::Spirv => fingerprint::of(measure::functions(self.code())),
            _ => {
                fingerprint::of(Vec::from_iter(zebin::kernel_sections(self.code()).map(|it| it.0)))
            }
        }
    }

    /// The fingerprints of its symbols, where the format lets them be told apart.
    pub(crate) fn symbol_digests(&self) -> Digests<'_> {
        match self.kind {
            PayloadKind::Spirv => digest::by_symbol(self.code()),
            PayloadKind::Zebin => stamp::digests(self.code()),
            _ => Digests::default(),
        }
    }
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
