//! Intel GPU code from before zebin: kernels with patch tokens, bare or in an ELF wrapper.

use binrw::BinRead;

use super::zebin::{FUNCTION_HOLDER, source_symbols};
use super::{KernelCode, Symbols, text};
use crate::elf::Elf;
use crate::region::{Record, Region};
use crate::{ErrorKind, Result};

pub(super) const MAGIC: &[u8] = b"CTNI";

const SECTION_DEVICE_BINARY: u32 = 0xff00_0005;

#[derive(BinRead)]
struct ProgramHeader {
    #[br(pad_before = 16, pad_after = 4)]
    kernel_count: u32,
    patch_list_size: u32,
}

impl Record for ProgramHeader {
    const SIZE: u64 = 28;
}

#[derive(BinRead)]
struct KernelHeader {
    #[br(pad_before = 12)]
    name_size: u32,
    /// The patch list and the four heaps, which follow the name.
    part_sizes: [u32; 5],
}

impl Record for KernelHeader {
    const SIZE: u64 = 40;
}

pub(super) fn symbols(code: Region<'_>) -> Result<Option<Symbols>> {
    let program = match code.bytes.starts_with(MAGIC) {
        true => Some(code),
        false => Elf::parse(code)?.of_kind(SECTION_DEVICE_BINARY)?,
    };
    let Some(program) = program else { return Ok(None) };
    let source = source_symbols(code);
    let (holders, names): (Vec<_>, Vec<_>) =
        kernel_names(program)?.into_iter().partition(|name| *name == FUNCTION_HOLDER.as_bytes());
    let kernel = |name: &[u8]| {
        source.kernel(&text(name)).cloned().unwrap_or_else(|| KernelCode::new(name, None))
    };
    let exports = if holders.is_empty() { &[] } else { source.exports() };
    let kernels = names.into_iter().map(kernel).collect();
    Ok(Some(Symbols::new(kernels, exports.to_vec(), source.imports().to_vec())))
}

fn kernel_names(program: Region<'_>) -> Result<Vec<&[u8]>> {
    if !program.bytes.starts_with(MAGIC) {
        return Err(program.error(ErrorKind::Malformed, 0, "the device binary has no CTNI magic"));
    }
    let header: ProgramHeader = program.read(0, "the program header")?;
    let mut offset = ProgramHeader::SIZE + u64::from(header.patch_list_size);
    let mut names = Vec::new();
    for _ in 0..header.kernel_count {
        let kernel: KernelHeader = program.read(offset, "a kernel header")?;
        let name_size = u64::from(kernel.name_size);
        let size = name_size + kernel.part_sizes.into_iter().map(u64::from).sum::<u64>();
        let body = program.slice(offset + KernelHeader::SIZE, size, "a kernel")?;
        let padded_name = body.slice(0, name_size, "a kernel name")?.bytes;
        names.extend(padded_name.split(|&byte| byte == 0).next());
        offset += KernelHeader::SIZE + size;
    }
    Ok(names)
}
