//! NVIDIA machine code: an ELF file with a `.nv.info.<kernel>` section for each kernel.

use foldhash::HashMap;

use super::parameter::Value;
use super::{KernelCode, Parameter, Symbols};
use crate::Result;
use crate::budget::Budget;
use crate::elf::{Elf, Identity, Section};
use crate::region::Region;
use crate::target::Arch;

/// The bit of `st_other` that marks a kernel.
const SYMBOL_IS_ENTRY: u8 = 0x10;

/// An attribute of this format is followed by as many bytes as its value says.
const FORMAT_SIZED: u8 = 4;
const ATTRIBUTE_REQUIRED_THREADS: u8 = 0x10;
const ATTRIBUTE_PARAMETER: u8 = 0x17;
const ATTRIBUTE_LARGE_PARAMETER: u8 = 0x45;

pub(super) fn arch(code: Region<'_>) -> Option<Arch> {
    let Identity { abi_version, flags, .. } = Identity::of(code.bytes)?;
    match abi_version {
        ..8 => sm(flags & 0xff, if flags & 0x800 != 0 { "a" } else { "" }),
        8.. => sm(flags >> 8 & 0xff, if flags & 0x8 != 0 { "a" } else { "" }),
    }
}

pub(super) fn sm(number: u32, suffix: &str) -> Option<Arch> {
    format!("sm_{number}{suffix}").parse().ok()
}

pub(super) fn symbols(code: Region<'_>) -> Result<Symbols> {
    let elf = Elf::parse(code)?;
    let table = elf.symbols()?;
    let by_kernel = |section| Some((Section::name_after(section, ".nv.info.")?, section));
    let infos: HashMap<&[u8], &Section<'_>> = elf.sections.iter().filter_map(by_kernel).collect();
    let mut budget = Budget::of(code);
    let entries = table.iter().filter(|symbol| {
        symbol.is_function && symbol.is_defined && symbol.other & SYMBOL_IS_ENTRY != 0
    });
    let kernels = entries.map(|symbol| match infos.get(symbol.name) {
        Some(info) => kernel(symbol.name, budget.visit(elf.contents(info)?)?),
        None => Ok(KernelCode::new(symbol.name, None)),
    });
    Ok(Symbols::with_table(kernels.collect::<Result<_>>()?, &table))
}

fn kernel(name: &[u8], mut info: Region<'_>) -> Result<KernelCode> {
    const WHAT: &str = "a kernel attribute";
    let mut sizes: Vec<(u16, u32)> = Vec::new();
    let mut work_group_size = None;
    while info.len() > 0 {
        let [format, attribute] = info.read::<u16>(0, WHAT)?.to_le_bytes();
        let length = if format == FORMAT_SIZED { info.read::<u16>(2, WHAT)? } else { 0 };
        let value = info.slice(4, length.into(), WHAT)?;
        let word = |offset| value.read::<u32>(offset, WHAT);
        match attribute {
            ATTRIBUTE_PARAMETER => sizes.push((value.read(4, WHAT)?, word(8)? >> 18)),
            ATTRIBUTE_LARGE_PARAMETER => sizes.push((value.read(4, WHAT)?, word(8)? & 0xffff)),
            ATTRIBUTE_REQUIRED_THREADS => work_group_size = Some([word(0)?, word(4)?, word(8)?]),
            _ => {}
        }
        info = info.tail(4 + value.len());
    }
    sizes.sort_unstable();
    let parameters = sizes.iter().enumerate().map(|(index, &(position, size))| {
        (index == position.into()).then(|| Parameter::by_value(Value::Untyped, Some(size as usize)))
    });
    Ok(KernelCode { work_group_size, ..KernelCode::new(name, parameters.collect()) })
}
