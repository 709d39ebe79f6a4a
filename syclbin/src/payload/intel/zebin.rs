//! Intel GPU code in the zebin format: an ELF file described by notes and by `.ze_info`.

use foldhash::{HashMap, HashSet};

use super::ze_info::ZeInfo;
use crate::Result;
use crate::budget::Budget;
use crate::elf::{self, Elf, Symbol};
use crate::payload::{KernelCode, PayloadKind, Symbols, spirv};
use crate::region::Region;
use crate::target::Arch;

/// The kernel that the compiler makes up to carry functions.
pub(in crate::payload) const FUNCTION_HOLDER: &str = "Intel_Symbol_Table_Void_Program";

/// The section of a kernel's machine code is this and its symbol.
pub(super) const KERNEL_SECTION: &str = ".text.";

/// Legacy binaries use the same section type.
const SECTION_SPIRV: u32 = 0xff00_0009;
const SECTION_ZE_INFO: u32 = 0xff00_0011;
const NOTE_PRODUCT_FAMILY: u32 = 1;
const NOTE_IP_VERSION: u32 = 6;

/// Product families, each with its GPU or its series of GPUs.
#[rustfmt::skip]
const PRODUCT_FAMILIES: [(u32, &str); 22] = [
    (16, "bdw"), (18, "skl"), (19, "kbl"), (20, "cfl"), (22, "apl"), (23, "glk"), (26, "icllp"),
    (28, "ehl"), (29, "tgllp"), (30, "rkl"), (31, "adl_s"), (32, "adl_p"), (33, "adl_n"),
    (1210, "dg1"), (1270, "dg2"), (1271, "pvc"), (1272, "mtl"), (1274, "bmg"), (1275, "lnl_m"),
    (1300, "ptl"), (1360, "nvl_p"), (1380, "cri"),
];

pub(in crate::payload) fn arch(code: Region<'_>) -> Result<Option<Arch>> {
    let elf = Elf::parse(code)?;
    if let Some(version) = note(&elf, NOTE_IP_VERSION)? {
        return Ok(Some(Arch::from_ip_version(version)));
    }
    let family = note(&elf, NOTE_PRODUCT_FAMILY)?;
    let known = PRODUCT_FAMILIES.iter().find(|(known, _)| Some(*known) == family);
    Ok(known.and_then(|(_, name)| Arch::from_label(name)))
}

pub(in crate::payload) fn ip_version(code: Region<'_>) -> Option<u32> {
    note(&Elf::parse(code).ok()?, NOTE_IP_VERSION).ok()?
}

/// The number in a compatibility note. Zero stands for none.
fn note(elf: &Elf<'_>, kind: u32) -> Result<Option<u32>> {
    let notes = elf::notes(elf.named(".note.intelgt.compat")?.unwrap_or_default())?;
    let note = notes.iter().find(|note| note.owner == b"IntelGT" && note.kind == kind);
    let number = note.and_then(|note| note.value.read::<u32>(0, "a note's value").ok());
    Ok(number.filter(|&number| number != 0))
}

pub(in crate::payload) fn embedded_spirv(code: Region<'_>) -> Option<Region<'_>> {
    let section = Elf::parse(code).ok()?.of_kind(SECTION_SPIRV).ok()??;
    spirv::has_magic(section.bytes).then_some(section)
}

/// The symbols of the embedded SPIR-V. The machine code runs without it, so damage is no error.
pub(in crate::payload) fn source_symbols(code: Region<'_>) -> Symbols {
    let symbols = embedded_spirv(code).and_then(|source| spirv::symbols(source).ok());
    symbols.unwrap_or_default()
}

pub(in crate::payload) fn symbols(code: Region<'_>) -> Result<Symbols> {
    let elf = Elf::parse(code)?;
    elf.check(&[])?;
    let table = elf.symbols()?;
    let mut info = ZeInfo::read(ze_info(&elf)?.unwrap_or_default())?;
    info.kernels.retain(|kernel| kernel.name != FUNCTION_HOLDER);
    check_kernels(&elf, &table, &info.kernels)?;

    let source = source_symbols(code);
    let with_source_types =
        |kernel: KernelCode| source.kernel(&kernel.name).cloned().unwrap_or(kernel);
    let kernels = info.kernels.into_iter().map(with_source_types).collect();
    let mut symbols = Symbols::with_table(PayloadKind::Zebin, kernels, &table).with_source(source);
    let known: HashSet<&str> = symbols.globals.iter().map(|global| &*global.name).collect();
    info.globals.retain(|name| !known.contains(&**name));
    if !info.globals.is_empty() {
        symbols.unclear_globals = info.globals;
    }
    Ok(symbols)
}

/// A kernel's code is a section with its name, or else what its symbol points at.
fn check_kernels(elf: &Elf<'_>, table: &[Symbol<'_>], kernels: &[KernelCode]) -> Result<()> {
    let filled = elf
        .sections
        .iter()
        .filter(|section| elf.contents(section).is_ok_and(|code| code.len() > 0));
    let sections: HashSet<&[u8]> =
        filled.filter_map(|section| section.name_after(KERNEL_SECTION)).collect();
    let symbols: HashMap<_, _> = table.iter().map(|symbol| (symbol.name, symbol)).collect();
    let names = kernels.iter().map(|kernel| kernel.name.as_bytes());
    let mut others = names.filter(|name| !sections.contains(name));
    others.try_for_each(|name| elf.check_code(name, symbols.get(name).copied()))
}

pub(in crate::payload) fn has_ze_info(code: Region<'_>) -> Result<bool> {
    Ok(ze_info(&Elf::parse(code)?)?.is_some())
}

pub(super) fn ze_info<'data>(elf: &Elf<'data>) -> Result<Option<Region<'data>>> {
    elf.of_kind(SECTION_ZE_INFO)
}

/// The name and the code of each kernel that has a section.
pub(in crate::payload) fn kernel_sections(
    code: Region<'_>,
) -> impl Iterator<Item = (&[u8], Region<'_>)> {
    let mut budget = Budget::of(code);
    Elf::parse(code).into_iter().flat_map(move |elf| {
        let named = elf.sections.iter().filter_map(|section| {
            let name = section.name_after(KERNEL_SECTION)?;
            Some((name, budget.visit(elf.contents(section).ok()?).ok()?))
        });
        named.collect::<Vec<_>>()
    })
}
